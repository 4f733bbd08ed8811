#include "core/ssh/tunnel.h"

#include <limits.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/bounds.h"
#include "base/clock.h"

enum {
	/* For the helper to count what the client sent last. */
	LAST_REPORT_MS = 1000
};

struct relay {
	struct helper *helper;
	const struct ssh_job *job;
	const struct permit_terms *terms;
	struct ssh_result *result;
	struct tunnel_report report;
	/* Sending never waits, or this and the helper could both be stuck in a long send. */
	struct buf outbox;
	size_t sent;
	bool input_ended;
	int64_t opened_ms, opened_wall_ms; /* 0 before the first report */
	int64_t limit_ms;
};

static const struct vm *vm_of(const struct relay *relay)
{
	return relay->terms->route[relay->terms->route_len - 1];
}

static bool lose_helper(struct relay *relay, enum wait_result how)
{
	struct error cause;

	helper_failed(relay->helper, how, &cause);
	return failure(&relay->result->error, REASON_CONNECTION_LOST,
	               "The tunnel through %s was lost. %s Ask for another.", vm_of(relay)->name,
	               cause.message);
}

static bool check_state(const struct relay *relay)
{
	struct error *err = &relay->result->error;

	switch (relay->report.state) {
	case TUNNEL_IS_LOST:
		return failure(err, REASON_CONNECTION_LOST,
		               "The SSH connection to %s was lost, and the tunnel with it. Ask for "
		               "another.",
		               vm_of(relay)->name);
	case TUNNEL_HAS_NO_SESSION:
		return dial_failure(
			err, vm_of(relay),
			"the server refuses to open a session. Check MaxSessions in its "
			"sshd_config.");
	case TUNNEL_IS_GARBLED:
		return failure(err, REASON_INVALID,
		               "The tunnel was closed, because its client broke the protocol.");
	default:
		return true;
	}
}

static bool take_report(struct relay *relay, const struct message *message)
{
	const struct ssh_job *job = relay->job;
	struct wire data = wire_of(message->data, message->len);

	if (message->type != SSH_CARRIED || !tunnel_report_read(&data, &relay->report))
		return lose_helper(relay, WAIT_READY);
	if (!relay->opened_ms && relay->report.state == TUNNEL_IS_UP) {
		relay->opened_ms = clock_steady_ms();
		relay->opened_wall_ms = clock_wall_ms();
		relay->limit_ms = relay->opened_ms + (int64_t)relay->terms->timeout_seconds * 1000;
	}
	job->output(job->context, OUTPUT_LIVE, STREAM_OUT, (const char *)data.data, data.len,
	            relay->limit_ms);
	return check_state(relay);
}

/* Returns whether anything is still to be sent. */
static bool send_input(struct relay *relay)
{
	struct buf *outbox = &relay->outbox;

	while (relay->sent < outbox->len) {
		ssize_t sent = send(relay->helper->socket.fd, outbox->data + relay->sent,
		                    outbox->len - relay->sent, MSG_DONTWAIT | MSG_NOSIGNAL);

		/* If the helper is gone, reading finds that out. */
		if (sent < 0)
			return true;
		relay->sent += (size_t)sent;
	}
	buf_truncate(outbox, 0);
	relay->sent = 0;
	return false;
}

static void take_input(struct relay *relay)
{
	struct ssh_input input;

	do {
		struct buf data = SECRET_BUF;

		input = feed_take(relay->job->feed, &data);
		relay->input_ended |= input.news == NEWS_END;
		if (data.len)
			message_encode(&relay->outbox,
			               &(struct message){SSH_INPUT, NULL, data.data, data.len});
		buf_free(&data);
	} while (input.news == NEWS_SIZE);
}

/* The steady clock stands still while a laptop sleeps. */
static int64_t ms_left(const struct relay *relay)
{
	int64_t left = relay->limit_ms - clock_steady_ms();
	int64_t by_wall = relay->opened_wall_ms + (int64_t)relay->terms->timeout_seconds * 1000 -
	                  clock_wall_ms();

	return relay->opened_ms && by_wall < left ? by_wall : left;
}

/* Passes input on until the helper has something to say, or may_wait is false. */
static void exchange(struct relay *relay, bool may_wait)
{
	bool had_input = false;

	if (!send_input(relay)) {
		take_input(relay);
		had_input = relay->outbox.len > 0;
	}

	bool is_blocked = send_input(relay);
	int64_t left = ms_left(relay);
	struct pollfd fds[] = {
		{relay->job->cancel_fd, POLLIN, 0},
		{is_blocked ? -1 : feed_news_fd(relay->job->feed), POLLIN, 0},
		{relay->helper->socket.fd, is_blocked ? POLLIN | POLLOUT : POLLIN, 0},
	};

	/* After data, the feed may hold its end too, and would not say so again. */
	if (!may_wait || relay->input_ended || left <= 0 || (had_input && !is_blocked))
		return;
	poll(fds, ARRAY_LEN(fds), left < INT_MAX ? (int)left : INT_MAX);
}

/* The helper reads all that was sent before it meets the end, so its last totals are complete. */
static void hear_last_reports(struct relay *relay)
{
	struct deadline deadline = {clock_steady_ms() + LAST_REPORT_MS, relay->job->cancel_fd};
	struct message message;

	shutdown(relay->helper->socket.fd, SHUT_WR);
	while (message_receive(&relay->helper->socket, &message, deadline) == WAIT_READY) {
		struct wire data = wire_of(message.data, message.len);

		if (message.type != SSH_CARRIED || !tunnel_report_read(&data, &relay->report))
			return;
	}
}

static enum ssh_outcome relay_until_over(struct relay *relay)
{
	for (;;) {
		struct message message;

		if (deadline_cancelled((struct deadline){.cancel_fd = relay->job->cancel_fd}))
			return SSH_CANCELLED;
		if (relay->input_ended) {
			hear_last_reports(relay);
			return SSH_EXITED;
		}
		if (ms_left(relay) <= 0 && relay->opened_ms)
			return SSH_TIMED_OUT;
		if (ms_left(relay) <= 0) {
			lose_helper(relay, WAIT_TIMED_OUT);
			return SSH_FAILED;
		}

		enum wait_result heard = message_receive(&relay->helper->socket, &message, NO_WAIT);

		if (heard == WAIT_LOST) {
			lose_helper(relay, heard);
			return SSH_FAILED;
		}
		if (heard == WAIT_READY && !take_report(relay, &message))
			return SSH_FAILED;
		exchange(relay, heard != WAIT_READY);
	}
}

void ssh_tunnel_run(struct ssh_connection *connection, const struct ssh_job *job,
                    struct ssh_result *result)
{
	const struct permit_terms *terms = permit_terms(job->permit);
	struct relay relay = {
		.helper = &connection->helper,
		.job = job,
		.terms = terms,
		.result = result,
		.limit_ms = clock_steady_ms() + CONNECT_TIMEOUT_SECONDS * 1000 + HELPER_GRACE_MS,
	};
	json_t *fields =
		json_pack("{ss si}", "host", terms->tunnel.host, "port", terms->tunnel.port);

	message_encode(&relay.outbox, &(struct message){.type = SSH_TUNNEL, .fields = fields});
	json_decref(fields);
	relay.helper->socket.in.secret = false;
	result->outcome = relay_until_over(&relay);
	result->tunnel = relay.report.totals;
	if (relay.opened_ms)
		result->duration_ms = clock_steady_ms() - relay.opened_ms;
	buf_free(&relay.outbox);
}
