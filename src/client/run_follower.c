#include "client/run_follower.h"

#include "base/clock.h"
#include "base/text.h"
#include "client/ending.h"

void run_follower_begin(struct run_follower *follower, json_t *params, enum run_output output)
{
	if (output == RUN_OUTPUT_LIVE)
		set_bool(params, "stream", true);
	else if (output == RUN_OUTPUT_STORED)
		set_bool(params, "with_output", true);
	if (!follower->open_runs)
		follower->open_runs = json_object();
	follower->active = true;
	follower->failure.reason = REASON_NONE;
}

json_t *run_follower_join(struct run_follower *follower, int64_t run_id)
{
	json_t *params = json_pack("{sI sb}", "id", (json_int_t)run_id, "wait", true);

	follower->run_id = run_id;
	follower->output_bytes = 0;
	run_follower_begin(follower, params, RUN_OUTPUT_LIVE);
	return params;
}

/* Returns whether it is the approved run after a try under the guard, and starts output again. */
static bool keep_run(struct run_follower *follower, json_t *run)
{
	bool restarts = follower->output_bytes && run_is_held(follower->run) &&
	                follower->run_id != field_int(run, "id", 0) && follower->targets == 1;

	if (restarts)
		follower->output_bytes = 0;
	json_decref(follower->run);
	follower->run = json_incref(run);
	follower->run_id = field_int(run, "id", 0);
	follower->began_at = clock_earlier(follower->began_at, field_time(run, "created_at"));
	return restarts;
}

static struct run_event take_status(struct run_follower *follower, json_t *run)
{
	bool restarts = keep_run(follower, run);

	set_text(follower->open_runs, field_text_or(run, "vm", ""), field_text(run, "status"));
	return (struct run_event){RUN_EVENT_STATUS, .run = run, .restarts = restarts};
}

static struct run_event take_result(struct run_follower *follower, json_t *run)
{
	bool restarts = keep_run(follower, run);

	json_object_del(follower->open_runs, field_text_or(run, "vm", ""));
	follower->results++;
	if (follower->results >= follower->targets)
		follower->held = false;
	return (struct run_event){RUN_EVENT_RESULT, .run = run, .restarts = restarts};
}

static json_t *find_pending(const struct run_follower *follower)
{
	const char *id;
	json_t *request;

	json_object_foreach (follower->requests, id, request)
		if (field_is(request, "state", "pending"))
			return request;
	return NULL;
}

static struct run_event take_request(struct run_follower *follower, json_t *request)
{
	const char *id = field_text_or(request, "id", "");
	const json_t *known = json_object_get(follower->requests, id);
	bool is_pending = field_is(request, "state", "pending");
	struct run_event event = {
		RUN_EVENT_REQUEST,
		.request = request,
		.newly_held = is_pending && !known,
		.known_decisions = json_array_size(json_object_get(known, "decisions")),
		.known_comments = json_array_size(json_object_get(known, "comments")),
	};

	if (!follower->requests)
		follower->requests = json_object();
	json_object_set(follower->requests, id, request);

	json_t *pending = is_pending ? request : find_pending(follower);

	json_decref(follower->approval);
	follower->approval = json_incref(pending ? pending : request);
	follower->held = pending != NULL;
	return event;
}

static struct run_event take_item(struct run_follower *follower, const json_t *item)
{
	const char *name = field_text(item, "event");
	struct run_event event = {0};

	if (text_equal(name, "run"))
		return take_status(follower, json_object_get(item, "run"));
	if (text_equal(name, "result"))
		return take_result(follower, json_object_get(item, "run"));
	if (text_equal(name, "approval"))
		return take_request(follower, json_object_get(item, "approval"));
	if (text_equal(name, "targets")) {
		event.type = RUN_EVENT_TARGETS;
		follower->targets = json_array_size(json_object_get(item, "targets"));
	} else if (text_equal(name, "notice")) {
		event.type = RUN_EVENT_NOTICE;
		event.vm = field_text(item, "vm");
		event.text = field_text_or(item, "message", "");
	} else if (text_equal(name, "ask_why")) {
		event.type = RUN_EVENT_ASK_WHY;
		event.run_id = field_int(item, "id", 0);
		event.text = field_text_or(item, "message", "");
	} else if (text_equal(name, "check")) {
		event.type = RUN_EVENT_CHECK;
		event.run = json_object_get(item, "run");
	} else if (text_equal(name, "rollout")) {
		event.type = RUN_EVENT_ROLLOUT;
		json_decref(follower->rollout);
		follower->rollout = json_incref(json_object_get(item, "rollout"));
	} else if (text_equal(name, "input")) {
		event.type = RUN_EVENT_INPUT;
		event.len = (size_t)field_int(item, "bytes", 0);
	}
	return event;
}

struct run_event run_follower_take(struct run_follower *follower, const struct message *message)
{
	if (message->type == MESSAGE_ITEM)
		return take_item(follower, message->json);
	if (message->type == MESSAGE_OUTPUT) {
		follower->output_bytes += (int64_t)message->len;
		return (struct run_event){RUN_EVENT_OUTPUT, .text = message->data,
		                          .len = message->len, .stream = message->stream};
	}
	follower->active = false;
	if (message->type == MESSAGE_REPLY)
		return (struct run_event){.type = RUN_EVENT_DONE};
	error_from_json(&follower->failure, message->json);
	return (struct run_event){.type = RUN_EVENT_FAILED};
}

void run_follower_lose(struct run_follower *follower, const struct error *why)
{
	follower->active = false;
	follower->failure = *why;
}

bool run_follower_can_resume(const struct run_follower *follower)
{
	/* Only a request outlives the service. */
	return !follower->active && follower->held && follower->run_id;
}

size_t run_follower_count(const struct run_follower *follower, const char *status,
                          struct buf *names)
{
	size_t count = 0;
	const char *vm;
	json_t *value;

	json_object_foreach (follower->open_runs, vm, value) {
		if (!text_equal(json_string_value(value), status))
			continue;
		if (names)
			buf_addf(names, "%s%s", count ? "," : "", vm);
		count++;
	}
	return count;
}

void run_follower_clear(struct run_follower *follower)
{
	json_decref(follower->run);
	json_decref(follower->approval);
	json_decref(follower->requests);
	json_decref(follower->open_runs);
	json_decref(follower->rollout);
	*follower = (struct run_follower){0};
}
