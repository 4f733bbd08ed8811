#include "mcp/tracked_run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "mcp/run_result.h"

enum {
	/* Results that nobody has asked for yet. Older ones come from the store. */
	MOST_UNDELIVERED = 32
};

/* A task's data while it waits on a tracked. */
struct follower {
	struct tracked_run *tracked;
	bool started_it;
	bool impatient; /* its time is up, and it waits only for the first word */
};

bool tracked_run_is_held(const struct tracked_run *tracked)
{
	return field_is(tracked->run, "reason", reason_name(REASON_NEEDS_APPROVAL));
}

static void tracked_run_free(struct tracked_run *tracked)
{
	LIST_REMOVE(tracked, entry);
	service_conn_forget(tracked->server->conn, tracked->exchange);
	json_decref(tracked->run_ids);
	json_decref(tracked->run);
	json_decref(tracked->approval);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		capture_clear(&tracked->output[stream]);
	free(tracked);
}

static void on_task_due(struct task *task);

/* NULL if the task doesn't wait on this tracked. */
static struct follower *as_follower(const struct task *task, const struct tracked_run *tracked)
{
	struct follower *follower = task->on_due == on_task_due ? task->data : NULL;

	return follower && follower->tracked == tracked ? follower : NULL;
}

static bool is_followed(const struct tracked_run *tracked)
{
	const struct task *task;

	LIST_FOREACH (task, &tracked->server->tasks, entry)
		if (as_follower(task, tracked))
			return true;
	return false;
}

/* Frees the tracked_runs that can tell a later call no more than the service can. */
static void sweep(struct server *server)
{
	size_t undelivered = 0;

	for (struct tracked_run *tracked = LIST_FIRST(&server->tracked_runs), *next; tracked; tracked = next) {
		bool useful = tracked->own && tracked->run && !tracked->failure.reason &&
		              !tracked->delivered &&
		              (!tracked->over || ++undelivered <= MOST_UNDELIVERED);

		next = LIST_NEXT(tracked, entry);
		if (!useful && !is_followed(tracked))
			tracked_run_free(tracked);
	}
}

static void interrupt(struct tracked_run *tracked)
{
	if (tracked->exchange && !tracked->interrupted)
		service_conn_interrupt(tracked->server->conn, tracked->exchange);
	tracked->interrupted = true;
}

static void on_task_end(struct task *task, bool cancelled)
{
	struct follower *follower = task->data;

	/* Without a run's id to go by, nobody could follow or stop it later. */
	if (follower->started_it && (cancelled || !follower->tracked->run))
		interrupt(follower->tracked);
	free(follower);
	sweep(task->server);
}

static void answer(struct task *task, struct tracked_run *tracked)
{
	json_t *result = run_result(tracked);

	tracked->delivered = tracked->over;
	task_answer(task, result, field_given(result, "reason"));
}

static void on_task_due(struct task *task)
{
	struct follower *follower = task->data;

	if (follower->tracked->run) {
		answer(task, follower->tracked);
	} else if (task->due < task->deadline) {
		follower->impatient = true;
		task->due = task->deadline;
	} else {
		task_fail_unanswered(task);
	}
}

static void describe_progress(const struct task *task, struct buf *out)
{
	const struct tracked_run *tracked = ((const struct follower *)task->data)->tracked;

	if (tracked_run_is_held(tracked))
		buf_addf(out, "Request %s waits for approval",
		         field_text_or(tracked->run, "approval", ""));
	else if (tracked->run)
		buf_addf(out, "Run %" PRId64 " is %s, with %" PRId64 " bytes of output so far",
		         field_int(tracked->run, "id", 0), field_text_or(tracked->run, "status", ""),
		         tracked->output[STREAM_OUT].total + tracked->output[STREAM_ERR].total);
}

static bool is_ready(const struct follower *follower)
{
	const struct tracked_run *tracked = follower->tracked;

	return tracked->over || tracked->failure.reason || (tracked->run && follower->impatient) ||
	       (follower->started_it && tracked_run_is_held(tracked));
}

/* The last task to end may take the tracked with it, so it is only compared here. */
static void answer_those_ready(struct server *server, const struct tracked_run *tracked)
{
	for (struct task *task = LIST_FIRST(&server->tasks), *next; task; task = next) {
		struct follower *follower = as_follower(task, tracked);

		next = LIST_NEXT(task, entry);
		if (!follower || !is_ready(follower))
			continue;
		if (follower->tracked->run)
			answer(task, follower->tracked);
		else
			task_fail(task, &follower->tracked->failure);
	}
	sweep(server);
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

/* Asking again for a pending command gives another run of the same request. One tracked will do. */
static void yield_to_twin(struct tracked_run *tracked)
{
	struct tracked_run *twin;

	LIST_FOREACH (twin, &tracked->server->tracked_runs, entry)
		if (twin != tracked && twin->own && tracked_run_is_held(twin) &&
		    field_is(twin->run, "approval", field_text(tracked->run, "approval"))) {
			json_array_extend(twin->run_ids, tracked->run_ids);
			tracked->own = false;
			return;
		}
}

static void keep(json_t **field, json_t *value)
{
	json_decref(*field);
	*field = json_incref(value);
}

static void note_event(struct tracked_run *tracked, const json_t *event)
{
	json_t *run = json_object_get(event, "run");

	if (field_is(event, "event", "approval"))
		keep(&tracked->approval, json_object_get(event, "approval"));
	if (!run)
		return;
	keep(&tracked->run, run);
	tracked->over = field_is(event, "event", "result");
	for (enum stream stream = 0; tracked->over && !tracked->own && stream < STREAM_COUNT; stream++)
		capture_take_cut(&tracked->output[stream], stored_cut(run, stream));
	if (!has_run(tracked, field_int(run, "id", 0)))
		json_array_append(tracked->run_ids, json_object_get(run, "id"));
	if (tracked->own && tracked_run_is_held(tracked))
		yield_to_twin(tracked);
}

static void on_message(void *context, const struct message *message)
{
	struct tracked_run *tracked = context;

	if (message->type == MESSAGE_OUTPUT) {
		capture_add(&tracked->output[message->stream], message->data, message->len);
		return;
	}
	if (message_ends_call(message))
		tracked->exchange = NULL;
	if (message->type == MESSAGE_ITEM)
		note_event(tracked, message->json);
	else if (message->type == MESSAGE_FAILURE && !tracked->over)
		error_from_json(&tracked->failure, message->json);
	answer_those_ready(tracked->server, tracked);
}

static struct tracked_run *tracked_run_new(struct server *server, const char *method, json_t *params)
{
	struct tracked_run *tracked = xcalloc(1, sizeof(*tracked));

	set_bool(params, "stream", true);
	set_bool(params, "wait", true);
	tracked->server = server;
	tracked->run_ids = json_array();
	tracked->exchange = service_conn_call(server->conn, method, params, on_message, tracked);
	LIST_INSERT_HEAD(&server->tracked_runs, tracked, entry);
	return tracked;
}

static void attach(struct task *task, struct follower follower)
{
	task->data = xmemdup(&follower, sizeof(follower));
	task->on_due = on_task_due;
	task->on_end = on_task_end;
	task->describe_progress = describe_progress;
}

void tracked_run_start(struct task *task, const char *method, json_t *params)
{
	struct tracked_run *tracked = tracked_run_new(task->server, method, params);

	tracked->own = true;
	tracked->in_workspace = text_starts_with(method, "workspace.");
	attach(task, (struct follower){tracked, .started_it = true});
}

void tracked_run_wait(struct task *task, int64_t run_id)
{
	struct tracked_run *tracked;

	LIST_FOREACH (tracked, &task->server->tracked_runs, entry)
		if (tracked->own && has_run(tracked, run_id))
			break;
	if (!tracked)
		tracked = tracked_run_new(task->server, "runs.follow",
		                  json_pack("{sI}", "id", (json_int_t)run_id));
	attach(task, (struct follower){.tracked = tracked});
	if (tracked->over)
		answer(task, tracked);
}

/* Until its first event this is true of a held run too, which an interruption would withdraw. */
static bool may_be_running(const struct tracked_run *tracked)
{
	return tracked->own && !tracked->over && !tracked->approval;
}

bool tracked_runs_stop_running(struct server *server)
{
	struct tracked_run *tracked;
	bool left = false;

	LIST_FOREACH (tracked, &server->tracked_runs, entry) {
		left |= may_be_running(tracked);
		if (may_be_running(tracked) && tracked->run)
			interrupt(tracked);
	}
	return left;
}

void tracked_runs_clear(struct server *server)
{
	for (struct tracked_run *tracked = LIST_FIRST(&server->tracked_runs), *next; tracked; tracked = next) {
		next = LIST_NEXT(tracked, entry);
		tracked_run_free(tracked);
	}
}
