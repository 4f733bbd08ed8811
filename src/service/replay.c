#include "service/replay.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "core/scheduler/terminal_log.h"
#include "core/store/held.h"
#include "core/store/recordings.h"
#include "kinds/shell/shell.h"

enum {
	LOOK_AGAIN_MS = 250,
	/* For a run without events. */
	USUAL_ROWS = 24,
	USUAL_COLUMNS = 80,
};

struct replay {
	LIST_ENTRY(replay) link;
	struct call *call;
	struct run *run; /* as it was at the start */
	struct event *turn;
	bool is_live;
	int64_t next_part;
	bool has_sent;
};

bool is_open_terminal(const struct service *service, const struct run *run)
{
	const struct job *job = job_find(service->scheduler, run->id);

	return job && job->attempt && attempt_terms(job->attempt)->terminal.on;
}

bool audit_open_terminal(const struct call *call, const struct run *run, const char *action,
                         struct error *err)
{
	if (!is_open_terminal(call->service, run))
		return true;

	char *target = xasprintf("run %" PRId64, run->id);
	json_t *details = json_object();

	set_int(details, "run", run->id);
	set_text(details, "vm", run->vm);
	set_text(details, "user", run->user);

	bool ok = store_audit_add(call->service->store, call_user(call), action, target, NULL,
	                          details, err);

	free(target);
	return ok;
}

/* Ends the call: with err if given, otherwise with result. */
static void end(struct replay *replay, json_t *result, const struct error *err)
{
	LIST_REMOVE(replay, link);
	if (err)
		call_fail(replay->call, err);
	else
		call_reply(replay->call, result);
	event_free(replay->turn);
	run_free(replay->run);
	free(replay);
}

static void send_event(struct replay *replay, const struct terminal_event *event)
{
	json_t *item = json_object();

	set_text(item, "event", event->rows ? "size" : "output");
	set_int(item, "at_ms", event->at_ms);
	if (event->rows) {
		set_int(item, "rows", event->rows);
		set_int(item, "columns", event->columns);
	} else {
		set_bytes(item, "data", event->data, event->len);
	}
	call_item(replay->call, item);
	replay->has_sent = true;
}

static void finish(struct replay *replay)
{
	struct error err;
	struct run *run = store_run_load(replay->call->service->store, replay->run->id, &err);

	if (!run) {
		end(replay, NULL, &err);
		return;
	}

	json_t *result = run_to_json(run, false);
	const struct buf *output = &run->output[STREAM_OUT];
	/* Before there were recordings, a shell's output was stored as it came. */
	bool is_untimed = !replay->has_sent && output->len;

	if (!replay->has_sent)
		send_event(replay,
		           &(struct terminal_event){.rows = USUAL_ROWS, .columns = USUAL_COLUMNS});
	if (is_untimed)
		send_event(replay,
		           &(struct terminal_event){.data = output->data, .len = output->len});
	set_bool(result, "timed", !is_untimed);
	run_free(run);
	end(replay, result, NULL);
}

static bool may_still_see(const struct replay *replay, struct error *err)
{
	struct visibility visibility;

	if (!call_is_permitted(replay->call, err))
		return false;
	call_visibility(replay->call, &visibility);

	bool may = visibility_has_run(&visibility, replay->run);

	visibility_clear(&visibility);
	if (may)
		return true;
	return failure(
		err, REASON_PERMISSION_DENIED,
		"You may no longer see this run: your access changed. Ask an administrator.");
}

static void come_back(struct replay *replay, int ms)
{
	evtimer_add(replay->turn, &(struct timeval){.tv_usec = ms * 1000L});
}

/* One part a turn, so that a long recording keeps nobody else waiting. */
static void take_turn(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct replay *replay = argument;
	struct service *service = replay->call->service;
	struct job *job = job_find(service->scheduler, replay->run->id);
	struct recording_part part = {0};
	struct terminal_event event;
	struct error err;

	if (!may_still_see(replay, &err))
		goto fail;
	if (call_is_congested(replay->call))
		return;
	if (!store_part_load(service->store, replay->run->id, replay->next_part, &part, &err))
		goto fail;
	if (part.id) {
		struct wire events = wire_of(part.events.data, part.events.len);

		while (terminal_event_read(&events, &event))
			send_event(replay, &event);
		recording_part_clear(&part);
		replay->next_part++;
		come_back(replay, 0);
	} else if (job && replay->is_live) {
		terminal_log_save(job);
		come_back(replay, LOOK_AGAIN_MS);
	} else {
		finish(replay);
	}
	return;
fail:
	recording_part_clear(&part);
	end(replay, NULL, &err);
}

static void on_drain(struct call *call)
{
	come_back(call->data, 0);
}

static void on_abort(struct call *call, bool interrupt UNUSED)
{
	end(call->data, NULL, NULL);
}

static bool has_recording(const struct run *run, struct error *err)
{
	if (!text_equal(run->kind, shell_kind.name))
		return failure(err, REASON_INVALID,
		               "Run %" PRId64 " is not a shell, so it has no recording. `sandboxvm "
		               "runs show %" PRId64 "` has its output.",
		               run->id, run->id);
	/* The other runs of a redacted one's request lose only their command. */
	if (run->redacted && !run->output[STREAM_OUT].len)
		return failure(err, REASON_NOT_FOUND,
		               "Run %" PRId64 " was redacted, and its recording with it.", run->id);
	if (run_is_over(run) && !run->started_at)
		return failure(err, REASON_NOT_FOUND,
		               "Run %" PRId64 " opened no shell. `sandboxvm runs show %" PRId64
		               "` says why.",
		               run->id, run->id);
	return true;
}

/* Takes over a run. For a held one, returns the run that its approval started, if that is visible.
 */
static struct run *follow_approval(const struct call *call, struct run *run)
{
	struct visibility visibility;
	struct error unread; /* the held run then says that it opened no shell */

	if (run->started_at || !text_equal(run->kind, shell_kind.name))
		return run;

	json_t *shown = run_to_json(run, false);

	store_add_outcome(call->service->store, shown);

	int64_t id = field_int(shown, "approved_run", 0);
	struct run *approved = id ? store_run_load(call->service->store, id, &unread) : NULL;

	json_decref(shown);
	if (!approved)
		return run;
	call_visibility(call, &visibility);

	bool is_visible = visibility_has_run(&visibility, approved);

	visibility_clear(&visibility);
	run_free(is_visible ? run : approved);
	return is_visible ? approved : run;
}

void replay_start(struct call *call, struct run *run)
{
	run = follow_approval(call, run);

	struct service *service = call->service;
	struct job *job = job_find(service->scheduler, run->id);
	struct error err;
	bool ok = has_recording(run, &err);

	if (ok)
		ok = audit_open_terminal(call, run, "shell.watch", &err);
	if (!ok) {
		call_fail(call, &err);
		run_free(run);
		return;
	}

	if (field_bool(call->params, "transcript")) {
		call_reply(call, run_to_json(job ? job->run : run, true));
		run_free(run);
		return;
	}

	struct replay *replay = xmalloc(sizeof(*replay));

	*replay = (struct replay){
		.call = call,
		.run = run,
		.turn = evtimer_new(service->base, take_turn, replay),
		.is_live = field_bool(call->params, "live") && !call_is_abandoned(call),
		.next_part = 1,
	};
	if (job)
		terminal_log_save(job);
	if (job && replay->is_live)
		replay->next_part = terminal_log_screen_part(job);
	call->data = replay;
	call->on_drain = on_drain;
	call->on_abort = on_abort;
	LIST_INSERT_HEAD(&service->replays, replay, link);
	come_back(replay, 0);
}

void replays_end_all(struct service *service)
{
	struct error err;

	error_set(&err, REASON_SERVICE_UNAVAILABLE, "The service has stopped.");
	for (struct replay *replay = LIST_FIRST(&service->replays), *next; replay; replay = next) {
		next = LIST_NEXT(replay, link);
		end(replay, NULL, &err);
	}
}
