#include "cli/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/announce.h"
#include "cli/fleet.h"
#include "cli/live_lines.h"
#include "cli/outcome.h"
#include "cli/relay.h"
#include "client/ending.h"
#include "client/present/rollout.h"
#include "client/run_follower.h"
#include "protocol/listing.h"

enum {
	TICK_MS = 200,
	QUEUE_NOTICE_MS = 1000,
	SLOW_VM_MS = 3000,
	/* `| head -1` must not cancel a command that is about to end anyway. */
	READER_GRACE_MS = 300,
	STOP_WAIT_MS = 8000,
};

struct watch {
	struct cli *cli;
	unsigned flags;
	uint32_t call;
	struct run_follower follower;
	struct relay relays[STREAM_COUNT];
	struct local_stream *local;      /* optional */
	struct local_terminal *terminal; /* optional */
	json_t *answer;
	struct fleet fleet;
	json_t *collected;     /* the results, if they are not to be printed */
	json_t *held;          /* the results that wait for their request's diff */
	json_t *masked_run;    /* the first whose stored output was shown, and hides a secret */
	json_t *unstarted_run; /* the first that was shown, and left its approval unused */
	struct line_splitter lines; /* has the runs whose lines are labelled as they come */
	size_t failures, checks_passed;
	bool follow_announced;
	bool queue_announced;
	int64_t started_ms, changed_ms, reader_left_ms, stopped_ms;
	bool left; /* without stopping anything */
};

static volatile sig_atomic_t interruption, interruptions;

static void note_interruption(int number)
{
	if (number == SIGALRM)
		return;
	interruption = number;
	interruptions++;
	/* Wakes a write that was just about to block. */
	alarm(1);
}

/* A hangup keeps its default action, so the run outlives a dropped terminal. */
static void catch_interruptions(void)
{
	struct sigaction action = {.sa_handler = note_interruption};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	output_give_up_on(&interruption);
}

static bool is_streaming(const struct watch *watch)
{
	return !watch->cli->json && !watch->collected &&
	       !(watch->flags & (WATCH_FLEET | WATCH_LINES));
}

static bool labels_follows(const struct watch *watch)
{
	return watch->flags & WATCH_FLEET && !watch->cli->json && !watch->collected;
}

static bool has_live_lines(const struct watch *watch, const json_t *run)
{
	return watch->flags & WATCH_LINES || (labels_follows(watch) && field_bool(run, "follow"));
}

static bool has_sink(const struct watch *watch)
{
	return watch->terminal || (watch->local && watch->local->out >= 0);
}

static enum run_output wanted_output(const struct watch *watch)
{
	if (watch->flags & WATCH_REPLY)
		return RUN_OUTPUT_NONE;
	if (watch->flags & WATCH_LINES && !watch->cli->json)
		return RUN_OUTPUT_LIVE;
	return is_streaming(watch) || has_sink(watch) ? RUN_OUTPUT_LIVE : RUN_OUTPUT_STORED;
}

/* Why the near end wants the run stopped, or NULL. */
static const struct error *local_failure(const struct watch *watch)
{
	if (watch->terminal && watch->terminal->error.reason)
		return &watch->terminal->error;
	if (watch->local && watch->local->error.reason)
		return &watch->local->error;
	return NULL;
}

static void keep_answer(struct watch *watch, json_t *answer)
{
	json_decref(watch->answer);
	watch->answer = json_incref(answer);
}

static void note_masking(struct watch *watch, json_t *run)
{
	bool is_live = !(watch->flags & WATCH_ONLY) && field_bool(watch->cli->params, "stream");

	if (!is_live && !has_live_lines(watch, run) && !watch->masked_run &&
	    run_output_is_masked(run))
		watch->masked_run = json_incref(run);
}

static void finish_output(struct watch *watch)
{
	if (watch->local)
		progress_clear();
	if (watch->terminal)
		local_terminal_finish(watch->terminal);
	relay_finish(&watch->relays[STREAM_OUT]);
	relay_finish(&watch->relays[STREAM_ERR]);
}

/* What is said about a held run depends on whether its reader can approve it. */
static void note_decider(const struct watch *watch, json_t *run)
{
	const char *id = field_text_or(run, "approval", "");

	set_bool(run, "can_decide",
	         field_bool(json_object_get(watch->follower.requests, id), "can_decide"));
}

static void note_exit_code(struct watch *watch, const json_t *run)
{
	struct cli *cli = watch->cli;
	int code = outcome_exit_code(run, watch->flags & WATCH_REMOTE_CODE,
	                             cli->command->passes_exit_code ? EXIT_EXEC_FAILED : 0);

	if (code > cli->exit_code)
		cli->exit_code = code;
	watch->failures += code != EXIT_DONE;
}

static bool prints_json(const struct watch *watch)
{
	return watch->cli->json && !(watch->flags & WATCH_NO_JSON);
}

/* reply is NULL if there was none. */
static void release_held(struct watch *watch, json_t *reply)
{
	json_t *run;
	size_t i;

	json_array_foreach (watch->held, i, run) {
		json_object_update(run, reply);
		if (prints_json(watch))
			print_json(run);
	}
	if (watch->held && field_given(reply, "obstacle") && !watch->cli->json)
		warning("As things stand, the write will fail: %s",
		        field_text_or(reply, "obstacle", ""));
	json_decref(watch->held);
	watch->held = NULL;
}

static void take_result(struct watch *watch, json_t *run)
{
	struct cli *cli = watch->cli;

	line_splitter_end(&watch->lines, field_int(run, "id", 0));
	note_exit_code(watch, run);
	keep_answer(watch, run);
	if (watch->terminal)
		local_terminal_finish(watch->terminal);
	if (local_failure(watch)) {
		if (watch->terminal && field_bool(run, "may_be_running"))
			outcome_remark(run, TOPIC_MAY_BE_RUNNING);
		return;
	}
	if (watch->collected) {
		json_array_append(watch->collected, run);
		return;
	}
	note_masking(watch, run);
	if (watch->held && run_is_held(run))
		json_array_append(watch->held, run);
	else if (prints_json(watch))
		print_json(run);
	if (cli->json)
		return;
	if (watch->flags & WATCH_MAY_BE_MISSING &&
	    field_int(run, "exit_code", 0) == FILE_EXIT_MISSING)
		return;
	note_decider(watch, run);
	if (!watch->unstarted_run && run_left_approval_unused(run))
		watch->unstarted_run = json_incref(run);
	if (has_live_lines(watch, run)) {
		fleet_add_ending(&watch->fleet, run, watch->stopped_ms);
		return;
	}
	if (watch->flags & WATCH_FLEET) {
		fleet_add(&watch->fleet, run);
		return;
	}
	finish_output(watch);
	/* The stop that was asked for here is a follow's normal end. */
	bool is_expected =
		watch->reader_left_ms || (watch->stopped_ms && run_is_stopped_follow(run));

	if (!is_expected || field_bool(run, "may_be_running"))
		outcome_explain(run, NULL);
	outcome_remark(run, TOPIC_NEXT);
	if (output_is_terminal(STREAM_ERR))
		outcome_remark(run, TOPIC_HINDERED);
	/* Live output was whole, and a script may depend on standard error being so too. */
	if (watch->flags & WATCH_ONLY || (output_is_terminal(STREAM_ERR) && !watch->stopped_ms &&
	                                  !watch->local && !watch->terminal))
		outcome_explain_gaps(run, NULL);
}

static void take_request(struct watch *watch, const struct run_event *event)
{
	if (!field_bool(watch->cli->params, "wait"))
		return;
	/* The guard may have stopped it within a character or a colour. */
	if (event->newly_held) {
		relay_finish(&watch->relays[STREAM_OUT]);
		relay_finish(&watch->relays[STREAM_ERR]);
	}
	announce_request(&watch->follower, event, !(watch->flags & WATCH_ONLY));
}

static void take_check(struct watch *watch, json_t *run)
{
	note_exit_code(watch, run);
	if (field_is(run, "status", "succeeded")) {
		watch->checks_passed++;
	} else if (watch->cli->json) {
		print_json(run);
	} else {
		fleet_print(&watch->fleet);
		fleet_print_check(run);
	}
}

static void announce_rollout(struct watch *watch)
{
	char *text = format_text(format_rollout, watch->follower.rollout, NULL);

	fleet_print(&watch->fleet);
	notice("%s", text);
	if (rollout_is_paused(watch->follower.rollout))
		notice_about(watch->follower.rollout, "To go on: sandboxvm runs resume {run}");
	free(text);
}

static void take_status(struct watch *watch, const json_t *run)
{
	if (has_live_lines(watch, run))
		line_splitter_add(&watch->lines, run);
	if (!field_bool(run, "follow") || !field_is(run, "status", "running"))
		return;
	if (watch->follow_announced || watch->flags & WATCH_ONLY || !output_is_terminal(STREAM_ERR))
		return;

	char *limit = format_text(format_seconds, run, "timeout_seconds");

	notice("Following for up to %s. Ctrl-C stops.", limit);
	watch->follow_announced = true;
	free(limit);
}

static void take_message(struct watch *watch, const struct message *message)
{
	struct run_event event = run_follower_take(&watch->follower, message);

	if (watch->terminal)
		local_terminal_take(watch->terminal, message);
	if (event.type != RUN_EVENT_OUTPUT)
		watch->changed_ms = clock_steady_ms();
	if (event.restarts && !field_bool(event.run, "never_started"))
		outcome_remark(event.run, TOPIC_RESTART);
	switch (event.type) {
	case RUN_EVENT_STATUS:
		take_status(watch, event.run);
		break;
	case RUN_EVENT_CHECK:
		take_check(watch, event.run);
		break;
	case RUN_EVENT_ROLLOUT:
		announce_rollout(watch);
		break;
	case RUN_EVENT_REQUEST:
		take_request(watch, &event);
		break;
	case RUN_EVENT_NOTICE:
		if (event.vm)
			notice("%s: %s", event.vm, event.text);
		else
			notice("%s", event.text);
		break;
	case RUN_EVENT_INPUT:
		if (watch->local)
			local_stream_allow(watch->local, event.len);
		break;
	case RUN_EVENT_OUTPUT:
		if (event.stream == STREAM_OUT && watch->terminal)
			break;
		if (line_splitter_has(&watch->lines, message->run_id))
			line_splitter_feed(&watch->lines, message->run_id, event.stream, event.text,
			                   event.len);
		else if (event.stream == STREAM_OUT && has_sink(watch))
			local_stream_receive(watch->local, event.text, event.len);
		else if (!watch->cli->json)
			relay_write(&watch->relays[event.stream], event.text, event.len);
		break;
	case RUN_EVENT_RESULT:
		take_result(watch, event.run);
		break;
	case RUN_EVENT_DONE:
		release_held(watch, message->json);
		if (watch->flags & WATCH_REPLY)
			keep_answer(watch, message->json);
		break;
	case RUN_EVENT_FAILED:
		cli_note_failure(watch->cli, message->json);
		break;
	default:
		break;
	}
}

static void show_fleet_progress(struct watch *watch, int64_t quiet_ms)
{
	struct buf names = {0};
	size_t running = run_follower_count(&watch->follower, "running", &names);
	size_t held = run_follower_count(&watch->follower, "blocked", NULL);
	bool none_queued = running + held + watch->follower.results >= watch->follower.targets;

	/* A person needn't wait for a dead VM to read the others; a script gets one stable fold. */
	if (quiet_ms > SLOW_VM_MS && none_queued && output_is_terminal(STREAM_OUT))
		fleet_print(&watch->fleet);
	if (running || watch->follower.results)
		progress("%zu of %zu done, %zu failed, %zu running: %s", watch->follower.results,
		         watch->follower.targets, watch->failures, running, buf_str(&names));
	buf_free(&names);
}

static void announce_queue(struct watch *watch)
{
	size_t queued = run_follower_count(&watch->follower, "queued", NULL);
	bool is_paced = field_given(watch->cli->params, "parallel");

	if (watch->follower.rollout || !queued ||
	    (is_paced && run_follower_count(&watch->follower, "running", NULL)))
		return;
	if (watch->follower.targets > 1)
		notice("%zu of %zu runs %s queued, and will start as sessions come free. "
		       "`sandboxvm status` shows the load.",
		       queued, watch->follower.targets, queued == 1 ? "is" : "are");
	else
		notice("Run %lld is queued, and will start by itself. `sandboxvm status` shows the "
		       "load.",
		       (long long)watch->follower.run_id);
	watch->queue_announced = true;
}

static void show_waiting(struct watch *watch)
{
	int64_t quiet_ms = clock_steady_ms() - watch->changed_ms;

	if (watch->flags & WATCH_FLEET && !watch->lines.count && progress_is_due())
		show_fleet_progress(watch, quiet_ms);
	if (!watch->queue_announced && quiet_ms >= QUEUE_NOTICE_MS)
		announce_queue(watch);
}

/* Returns false when the call is no longer worth waiting for. */
static bool keep_waiting(struct watch *watch)
{
	int64_t now = clock_steady_ms();

	if (output_error() && output_error() != EINTR && !watch->reader_left_ms)
		watch->reader_left_ms = now;

	bool unread = watch->reader_left_ms && now - watch->reader_left_ms >= READER_GRACE_MS;

	if (!watch->stopped_ms && (interruption || unread || local_failure(watch))) {
		watch->stopped_ms = now;
		/* A terminal that went away is a hangup, even if no signal said so. */
		bool hung_up = !interruption && unread && output_is_terminal(STREAM_OUT);

		watch->left = hung_up || watch->flags & WATCH_ONLY;
		if (watch->left)
			return false;
		client_abort(watch->cli->client, watch->call, true);
		return true;
	}
	if (!watch->stopped_ms)
		return true;
	return interruptions < 2 && now - watch->stopped_ms < STOP_WAIT_MS;
}

/* Also notices a reader that left while the command had nothing more to print. */
static void wait_for_input(struct watch *watch)
{
	struct client *client = watch->cli->client;
	bool has_reader = (is_streaming(watch) || watch->lines.count) && !watch->reader_left_ms;
	struct pollfd fds[] = {
		client_pollfd(client),
		{.fd = has_reader ? STDOUT_FILENO : -1},
		{.fd = watch->local ? local_stream_source_fd(watch->local, client) : -1,
	         .events = POLLIN},
	};

	output_flush();
	if (watch->terminal)
		local_terminal_serve(watch->terminal, TICK_MS);
	else if (poll(fds, ARRAY_LEN(fds), TICK_MS) > 0 && fds[1].revents)
		watch->reader_left_ms = clock_steady_ms();
}

static void follow_call(struct watch *watch)
{
	struct cli *cli = watch->cli;

	while (watch->follower.active && keep_waiting(watch)) {
		struct message message;
		int got = client_receive(cli->client, &message, 0, &cli->error);

		if (got < 0) {
			run_follower_lose(&watch->follower, &cli->error);
			return;
		}
		if (got)
			take_message(watch, &message);
		if (watch->local && watch->follower.active)
			local_stream_send(watch->local, cli->client, watch->call);
		/* A VM that drops out of a follow must be told of while the others go on. */
		if (watch->lines.count && watch->fleet.fold.len &&
		    clock_steady_ms() - watch->changed_ms >= TICK_MS)
			fleet_print(&watch->fleet);
		if (got || (local_failure(watch) && !watch->stopped_ms))
			continue;
		show_waiting(watch);
		wait_for_input(watch);
	}
}

/* After the connection broke, or the service stopped. JSON has the service's own words alone. */
static bool needs_next_step(const struct watch *watch)
{
	enum reason reason = watch->follower.failure.reason;

	if (!reason || !watch->follower.run_id)
		return false;
	if (!watch->cli->failure)
		return true;
	return reason == REASON_SERVICE_UNAVAILABLE && !watch->cli->json;
}

static bool conclude(struct watch *watch)
{
	struct cli *cli = watch->cli;

	if (local_failure(watch)) {
		cli->error = *local_failure(watch);
		return false;
	}
	if (needs_next_step(watch)) {
		char *next = remark_on_follower(TOPIC_LOST, FOR_CLI, &watch->follower);

		error_set(&cli->error, cli->error.reason, "%s %s", cli->error.message, next);
		free(next);
	}
	if (watch->follower.failure.reason)
		return false;
	if (watch->follower.active && !watch->left)
		warning("The stop was not confirmed. `sandboxvm runs list` shows what still runs.");
	if (interruption)
		cli->exit_code = 128 + interruption;
	else if (watch->stopped_ms && (watch->failures || watch->follower.active))
		cli->exit_code = 128 + SIGPIPE;
	else if (!watch->answer)
		return failure(&cli->error, REASON_FAILED,
		               "The service gave no result. See `sandboxvm runs list`.");
	return true;
}

static bool send_and_watch(struct cli *cli, unsigned flags, struct local_stream *local,
                           struct local_terminal *terminal, json_t *collected, json_t **answer)
{
	struct watch watch = {
		.cli = cli,
		.flags = flags,
		.collected = collected,
		.local = local,
		.terminal = terminal,
		.relays = {{.stream = STREAM_OUT}, {.stream = STREAM_ERR}},
		.started_ms = clock_steady_ms(),
	};

	if (!cli_connect(cli))
		return false;
	run_follower_begin(&watch.follower, cli->params, wanted_output(&watch));
	live_lines_begin(&watch.lines, cli->json);
	if (flags & WATCH_LINES)
		set_bool(cli->params, "stream", true);
	else if (labels_follows(&watch))
		set_bool(cli->params, "stream_follows", true);
	catch_interruptions();
	watch.call = client_send(cli->client, cli->command->request, json_incref(cli->params));
	if (terminal)
		shell_link_begin(&terminal->link, cli->client, watch.call);
	if (flags & WATCH_DIFF)
		watch.held = json_array();
	follow_call(&watch);
	release_held(&watch, NULL);
	finish_output(&watch);
	line_splitter_finish(&watch.lines);
	fleet_finish(&watch.fleet, watch.follower.targets, clock_steady_ms() - watch.started_ms);
	if (watch.checks_passed && !cli->json)
		notice("The check passed on %zu VM%s.", watch.checks_passed,
		       plural((int64_t)watch.checks_passed));
	outcome_remark(watch.masked_run, TOPIC_MASKED);
	if (!watch.follower.active)
		outcome_explain_unstarted(cli->client, watch.unstarted_run);

	bool ok = conclude(&watch);

	if (answer)
		*answer = json_incref(watch.answer);
	json_decref(watch.answer);
	json_decref(watch.masked_run);
	json_decref(watch.unstarted_run);
	run_follower_clear(&watch.follower);
	return ok;
}

bool watch_local_stream(struct cli *cli, unsigned flags, struct local_stream *local,
                        json_t **answer)
{
	return send_and_watch(cli, flags, local, NULL, NULL, answer);
}

bool watch_terminal(struct cli *cli, struct local_terminal *terminal)
{
	return send_and_watch(cli, WATCH_REMOTE_CODE, NULL, terminal, NULL, NULL);
}

bool watch_collect(struct cli *cli, json_t *runs)
{
	return send_and_watch(cli, 0, NULL, NULL, runs, NULL);
}

bool watch_request(struct cli *cli, unsigned flags)
{
	return watch_local_stream(cli, flags, NULL, NULL);
}
