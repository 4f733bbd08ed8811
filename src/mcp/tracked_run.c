#include "mcp/tracked_run.h"

#include <stdlib.h>

#include "base/text.h"
#include "client/ending.h"
#include "client/present/comment.h"
#include "client/present/remark.h"
#include "mcp/run_result.h"

enum {
	/* Results that nobody has asked for yet. Older ones come from the store. */
	MOST_UNDELIVERED = 32
};

/* A task's data while it waits on a run. */
struct waiter {
	struct tracked_run *tracked;
	bool started_it;
	bool is_due; /* its time is up, and it waits only for the first word */
};

static bool is_held(const struct tracked_run *tracked)
{
	return run_is_held(tracked->follower.run);
}

static bool is_over(const struct tracked_run *tracked)
{
	return tracked->follower.results > 0;
}

static void tracked_run_free(struct tracked_run *tracked)
{
	LIST_REMOVE(tracked, entry);
	calls_forget(&tracked->server->conn.calls, tracked);
	json_decref(tracked->run_ids);
	run_follower_clear(&tracked->follower);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		capture_clear(&tracked->output[stream]);
	free(tracked);
}

static void on_task_due(struct task *task);

/* NULL if the task doesn't wait on this run. */
static struct waiter *as_waiter(const struct task *task, const struct tracked_run *tracked)
{
	struct waiter *waiter = task->on_due == on_task_due ? task->data : NULL;

	return waiter && waiter->tracked == tracked ? waiter : NULL;
}

static bool is_awaited(const struct tracked_run *tracked)
{
	const struct task *task;

	LIST_FOREACH (task, &tracked->server->tasks, entry)
		if (as_waiter(task, tracked))
			return true;
	return false;
}

/* Whether it can tell a later call more than the service can. */
static bool has_more_to_tell(const struct tracked_run *tracked)
{
	if (!tracked->own || !tracked->follower.run || tracked->delivered)
		return false;
	return is_over(tracked) || !tracked->follower.failure.reason;
}

static void free_unneeded(struct server *server)
{
	size_t undelivered = 0;

	for (struct tracked_run *tracked = LIST_FIRST(&server->tracked_runs), *next; tracked;
	     tracked = next) {
		bool useful = has_more_to_tell(tracked);

		if (useful && is_over(tracked)) {
			undelivered++;
			useful = undelivered <= MOST_UNDELIVERED;
		}
		next = LIST_NEXT(tracked, entry);
		if (!useful && !is_awaited(tracked))
			tracked_run_free(tracked);
	}
}

static void interrupt(struct tracked_run *tracked)
{
	if (!tracked->interrupted)
		calls_interrupt(&tracked->server->conn.calls, tracked);
	tracked->interrupted = true;
}

static void on_task_end(struct task *task, bool cancelled)
{
	struct waiter *waiter = task->data;

	/* Without a run's id to go by, nobody could follow or stop it later. */
	if (waiter->started_it && (cancelled || !waiter->tracked->follower.run))
		interrupt(waiter->tracked);
	free(waiter);
	free_unneeded(task->server);
}

static void answer(struct task *task, struct tracked_run *tracked)
{
	json_t *result = run_result(tracked);

	tracked->delivered = is_over(tracked);
	tracked->has_new_comment = false;
	task_answer(task, result, field_given(result, "reason"));
}

static void on_task_due(struct task *task)
{
	struct waiter *waiter = task->data;

	if (waiter->tracked->follower.run) {
		answer(task, waiter->tracked);
	} else if (task->due < task->deadline) {
		waiter->is_due = true;
		task->due = task->deadline;
	} else {
		task_fail_unanswered(task);
	}
}

static void describe_progress(const struct task *task, struct buf *out)
{
	const struct waiter *waiter = task->data;
	char *text = remark_on_follower(TOPIC_WAITING, FOR_AGENT, &waiter->tracked->follower);

	buf_adds(out, text);
	free(text);
}

static bool is_ready(const struct waiter *waiter)
{
	const struct tracked_run *tracked = waiter->tracked;

	if (is_over(tracked) || tracked->follower.failure.reason)
		return true;
	if ((waiter->is_due || tracked->has_new_comment) && tracked->follower.run)
		return true;
	return waiter->started_it && is_held(tracked) && !tracked->awaits_scripts;
}

/* The last task to end may take the run with it, so it is only compared here. */
static void answer_those_ready(struct server *server, const struct tracked_run *tracked)
{
	for (struct task *task = LIST_FIRST(&server->tasks), *next; task; task = next) {
		struct waiter *waiter = as_waiter(task, tracked);

		next = LIST_NEXT(task, entry);
		if (!waiter || !is_ready(waiter))
			continue;
		if (waiter->tracked->follower.run)
			answer(task, waiter->tracked);
		else
			task_fail(task, &waiter->tracked->follower.failure);
	}
	free_unneeded(server);
}

static bool has_run(const struct tracked_run *tracked, int64_t run_id)
{
	const json_t *id;
	size_t i;

	json_array_foreach (tracked->run_ids, i, id)
		if (json_integer_value(id) == run_id)
			return true;
	return false;
}

/* Asking again for a pending command gives another run of the same request. One will do. */
static void merge_with_same_request(struct tracked_run *tracked)
{
	struct tracked_run *other;

	LIST_FOREACH (other, &tracked->server->tracked_runs, entry)
		if (other != tracked && other->own && is_held(other) &&
		    field_is(other->follower.run, "approval",
		             field_text(tracked->follower.run, "approval"))) {
			json_array_extend(other->run_ids, tracked->run_ids);
			tracked->own = false;
			return;
		}
}

static void on_scripts_read(void *context, const struct message *message UNUSED)
{
	struct tracked_run *tracked = context;

	tracked->awaits_scripts = false;
	answer_those_ready(tracked->server, tracked);
}

/* Whatever the agent does to a script next must come after the request has read it. */
static void await_scripts(struct tracked_run *tracked)
{
	const char *id = field_text(tracked->follower.run, "approval");

	tracked->awaits_scripts = true;
	calls_start(&tracked->server->conn.calls, "approvals.get",
	            json_pack("{ss sb}", "id", id, "wait", true), on_scripts_read, tracked);
}

static void note_run(struct tracked_run *tracked, const json_t *run)
{
	if (is_over(tracked) && !tracked->own)
		for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
			capture_take_cut(&tracked->output[stream], stored_cut(run, stream));
	if (!has_run(tracked, tracked->follower.run_id))
		json_array_append(tracked->run_ids, json_object_get(run, "id"));
	if (!tracked->own || !is_held(tracked))
		return;
	if (field_is(run, "kind", "command"))
		await_scripts(tracked);
	merge_with_same_request(tracked);
}

static void on_message(void *context, const struct message *message)
{
	struct tracked_run *tracked = context;
	struct run_event event = run_follower_take(&tracked->follower, message);

	if (event.type == RUN_EVENT_OUTPUT) {
		capture_add(&tracked->output[event.stream], event.text, event.len);
		return;
	}
	for (enum stream stream = 0; event.restarts && stream < STREAM_COUNT; stream++)
		capture_clear(&tracked->output[stream]);
	if (event.run)
		note_run(tracked, event.run);
	if (event.request && !event.newly_held && tracked->follower.held)
		tracked->has_new_comment |= comment_count(event.request) > event.known_comments;
	answer_those_ready(tracked->server, tracked);
}

static struct tracked_run *tracked_run_new(struct server *server)
{
	struct tracked_run *tracked = xcalloc(1, sizeof(*tracked));

	tracked->server = server;
	tracked->run_ids = json_array();
	LIST_INSERT_HEAD(&server->tracked_runs, tracked, entry);
	return tracked;
}

static void attach(struct task *task, struct waiter waiter)
{
	task->data = xmemdup(&waiter, sizeof(waiter));
	task->on_due = on_task_due;
	task->on_end = on_task_end;
	task->describe_progress = describe_progress;
}

void tracked_run_start(struct task *task, const char *method, json_t *params)
{
	struct tracked_run *tracked = tracked_run_new(task->server);

	set_bool(params, "wait", true);
	run_follower_begin(&tracked->follower, params, RUN_OUTPUT_LIVE);
	calls_start(&task->server->conn.calls, method, params, on_message, tracked);
	tracked->own = true;
	tracked->in_workspace = text_starts_with(method, "workspace.");
	attach(task, (struct waiter){tracked, .started_it = true});
}

void tracked_run_wait(struct task *task, int64_t run_id)
{
	struct tracked_run *tracked;

	LIST_FOREACH (tracked, &task->server->tracked_runs, entry)
		if (tracked->own && has_run(tracked, run_id))
			break;
	if (!tracked) {
		tracked = tracked_run_new(task->server);
		calls_start(&task->server->conn.calls, RUN_FOLLOW_METHOD,
		            run_follower_join(&tracked->follower, run_id), on_message, tracked);
	}
	attach(task, (struct waiter){.tracked = tracked});
	if (is_over(tracked) || (tracked->has_new_comment && tracked->follower.held))
		answer(task, tracked);
}

/* Until its first event this is true of a held run too, which an interruption would withdraw. */
static bool may_be_running(const struct tracked_run *tracked)
{
	return tracked->own && !is_over(tracked) && !tracked->follower.approval;
}

bool tracked_runs_stop_running(struct server *server)
{
	struct tracked_run *tracked;
	bool left = false;

	LIST_FOREACH (tracked, &server->tracked_runs, entry) {
		left |= may_be_running(tracked);
		if (may_be_running(tracked) && tracked->follower.run)
			interrupt(tracked);
	}
	return left;
}

void tracked_runs_clear(struct server *server)
{
	for (struct tracked_run *tracked = LIST_FIRST(&server->tracked_runs), *next; tracked;
	     tracked = next) {
		next = LIST_NEXT(tracked, entry);
		tracked_run_free(tracked);
	}
}
