#include "helpers/ssh/run.h"

#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "helpers/common/start.h"
#include "helpers/ssh/capture.h"
#include "helpers/ssh/guard_words.h"
#include "helpers/ssh/pump.h"
#include "helpers/ssh/sudo_hint.h"
#include "helpers/ssh/terminal.h"

enum {
	/* A job this quick is better off without a spare starting beside it. */
	SPARES_AFTER_MS = 3,
	TAIL_BYTES = 1024,
	/* After a job that moved more, the memory is given back. */
	SMALL_JOB_BYTES = 64 * 1024,
};

struct run {
	struct runner *runner;
	struct connection *connection;
	struct ssh_terms terms;
	struct output_plan plan;
	struct capture capture;
	bool had_password;
	bool cancelled;
	bool input_waits;
	struct buf tail; /* of the output, for sudo's complaints */
	struct ssh_result result;
};

static void pass_output(void *context, enum stream stream, const char *data, size_t len)
{
	struct run *run = context;

	if (run->terms.escalates) {
		size_t kept = len < TAIL_BYTES ? len : TAIL_BYTES;

		buf_add(&run->tail, data + len - kept, kept);
		if (run->tail.len > 2 * TAIL_BYTES)
			buf_drop_front(&run->tail, run->tail.len - 2 * TAIL_BYTES);
	}
	capture_take(&run->capture, stream, data, len);
}

static void take_notice(struct run *run, const struct message *message)
{
	run->cancelled |= message->type == SSH_CANCEL;
	run->input_waits |= message->type == SSH_INPUT_WAITS;
}

/* Without a service the connection goes too, and the VM then stops the job. */
static void hear_service(struct run *run)
{
	struct message message;
	enum wait_result heard;

	while ((heard = message_receive(run->runner->service, &message, NO_WAIT)) == WAIT_READY)
		take_notice(run, &message);
	if (heard == WAIT_LOST)
		_exit(EXIT_DONE);
}

static void fetch_input(struct run *run)
{
	struct message_socket *service = run->runner->service;
	struct message message;

	helper_send(service, &(struct message){.type = SSH_TAKE_INPUT});
	do {
		helper_receive(service, &message);
		take_notice(run, &message);
	} while (message.type != SSH_INPUT);

	struct ssh_input input = ssh_input_read(message.fields);

	run->input_waits = input.news != NEWS_NOTHING;
	if (input.news == NEWS_SIZE)
		capture_resize(&run->capture, input.rows, input.columns);
	if (input.news == NEWS_DATA &&
	    !capture_admit_keys(&run->capture, message.data, message.len))
		return;
	pump_send(run->connection->claimed, &input, message.data, message.len);
}

/* Like link_wait, but a stream's input and the service's messages count too. */
static enum wait_result await_work(struct run *run, struct deadline deadline)
{
	struct channel *channel = run->connection->claimed;
	struct link *link = channel->link;

	if (link->lost || clock_steady_ms() >= deadline.at_ms)
		return link_wait(link, deadline);
	if (run->terms.streamed && pump_is_ready(channel)) {
		if (run->input_waits) {
			fetch_input(run);
			return WAIT_READY;
		}
		if (pump_free_held_output(channel))
			return WAIT_READY;
	}
	if (link_progressed(link))
		return link_wait(link, deadline);

	int64_t left = clock_earlier(deadline.at_ms, run->capture.flush_at_ms) - clock_steady_ms();
	struct pollfd fds[] = {{link->line->fd, POLLIN, 0}, {run->runner->service->fd, POLLIN, 0}};

	/* The next call reports the deadline. */
	if (left > 0)
		poll(fds, ARRAY_LEN(fds), left < INT_MAX ? (int)left : INT_MAX);
	return WAIT_READY;
}

/*
 * Moves data until the job's channel ends or, before the job, its shell has answered. Those give
 * WAIT_READY.
 */
static enum wait_result follow(struct run *run, struct deadline deadline)
{
	struct channel *channel = run->connection->claimed;
	enum wait_result waited = WAIT_READY;

	while (waited == WAIT_READY) {
		connection_advance(run->connection);
		if (channel->state == CHANNEL_ENDED)
			break;
		if (channel->state == CHANNEL_WAITING && !channel->awaits_answer)
			break;
		capture_flush(&run->capture);
		hear_service(run);
		if (run->cancelled && !channel->stop_wanted)
			return WAIT_CANCELLED;
		waited = await_work(run, deadline);
	}
	return waited;
}

/* One will do while shells are used again, and for a connection that may never be. */
static size_t spares_to_keep(const struct run *run)
{
	if (!run->runner->vm->spare_shells)
		return 0;
	return run->runner->was_warm && !run->connection->claimed->forked ? MAX_SPARES : 1;
}

static enum wait_result follow_to_deadline(struct run *run, struct deadline deadline)
{
	enum wait_result waited = follow(run, deadline_within(deadline, SPARES_AFTER_MS));

	if (waited != WAIT_TIMED_OUT)
		return waited;
	if (run->runner->was_warm && !run->connection->claimed->forked)
		run->connection->spares_wanted = spares_to_keep(run);
	return follow(run, deadline);
}

static void stop(struct run *run)
{
	struct channel *channel = run->connection->claimed;
	struct deadline grace = {clock_steady_ms() + STOP_ANSWER_MS, run->runner->hangup_fd};

	link_begin(run->connection->link, grace);
	channel_stop_job(channel);
	if (follow(run, grace) != WAIT_TIMED_OUT || !channel->stop_begun)
		return;
	helper_send(run->runner->service, &(struct message){.type = SSH_STOPPING});
	grace.at_ms += STOP_FINISH_MS;
	link_begin(run->connection->link, grace);
	follow(run, grace);
}

static void explain_unstarted(struct run *run)
{
	if (run->terms.dialect == DIALECT_BASH)
		error_set(
			&run->result.error, REASON_FAILED,
			"The command didn't start on %s: bash is missing there, or was killed. Run "
			"`sandboxvm vm test %s` to learn its shell again.",
			run->runner->vm->name, run->runner->vm->name);
	else
		error_set(&run->result.error, REASON_FAILED,
		          "The command didn't start on %s: its shell ended first. Try again.",
		          run->runner->vm->name);
}

/* The wrapper stopped the job, or tried to, because of this line from a guard. */
static void take_guard_line(struct run *run, const char *line, bool stopped)
{
	struct ssh_result *result = &run->result;

	result->may_be_running = !stopped;
	result->outcome = guard_read_line(line, &result->guard);
	/* The job's own limits may be the cause, so only the guard's test speaks for the VM. */
	result->guard.is_passing = result->outcome == SSH_GUARD_UNABLE;
	if (result->outcome == SSH_FAILED)
		error_set(
			&result->error, REASON_FAILED,
			"The command was stopped on %s by a report that no guard would make. Keep "
			"it from writing to descriptor 9.",
			run->runner->vm->name);
}

/* Only the wrapper's report proves anything. ending is why we stopped waiting for it. */
static void conclude(struct run *run, const char *report, enum wait_result ending)
{
	struct ssh_result *result = &run->result;
	struct strlist words = {0};
	const char *said = report ? report : "";
	int64_t code;

	strlist_split(&words, said, " ");

	const char *verb = words.len ? words.items[0] : "";
	bool unstarted = text_equal(verb, "status");
	bool left = text_equal(verb, "left");
	bool swept = run->terms.guarded && text_equal(verb, "swept");
	bool exited = left || swept || text_equal(verb, "exit") || text_equal(verb, "ready");
	bool was_stopped = ending == WAIT_TIMED_OUT || ending == WAIT_CANCELLED;

	/* A job can read its own output, where "stopping" shows it the mark. */
	if (run->terms.guarded && was_stopped) {
		result->outcome = ending == WAIT_TIMED_OUT ? SSH_TIMED_OUT : SSH_CANCELLED;
		result->may_be_running = !report || left || text_equal(verb, "unstopped");
	} else if (run->terms.guarded && words.len > 1 && text_equal(words.items[1], "guard")) {
		take_guard_line(run, strchr(said, ' '), text_equal(verb, "stopped"));
	} else if (exited && words.len > 1 && text_to_int(words.items[1], 0, 255, &code)) {
		result->outcome = SSH_EXITED;
		result->left_background = left;
		result->ended_background = swept;
		result->exit_code = (int)code;
		if (words.len > 2)
			snprintf(result->signal, sizeof(result->signal), "%s", words.items[2]);
		if (code)
			sudo_hint(result->hint, sizeof(result->hint), &run->tail, run->runner->vm,
			          run->had_password);
	} else if (was_stopped) {
		result->outcome = ending == WAIT_TIMED_OUT ? SSH_TIMED_OUT : SSH_CANCELLED;
		result->may_be_running =
			!unstarted && !text_equal(verb, "stopped") && !text_equal(verb, "missing");
	} else if (text_equal(verb, "missing") && run->terms.tools.len) {
		result->outcome = SSH_TOOLS_MISSING;
		for (size_t i = 0; i < run->terms.tools.len; i++)
			if (strlist_has(&words, run->terms.tools.items[i]))
				strlist_add_once(&result->missing_tools, run->terms.tools.items[i]);
	} else if (unstarted) {
		explain_unstarted(run);
	} else {
		result->may_be_running = !text_equal(verb, "stopped");
		error_set(
			&result->error, REASON_CONNECTION_LOST,
			"The connection to %s was lost before the command reported its end. It was "
			"not sent again: check on the VM what it did before you repeat it.",
			run->runner->vm->name);
	}
	strlist_free(&words);
}

/* After WAIT_READY, the shell holds the guard, or has ended, or the result says why it doesn't. */
static enum wait_result deliver_guard(struct run *run, struct deadline deadline)
{
	struct delivery *delivery = &run->connection->delivery;
	struct channel *channel = run->connection->claimed;

	if (run->terms.proves_guard) {
		delivery->is_proven = false;
		channel->delivery = DELIVERY_NONE;
	}
	while (channel->delivery != DELIVERY_DONE) {
		delivery_begin(delivery, channel);

		enum wait_result waited = follow(run, deadline);

		if (waited != WAIT_READY || channel->state != CHANNEL_WAITING)
			return waited;
		if (!delivery_take_answer(delivery, channel, &run->result.guard))
			return WAIT_READY;
	}
	run->result.guard_proven = run->terms.proves_guard;
	delivery->to_spares |= run->terms.guarded;
	return WAIT_READY;
}

/* Whether the job can be sent. If not, the result says why. */
static bool get_ready(struct run *run, struct deadline deadline)
{
	struct channel *channel = run->connection->claimed;
	struct guard_report as_spare;

	delivery_take_answer(&run->connection->delivery, channel, &as_spare);
	channel_suit(channel, &run->terms);
	if (!run->terms.guarded && !run->terms.proves_guard)
		return true;

	enum wait_result waited = deliver_guard(run, deadline);

	if (waited == WAIT_TIMED_OUT)
		run->result.outcome = SSH_TIMED_OUT;
	else if (waited == WAIT_CANCELLED)
		run->result.outcome = SSH_CANCELLED;
	else if (waited == WAIT_LOST)
		error_set(&run->result.error, REASON_CONNECTION_LOST,
		          "The connection to %s was lost before the command was sent. Try again.",
		          run->runner->vm->name);
	else if (channel->state != CHANNEL_WAITING)
		explain_unstarted(run);
	else if (run->terms.guarded && channel->delivery != DELIVERY_DONE)
		run->result.outcome = SSH_GUARD_UNABLE;
	else
		return true;
	return false;
}

/* Returns whether the wrapper proved how the job ended. */
static bool send_and_follow(struct run *run, struct deadline deadline)
{
	struct channel *channel = run->connection->claimed;

	run->had_password = run->terms.sudo_password.len > 0;
	channel_send_job(channel, &run->terms, run->runner->vm->spare_shells,
	                 (struct channel_output){pass_output, run});
	buf_free(&run->terms.sudo_password);

	enum wait_result ending = follow_to_deadline(run, deadline);

	if (ending == WAIT_TIMED_OUT || ending == WAIT_CANCELLED)
		stop(run);

	/* A report on one stream alone leaves the other's output in doubt. */
	bool whole = channel->streams[STREAM_OUT].ended && channel->streams[STREAM_ERR].ended;

	conclude(run, whole ? channel->report : NULL, ending);
	return whole && !run->result.may_be_running;
}

static void run_on_terminal(struct run *run)
{
	struct channel *keeper = run->connection->claimed;
	struct deadline opening = {clock_steady_ms() + TERMINAL_OPEN_MS, run->runner->hangup_fd};
	struct terminal terminal = {
		.runner = run->runner,
		.terms = &run->terms,
		.capture = &run->capture,
		.client_fd = message_take_fd(run->runner->service),
	};

	link_begin(run->connection->link, opening);
	if (get_ready(run, opening)) {
		terminal_serve(&terminal, opening);
		if (terminal.is_sent)
			stop(run);
		terminal_conclude(&terminal, text_equal(keeper->report, "stopped"), &run->result);
	}
	terminal_clear(&terminal);
}

/* Returns whether the connection is still good. */
static bool execute(struct run *run)
{
	struct deadline deadline = {clock_steady_ms() + (int64_t)run->terms.timeout_seconds * 1000,
	                            run->runner->hangup_fd};
	bool is_settled;

	if (run->terms.pty_type) {
		run_on_terminal(run);
		return false;
	}
	link_begin(run->connection->link, deadline);
	if (get_ready(run, deadline))
		is_settled = send_and_follow(run, deadline);
	else
		is_settled = run->result.outcome == SSH_GUARD_UNABLE;
	run->connection->spares_wanted = spares_to_keep(run);
	connection_release(run->connection);
	return is_settled && !run->connection->link->lost;
}

bool run_job(struct runner *runner, const struct message *job)
{
	struct run run = {
		.runner = runner,
		.connection = runner->connection,
		.input_waits = true,
		.result.outcome = SSH_FAILED,
	};
	uint64_t received_before = run.connection->link->line->received;

	if (!ssh_job_read(job, &run.terms, &run.plan))
		_exit(EXIT_FAILED);
	message_forget(runner->service);
	if (run.plan.site_masks) {
		mask_rules_release(runner->site_masks);
		runner->site_masks = mask_rules_from_spec(run.plan.site_masks, NULL);
	}
	capture_start(&run.capture, runner->service, &run.plan, runner->site_masks);
	if (run.terms.terminal.on)
		capture_start_terminal(&run.capture, &run.terms.terminal);

	bool reusable = execute(&run);
	uint64_t moved =
		run.connection->link->line->received - received_before + run.terms.input.len;
	bool was_large = run.terms.streamed || moved > SMALL_JOB_BYTES;

	capture_end(&run.capture, &run.result, reusable);
	message_forget(runner->service);
	ssh_job_clear(&run.terms, &run.plan);
	strlist_free(&run.result.missing_tools);
	buf_free(&run.tail);
	if (was_large || !runner->was_warm)
		malloc_trim(0);
	return reusable;
}
