#include "mcp/trail.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "mcp/run_result.h"

enum {
	/* Results that nobody has asked for yet. Older ones come from the store. */
	MOST_UNDELIVERED = 32
};

/* A task's data while it waits on a trail. */
struct follower {
	struct trail *trail;
	bool started_it;
	bool impatient; /* its time is up, and it waits only for the first word */
};

bool trail_is_held(const struct trail *trail)
{
	return field_is(trail->run, "reason", reason_name(REASON_NEEDS_APPROVAL));
}

static void trail_free(struct trail *trail)
{
	LIST_REMOVE(trail, entry);
	uplink_forget(trail->server->uplink, trail->exchange);
	json_decref(trail->run_ids);
	json_decref(trail->run);
	json_decref(trail->approval);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		capture_clear(&trail->output[stream]);
	free(trail);
}

static void on_task_due(struct task *task);

/* NULL if the task doesn't wait on this trail. */
static struct follower *as_follower(const struct task *task, const struct trail *trail)
{
	struct follower *follower = task->on_due == on_task_due ? task->data : NULL;

	return follower && follower->trail == trail ? follower : NULL;
}

static bool is_followed(const struct trail *trail)
{
	const struct task *task;

	LIST_FOREACH (task, &trail->server->tasks, entry)
		if (as_follower(task, trail))
			return true;
	return false;
}

/* Frees the trails that can tell a later call no more than the service can. */
static void sweep(struct server *server)
{
	size_t undelivered = 0;

	for (struct trail *trail = LIST_FIRST(&server->trails), *next; trail; trail = next) {
		bool useful = trail->own && trail->run && !trail->failure.reason &&
		              !trail->delivered &&
		              (!trail->over || ++undelivered <= MOST_UNDELIVERED);

		next = LIST_NEXT(trail, entry);
		if (!useful && !is_followed(trail))
			trail_free(trail);
	}
}

static void interrupt(struct trail *trail)
{
	if (trail->exchange && !trail->interrupted)
		uplink_interrupt(trail->server->uplink, trail->exchange);
	trail->interrupted = true;
}

static void on_task_end(struct task *task, bool cancelled)
{
	struct follower *follower = task->data;

	/* Without a run's id to go by, nobody could follow or stop it later. */
	if (follower->started_it && (cancelled || !follower->trail->run))
		interrupt(follower->trail);
	free(follower);
	sweep(task->server);
}

static void answer(struct task *task, struct trail *trail)
{
	json_t *result = run_result(trail);

	trail->delivered = trail->over;
	task_answer(task, result, field_given(result, "reason"));
}

static void on_task_due(struct task *task)
{
	struct follower *follower = task->data;

	if (follower->trail->run) {
		answer(task, follower->trail);
	} else if (task->due < task->deadline) {
		follower->impatient = true;
		task->due = task->deadline;
	} else {
		task_fail_unanswered(task);
	}
}

static void describe_progress(const struct task *task, struct buf *out)
{
	const struct trail *trail = ((const struct follower *)task->data)->trail;

	if (trail_is_held(trail))
		buf_addf(out, "Request %s waits for approval",
		         field_text_or(trail->run, "approval", ""));
	else if (trail->run)
		buf_addf(out, "Run %" PRId64 " is %s, with %" PRId64 " bytes of output so far",
		         field_int(trail->run, "id", 0), field_text_or(trail->run, "status", ""),
		         trail->output[STREAM_OUT].total + trail->output[STREAM_ERR].total);
}

static bool is_ready(const struct follower *follower)
{
	const struct trail *trail = follower->trail;

	return trail->over || trail->failure.reason || (trail->run && follower->impatient) ||
	       (follower->started_it && trail_is_held(trail));
}

/* The last task to end may take the trail with it, so it is only compared here. */
static void answer_those_ready(struct server *server, const struct trail *trail)
{
	for (struct task *task = LIST_FIRST(&server->tasks), *next; task; task = next) {
		struct follower *follower = as_follower(task, trail);

		next = LIST_NEXT(task, entry);
		if (!follower || !is_ready(follower))
			continue;
		if (follower->trail->run)
			answer(task, follower->trail);
		else
			task_fail(task, &follower->trail->failure);
	}
	sweep(server);
}

static bool has_run(const struct trail *trail, int64_t run_id)
{
	const json_t *id;
	size_t i;

	json_array_foreach (trail->run_ids, i, id)
		if (json_integer_value(id) == run_id)
			return true;
	return false;
}

/* Asking again for a pending command gives another run of the same request. One trail will do. */
static void yield_to_twin(struct trail *trail)
{
	struct trail *twin;

	LIST_FOREACH (twin, &trail->server->trails, entry)
		if (twin != trail && twin->own && trail_is_held(twin) &&
		    field_is(twin->run, "approval", field_text(trail->run, "approval"))) {
			json_array_extend(twin->run_ids, trail->run_ids);
			trail->own = false;
			return;
		}
}

static void keep(json_t **field, json_t *value)
{
	json_decref(*field);
	*field = json_incref(value);
}

static void note_event(struct trail *trail, const json_t *event)
{
	json_t *run = json_object_get(event, "run");

	if (field_is(event, "event", "approval"))
		keep(&trail->approval, json_object_get(event, "approval"));
	if (!run)
		return;
	keep(&trail->run, run);
	trail->over = field_is(event, "event", "result");
	for (enum stream stream = 0; trail->over && !trail->own && stream < STREAM_COUNT; stream++)
		capture_take_cut(&trail->output[stream], stored_cut(run, stream));
	if (!has_run(trail, field_int(run, "id", 0)))
		json_array_append(trail->run_ids, json_object_get(run, "id"));
	if (trail->own && trail_is_held(trail))
		yield_to_twin(trail);
}

static void on_message(void *context, const struct message *message)
{
	struct trail *trail = context;

	if (message->type == MESSAGE_OUTPUT) {
		capture_add(&trail->output[message->stream], message->data, message->len);
		return;
	}
	if (message_ends_call(message))
		trail->exchange = NULL;
	if (message->type == MESSAGE_ITEM)
		note_event(trail, message->json);
	else if (message->type == MESSAGE_FAILURE && !trail->over)
		error_from_json(&trail->failure, message->json);
	answer_those_ready(trail->server, trail);
}

static struct trail *trail_new(struct server *server, const char *method, json_t *params)
{
	struct trail *trail = xcalloc(1, sizeof(*trail));

	set_bool(params, "stream", true);
	set_bool(params, "wait", true);
	trail->server = server;
	trail->run_ids = json_array();
	trail->exchange = uplink_call(server->uplink, method, params, on_message, trail);
	LIST_INSERT_HEAD(&server->trails, trail, entry);
	return trail;
}

static void attach(struct task *task, struct follower follower)
{
	task->data = xmemdup(&follower, sizeof(follower));
	task->on_due = on_task_due;
	task->on_end = on_task_end;
	task->describe_progress = describe_progress;
}

void trail_start(struct task *task, const char *method, json_t *params)
{
	struct trail *trail = trail_new(task->server, method, params);

	trail->own = true;
	trail->in_workspace = text_starts_with(method, "workspace.");
	attach(task, (struct follower){trail, .started_it = true});
}

void trail_follow(struct task *task, int64_t run_id)
{
	struct trail *trail;

	LIST_FOREACH (trail, &task->server->trails, entry)
		if (trail->own && has_run(trail, run_id))
			break;
	if (!trail)
		trail = trail_new(task->server, "runs.follow",
		                  json_pack("{sI}", "id", (json_int_t)run_id));
	attach(task, (struct follower){.trail = trail});
	if (trail->over)
		answer(task, trail);
}

/* Until its first event this is true of a held run too, which an interruption would withdraw. */
static bool may_be_running(const struct trail *trail)
{
	return trail->own && !trail->over && !trail->approval;
}

bool trails_stop_running(struct server *server)
{
	struct trail *trail;
	bool left = false;

	LIST_FOREACH (trail, &server->trails, entry) {
		left |= may_be_running(trail);
		if (may_be_running(trail) && trail->run)
			interrupt(trail);
	}
	return left;
}

void trails_clear(struct server *server)
{
	for (struct trail *trail = LIST_FIRST(&server->trails), *next; trail; trail = next) {
		next = LIST_NEXT(trail, entry);
		trail_free(trail);
	}
}
