#include "cli/watch.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/fleet.h"
#include "cli/outcome.h"
#include "cli/relay.h"
#include "client/ending.h"

enum {
	TICK_MS = 200,
	QUEUE_NOTICE_MS = 1000,
	STRAGGLER_MS = 3000,
	/* `| head -1` must not cancel a command that is about to end anyway. */
	READER_GRACE_MS = 300,
	STOP_PATIENCE_MS = 8000,
};

struct watch {
	struct cli *cli;
	unsigned flags;
	uint32_t call;
	struct relay relays[STREAM_COUNT];
	struct local_stream *local; /* optional */
	json_t *answer;
	struct fleet fleet;
	json_t *collected;  /* the results, if they are not to be printed */
	json_t *masked_run; /* the first whose stored output was shown, and hides a secret */
	json_t *open_runs;  /* the status of each that has no result yet, by VM */
	size_t targets, results, failures;
	size_t decisions; /* those that were announced */
	bool request_announced, queue_announced;
	int64_t started_ms, changed_ms, reader_left_ms, stopped_ms;
	long long last_run;
	bool over, failed;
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
	return !watch->cli->json && !watch->collected && !(watch->flags & WATCH_FLEET);
}

static bool has_sink(const struct watch *watch)
{
	return watch->local && watch->local->out >= 0;
}

static bool local_stream_failed(const struct watch *watch)
{
	return watch->local && watch->local->error.reason;
}

static void keep_answer(struct watch *watch, json_t *answer)
{
	json_decref(watch->answer);
	watch->answer = json_incref(answer);
}

static void note_masking(struct watch *watch, json_t *run)
{
	bool is_live = !(watch->flags & WATCH_ONLY) && field_bool(watch->cli->params, "stream");

	if (!is_live && !watch->masked_run && run_output_is_masked(run))
		watch->masked_run = json_incref(run);
}

static void finish_output(struct watch *watch)
{
	if (watch->local)
		local_stream_finish(watch->local);
	relay_finish(&watch->relays[STREAM_OUT]);
	relay_finish(&watch->relays[STREAM_ERR]);
}

static void take_result(struct watch *watch, json_t *run)
{
	struct cli *cli = watch->cli;
	int code = outcome_exit_code(run, watch->flags & WATCH_REMOTE_CODE,
	                             cli->command->passes_exit_code ? EXIT_EXEC_FAILED : 0);

	if (code > cli->exit_code)
		cli->exit_code = code;
	watch->results++;
	watch->failures += code != EXIT_DONE;
	json_object_del(watch->open_runs, field_text_or(run, "vm", ""));
	keep_answer(watch, run);
	if (local_stream_failed(watch))
		return;
	if (watch->collected) {
		json_array_append(watch->collected, run);
		return;
	}
	note_masking(watch, run);
	if (cli->json) {
		print_json(run);
		return;
	}
	if (watch->flags & WATCH_FLEET) {
		fleet_add(&watch->fleet, run);
		return;
	}
	finish_output(watch);
	if (!watch->reader_left_ms || field_bool(run, "may_be_running"))
		outcome_explain(run, NULL);
	if (outcome_is_held(run))
		outcome_explain_request(field_text(run, "approval"), run, false);
	/* Live output was whole, and a script may depend on standard error being so too. */
	if (watch->flags & WATCH_ONLY ||
	    (output_is_terminal(STREAM_ERR) && !watch->stopped_ms && !watch->local))
		outcome_explain_gaps(run, NULL);
}

static void announce_request(struct watch *watch, const json_t *approval)
{
	const char *id = field_text_or(approval, "id", "");
	const json_t *decisions = json_object_get(approval, "decisions");

	if (!field_bool(watch->cli->params, "wait"))
		return;
	if (!watch->request_announced && field_is(approval, "state", "pending")) {
		notice("Held for approval as %s: %s", id, field_text_or(approval, "why", ""));
		if (watch->flags & WATCH_ONLY)
			notice("Waiting for `sandboxvm approvals approve %s`.", id);
		else
			outcome_explain_request(id, NULL, true);
		watch->request_announced = true;
	}
	for (; watch->decisions < json_array_size(decisions); watch->decisions++) {
		const json_t *decision = json_array_get(decisions, watch->decisions);
		const char *note = field_text(decision, "note");

		if (!field_is(approval, "state", "denied"))
			notice("Approved by %s%s%s%s", field_text_or(decision, "user", "?"),
			       field_is(approval, "state", "pending") ? ", with one more to go"
			                                              : "",
			       note ? ": " : ".", note ? note : "");
	}
}

static void take_event(struct watch *watch, const json_t *item)
{
	json_t *run = json_object_get(item, "run");

	watch->changed_ms = clock_steady_ms();
	if (run)
		watch->last_run = field_int(run, "id", 0);
	if (field_is(item, "event", "targets"))
		watch->targets = json_array_size(json_object_get(item, "targets"));
	else if (field_is(item, "event", "run"))
		set_text(watch->open_runs, field_text_or(run, "vm", ""), field_text(run, "status"));
	else if (field_is(item, "event", "approval"))
		announce_request(watch, json_object_get(item, "approval"));
	else if (field_is(item, "event", "notice"))
		notice("%s: %s", field_text_or(item, "vm", "sandboxvm"),
		       field_text_or(item, "message", ""));
	else if (field_is(item, "event", "input") && watch->local)
		local_stream_allow(watch->local, (size_t)field_int(item, "bytes", 0));
	else if (field_is(item, "event", "result"))
		take_result(watch, run);
}

static void take_message(struct watch *watch, const struct message *message)
{
	switch (message->type) {
	case MESSAGE_ITEM:
		take_event(watch, message->json);
		break;
	case MESSAGE_OUTPUT:
		if (message->stream == STREAM_OUT && has_sink(watch))
			local_stream_receive(watch->local, message->data, message->len);
		else if (!watch->cli->json)
			relay_write(&watch->relays[message->stream], message->data, message->len);
		break;
	case MESSAGE_FAILURE:
		cli_note_failure(watch->cli, message->json);
		watch->failed = watch->over = true;
		break;
	case MESSAGE_REPLY:
		if (watch->flags & WATCH_REPLY)
			keep_answer(watch, message->json);
		watch->over = true;
		break;
	}
}

/* Counts the open runs with this status, and names them if names is not NULL. */
static size_t count_open(const struct watch *watch, const char *status, struct buf *names)
{
	size_t count = 0;
	const char *vm;
	json_t *value;

	json_object_foreach (watch->open_runs, vm, value) {
		if (!text_equal(json_string_value(value), status))
			continue;
		if (names)
			buf_addf(names, "%s%s", count ? "," : "", vm);
		count++;
	}
	return count;
}

static void show_fleet_progress(struct watch *watch, int64_t quiet_ms)
{
	struct buf names = {0};
	size_t running = count_open(watch, "running", &names);

	/* A person needn't wait for a dead VM to read the others; a script gets one stable fold. */
	if (quiet_ms > STRAGGLER_MS && running + watch->results >= watch->targets &&
	    output_is_terminal(STREAM_OUT))
		fleet_print(&watch->fleet);
	if (running || watch->results)
		progress("%zu of %zu done, %zu failed, %zu running: %s", watch->results,
		         watch->targets, watch->failures, running, buf_str(&names));
	buf_free(&names);
}

static void announce_queue(struct watch *watch)
{
	size_t queued = count_open(watch, "queued", NULL);
	bool is_paced = field_given(watch->cli->params, "parallel");

	if (!queued || (is_paced && count_open(watch, "running", NULL)))
		return;
	if (watch->targets > 1)
		notice("%zu of %zu runs %s queued, and will start as sessions come free. "
		       "`sandboxvm "
		       "status` shows the load.",
		       queued, watch->targets, queued == 1 ? "is" : "are");
	else
		notice("Run %lld is queued, and will start by itself. `sandboxvm status` shows the "
		       "load.",
		       watch->last_run);
	watch->queue_announced = true;
}

static void show_waiting(struct watch *watch)
{
	int64_t quiet_ms = clock_steady_ms() - watch->changed_ms;

	if (watch->flags & WATCH_FLEET && progress_is_due())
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

	if (!watch->stopped_ms && (interruption || unread || local_stream_failed(watch))) {
		watch->stopped_ms = now;
		/* A terminal that went away is a hangup, even if no signal said so. */
		watch->left = watch->flags & WATCH_ONLY ||
		              (!interruption && unread && output_is_terminal(STREAM_OUT));
		if (watch->left)
			return false;
		client_abort(watch->cli->client, watch->call, true);
		return true;
	}
	return !watch->stopped_ms ||
	       (interruptions < 2 && now - watch->stopped_ms < STOP_PATIENCE_MS);
}

/* Also notices a reader that left while the command had nothing more to print. */
static void wait_for_news(struct watch *watch)
{
	struct client *client = watch->cli->client;
	bool has_reader = is_streaming(watch) && !watch->reader_left_ms;
	struct pollfd fds[] = {
		{.fd = client_fd(client), .events = client_poll_events(client)},
		{.fd = has_reader ? STDOUT_FILENO : -1},
		{.fd = watch->local ? local_stream_source_fd(watch->local, client) : -1,
	         .events = POLLIN},
	};

	output_flush();
	if (poll(fds, ARRAY_LEN(fds), TICK_MS) > 0 && fds[1].revents)
		watch->reader_left_ms = clock_steady_ms();
}

static void follow_call(struct watch *watch)
{
	struct cli *cli = watch->cli;

	while (!watch->over && keep_waiting(watch)) {
		struct message message;
		int got = client_receive(cli->client, &message, 0, &cli->error);

		if (got < 0) {
			watch->failed = true;
			return;
		}
		if (got)
			take_message(watch, &message);
		/* Also amid a flood of output, which Ctrl-C in a shell must be able to end. */
		if (watch->local && !watch->over)
			local_stream_send(watch->local, cli->client, watch->call);
		if (got || (local_stream_failed(watch) && !watch->stopped_ms))
			continue;
		show_waiting(watch);
		wait_for_news(watch);
	}
}

static bool conclude(struct watch *watch)
{
	struct cli *cli = watch->cli;

	if (local_stream_failed(watch)) {
		cli->error = watch->local->error;
		return false;
	}
	if (watch->failed && !cli->failure && watch->last_run)
		error_set(&cli->error, cli->error.reason,
		          "%s See `sandboxvm runs show %lld` before you run it again.",
		          cli->error.message, watch->last_run);
	if (watch->failed)
		return false;
	if (!watch->over && !watch->left)
		warning("The stop was not confirmed. `sandboxvm runs list` shows what still runs.");
	if (interruption)
		cli->exit_code = 128 + interruption;
	else if (watch->stopped_ms && (watch->failures || !watch->over))
		cli->exit_code = 128 + SIGPIPE;
	else if (!watch->answer)
		return failure(&cli->error, REASON_FAILED,
		               "The service gave no result. See `sandboxvm runs list`.");
	return true;
}

static bool send_and_watch(struct cli *cli, unsigned flags, struct local_stream *local,
                           json_t *collected, json_t **answer)
{
	struct watch watch = {
		.cli = cli,
		.flags = flags,
		.collected = collected,
		.local = local,
		.relays = {{.stream = STREAM_OUT}, {.stream = STREAM_ERR}},
		.started_ms = clock_steady_ms(),
	};

	if (!cli_connect(cli))
		return false;
	if (!(flags & WATCH_REPLY))
		set_bool(cli->params,
		         is_streaming(&watch) || has_sink(&watch) ? "stream" : "with_output", true);
	catch_interruptions();
	watch.open_runs = json_object();
	watch.call = client_send(cli->client, cli->command->request, json_incref(cli->params));
	follow_call(&watch);
	finish_output(&watch);
	fleet_finish(&watch.fleet, watch.targets, clock_steady_ms() - watch.started_ms);
	if (watch.masked_run)
		outcome_explain_masking(watch.masked_run);
	json_decref(watch.masked_run);
	json_decref(watch.open_runs);

	bool ok = conclude(&watch);

	if (answer)
		*answer = json_incref(watch.answer);
	json_decref(watch.answer);
	return ok;
}

bool watch_local_stream(struct cli *cli, unsigned flags, struct local_stream *local,
                        json_t **answer)
{
	return send_and_watch(cli, flags, local, NULL, answer);
}

bool watch_collect(struct cli *cli, json_t *runs)
{
	return send_and_watch(cli, 0, NULL, runs, NULL);
}

bool watch_request(struct cli *cli, unsigned flags)
{
	return watch_local_stream(cli, flags, NULL, NULL);
}
