#include "mcp/task.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "client/export.h"
#include "mcp/tool.h"

enum {
	PROGRESS_MS = 1000
};

struct task *task_new(struct server *server, struct rpc_request *request, const json_t *params)
{
	struct task *task = xcalloc(1, sizeof(*task));
	json_t *token = json_object_get(json_object_get(params, "_meta"), "progressToken");

	task->server = server;
	task->request = *request;
	task->started_at = clock_steady_ms();
	task->due = task->deadline = task->started_at + server->call_limit_ms;
	task->progress_token = rpc_is_id(token) ? json_incref(token) : NULL;
	LIST_INSERT_HEAD(&server->tasks, task, entry);
	return task;
}

struct task *task_find(const struct server *server, const json_t *id)
{
	struct task *task;

	LIST_FOREACH (task, &server->tasks, entry)
		if (json_equal(task->request.id, id))
			break;
	return task;
}

size_t tasks_count(const struct server *server)
{
	const struct task *task;
	size_t count = 0;

	LIST_FOREACH (task, &server->tasks, entry)
		count++;
	return count;
}

static void pass_on(void *context, const struct message *message)
{
	struct task *task = context;

	task->on_message(task, message);
}

void task_call(struct task *task, const char *method, json_t *params,
               void (*on_message)(struct task *task, const struct message *message))
{
	task->on_message = on_message;
	calls_start(&task->server->conn.calls, method, params, pass_on, task);
}

static void end(struct task *task, bool cancelled)
{
	LIST_REMOVE(task, entry);
	if (task->on_end)
		task->on_end(task, cancelled);
	calls_forget(&task->server->conn.calls, task);
	json_decref(task->arguments);
	json_decref(task->progress_token);
	free(task);
}

void task_reply(struct task *task, json_t *result)
{
	rpc_reply(&task->request, result);
	end(task, false);
}

void task_cancel(struct task *task)
{
	rpc_drop(&task->request);
	end(task, true);
}

/* Some clients show a model only the text and others only the structure, so the two are equal. */
static json_t *tool_result(const json_t *value, bool is_error)
{
	struct buf text = {0};

	/* Invisible characters are a known way to hide instructions from whoever watches a chat. */
	export_json(&text, value);

	json_t *result = json_pack("{s[{ss ss}] sb}", "content", "type", "text", "text",
	                           buf_str(&text), "isError", is_error);

	buf_free(&text);
	return result;
}

void task_answer(struct task *task, json_t *structured, bool is_error)
{
	json_t *result = tool_result(structured, is_error);

	json_object_set_new(result, "structuredContent", structured);
	task_reply(task, result);
}

/* Some clients check an error's structure against the output schema too, and then hide it. */
void drop_command_line_advice(json_t *result)
{
	const char *message = field_text(result, "message");
	const char *end = message ? strstr(message, ". ") : NULL;

	/* These quote a person or the command. */
	if (field_is(result, "reason", "denied") || field_is(result, "reason", "forbidden") ||
	    field_is(result, "reason", "needs_approval") || field_is(result, "reason", "read_only"))
		return;
	while (end) {
		const char *next = strstr(end + 1, ". ");
		const char *advice = strstr(end, "sandboxvm ");

		if (!advice)
			advice = strstr(end, " --timeout");
		if (advice && (!next || advice < next)) {
			json_object_set_new(result, "message",
			                    json_stringn(message, (size_t)(end + 1 - message)));
			return;
		}
		end = next;
	}
}

void task_fail(struct task *task, const struct error *err)
{
	if (task->tool->describe_failure) {
		task_answer(task, task->tool->describe_failure(task, err), true);
		return;
	}

	json_t *details = error_to_json(err);

	drop_command_line_advice(details);
	task_reply(task, tool_result(details, true));
	json_decref(details);
}

void task_fail_unanswered(struct task *task)
{
	struct error err;

	error_set(&err, REASON_SERVICE_UNAVAILABLE,
	          "The service did not answer within %s. Try once more, then tell the person you "
	          "are working for.",
	          duration_format(clock_steady_ms() - task->started_at).text);
	task_fail(task, &err);
}

bool task_relay_failure(struct task *task, const struct message *message)
{
	struct error err;

	if (message->type != MESSAGE_FAILURE)
		return false;
	error_from_json(&err, message->json);
	task_fail(task, &err);
	return true;
}

static int64_t progress_due(const struct task *task)
{
	return task->progress_token ? task->started_at + (task->progress_count + 1) * PROGRESS_MS
	                            : NEVER;
}

/* Progress is in seconds spent, since nobody knows how much of a command is left. */
static void report_progress(struct task *task, int64_t now)
{
	struct buf message = {0};

	if (task->describe_progress)
		task->describe_progress(task, &message);
	task->progress_count = (now - task->started_at) / PROGRESS_MS;
	rpc_notify(&task->server->rpc, "notifications/progress",
	           json_pack("{sO sI so}", "progressToken", task->progress_token, "progress",
	                     (json_int_t)task->progress_count, "message",
	                     json_text(message.len ? message.data : "Waiting for the service")));
	buf_free(&message);
}

int64_t tasks_due(const struct server *server)
{
	const struct task *task;
	int64_t due = NEVER;

	LIST_FOREACH (task, &server->tasks, entry)
		due = earliest(due, earliest(task->due, progress_due(task)));
	return due;
}

static void fall_due(struct task *task)
{
	if (task->on_due)
		task->on_due(task);
	else
		task_fail_unanswered(task);
}

void tasks_tick(struct server *server)
{
	int64_t now = clock_steady_ms();

	for (struct task *task = LIST_FIRST(&server->tasks), *next; task; task = next) {
		next = LIST_NEXT(task, entry);
		if (now >= task->due)
			fall_due(task);
		else if (now >= progress_due(task))
			report_progress(task, now);
	}
}

void tasks_expire(struct server *server)
{
	struct task *task;

	LIST_FOREACH (task, &server->tasks, entry)
		task->due = task->deadline = 0;
	tasks_tick(server);
}
