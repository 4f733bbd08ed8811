#include "ui/link.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	FIRST_RETRY_MS = 100,
	LONGEST_RETRY_MS = 1000,
	WORK_SLICE_MS = 4,
};

struct attempt {
	enum client_start start;
	int report_fd;
};

struct outcome {
	struct client *client;
	struct error problem;
};

/* Connecting can take seconds when it starts a service, so it has a thread of its own. */
static void *attempt_connection(void *argument)
{
	struct attempt *attempt = argument;
	struct outcome outcome = {0};

	outcome.client = client_connect(attempt->start, &outcome.problem);
	if (send(attempt->report_fd, &outcome, sizeof(outcome), MSG_NOSIGNAL) < 0)
		client_close(outcome.client);
	close(attempt->report_fd);
	free(attempt);
	return NULL;
}

static void retry_later(struct link *link)
{
	link->retry_at = clock_steady_ms() + link->retry_delay_ms;
	if (link->retry_delay_ms < LONGEST_RETRY_MS)
		link->retry_delay_ms *= 2;
}

static void begin_attempt(struct link *link, enum client_start start)
{
	pthread_t thread;
	int ends[2];

	retry_later(link);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
		return;

	struct attempt *attempt = xmalloc(sizeof(*attempt));

	*attempt = (struct attempt){start, ends[1]};
	if (pthread_create(&thread, NULL, attempt_connection, attempt) != 0) {
		close(ends[0]);
		close(ends[1]);
		free(attempt);
		return;
	}
	pthread_detach(thread);
	link->attempt_fd = ends[0];
}

void link_open(struct link *link, call_handler *on_event, void *owner)
{
	*link = (struct link){.attempt_fd = -1,
	                      .retry_delay_ms = FIRST_RETRY_MS,
	                      .on_event = on_event,
	                      .owner = owner};
	link_revive(link);
}

void link_revive(struct link *link)
{
	if (!link->calls.client && link->attempt_fd < 0)
		begin_attempt(link, CLIENT_START_SERVICE);
}

static void fail_calls(struct link *link, const char *why)
{
	struct error err;

	error_set(&err, REASON_SERVICE_UNAVAILABLE, "%s", why);
	calls_fail(&link->calls, &err);
}

static void disconnect(struct link *link)
{
	client_close(link->calls.client);
	fail_calls(link, "The connection to the service was lost.");
	retry_later(link);
}

void link_close(struct link *link)
{
	disconnect(link);
	if (link->attempt_fd >= 0)
		close(link->attempt_fd);
	calls_free(&link->calls);
}

int64_t link_prepare(const struct link *link, struct pollfd *wanted)
{
	*wanted = (struct pollfd){.fd = link->attempt_fd, .events = POLLIN};
	if (link->calls.client)
		*wanted = client_pollfd(link->calls.client);
	/* Calls that were made offline are waiting to be failed. */
	if (link->has_more || (!link->calls.client && link->calls.len))
		return clock_steady_ms();
	return wanted->fd < 0 ? link->retry_at : 0;
}

static bool work_offline(struct link *link)
{
	struct outcome outcome;
	bool had_calls = link->calls.len;

	fail_calls(link,
	           "The service is not connected, so nothing was done. Try again once it is.");
	if (link->attempt_fd < 0 && clock_steady_ms() >= link->retry_at)
		begin_attempt(link, CLIENT_NEVER_START);
	if (link->attempt_fd < 0 || recv(link->attempt_fd, &outcome, sizeof(outcome), 0) <= 0)
		return had_calls;
	close(link->attempt_fd);
	link->attempt_fd = -1;
	if (outcome.client) {
		calls_attach(&link->calls, outcome.client);
		calls_start(&link->calls, "subscribe", NULL, link->on_event, link->owner);
	} else if (!link->problem.reason) {
		link->problem = outcome.problem;
	}
	return true;
}

bool link_work(struct link *link)
{
	int64_t until = clock_steady_ms() + WORK_SLICE_MS;
	struct message message;
	bool worked = false;

	link->has_more = false;
	if (!link->calls.client)
		return work_offline(link);
	while (clock_steady_ms() < until) {
		int got = client_receive(link->calls.client, &message, 0, &link->problem);

		if (got < 0)
			disconnect(link);
		if (got <= 0)
			return worked || got;
		link->problem.reason = REASON_NONE;
		link->retry_delay_ms = FIRST_RETRY_MS;
		calls_deliver(&link->calls, &message);
		worked = true;
	}
	link->has_more = true;
	return worked;
}
