#include "ui/link.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	FIRST_RETRY_MS = 100,
	LONGEST_RETRY_MS = 1000,
	WORK_SLICE_MS = 4,
};

struct link_call {
	uint32_t id; /* 0 if it was made offline, and only waits to be failed */
	link_handler *handler;
	void *owner;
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
	if (send(attempt->report_fd, &outcome, sizeof(outcome), MSG_NOSIGNAL) < 0 && outcome.client)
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

void link_open(struct link *link, link_handler *on_event, void *owner)
{
	*link = (struct link){.attempt_fd = -1,
	                      .retry_delay_ms = FIRST_RETRY_MS,
	                      .on_event = on_event,
	                      .owner = owner};
	link_revive(link);
}

void link_revive(struct link *link)
{
	if (!link->client && link->attempt_fd < 0)
		begin_attempt(link, CLIENT_START_SERVICE);
}

uint32_t link_call(struct link *link, const char *method, json_t *params, link_handler *handler,
                   void *owner)
{
	uint32_t id = link->client ? client_send(link->client, method, params) : 0;

	if (!link->client)
		json_decref(params);
	link->calls = xreallocarray(link->calls, link->call_count + 1, sizeof(*link->calls));
	link->calls[link->call_count++] = (struct link_call){id, handler, owner};
	link->has_more = true;
	return id;
}

void link_interrupt(struct link *link, uint32_t call)
{
	if (link->client && call)
		client_abort(link->client, call, true);
}

static void remove_call(struct link *link, size_t index)
{
	link->call_count--;
	memmove(link->calls + index, link->calls + index + 1,
	        (link->call_count - index) * sizeof(*link->calls));
}

void link_forget(struct link *link, const void *owner)
{
	for (size_t i = link->call_count; i--;) {
		if (link->calls[i].owner != owner)
			continue;
		if (link->client && link->calls[i].id)
			client_abort(link->client, link->calls[i].id, false);
		remove_call(link, i);
	}
}

static void deliver(struct link *link, const struct message *message)
{
	for (size_t i = 0; i < link->call_count; i++) {
		struct link_call call = link->calls[i];

		if (call.id != message->call)
			continue;
		if (message_ends_call(message))
			remove_call(link, i);
		call.handler(call.owner, message);
		return;
	}
}

static void fail_calls(struct link *link, const char *why)
{
	struct error err;

	error_set(&err, REASON_SERVICE_UNAVAILABLE, "%s", why);

	struct message failed = {.type = MESSAGE_FAILURE, .json = error_to_json(&err)};

	/* Calls that the handlers make in turn wait for the next round. */
	for (size_t left = link->call_count; left && link->call_count; left--) {
		failed.call = link->calls[0].id;
		deliver(link, &failed);
	}
	json_decref(failed.json);
}

static void disconnect(struct link *link)
{
	if (link->client)
		client_close(link->client);
	link->client = NULL;
	fail_calls(link, "The connection to the service was lost.");
	retry_later(link);
}

void link_close(struct link *link)
{
	disconnect(link);
	if (link->attempt_fd >= 0)
		close(link->attempt_fd);
	free(link->calls);
}

int64_t link_prepare(const struct link *link, struct pollfd *wanted)
{
	*wanted = (struct pollfd){.fd = link->attempt_fd, .events = POLLIN};
	if (link->client)
		*wanted = (struct pollfd){client_fd(link->client), client_poll_events(link->client),
		                          0};
	if (link->has_more)
		return clock_steady_ms();
	return wanted->fd < 0 ? link->retry_at : 0;
}

static bool work_offline(struct link *link)
{
	struct outcome outcome;
	bool had_calls = link->call_count;

	fail_calls(link,
	           "The service is not connected, so nothing was done. Try again once it is.");
	if (link->attempt_fd < 0 && clock_steady_ms() >= link->retry_at)
		begin_attempt(link, CLIENT_NEVER_START);
	if (link->attempt_fd < 0 || recv(link->attempt_fd, &outcome, sizeof(outcome), 0) <= 0)
		return had_calls;
	close(link->attempt_fd);
	link->attempt_fd = -1;
	link->client = outcome.client;
	if (link->client)
		link_call(link, "subscribe", NULL, link->on_event, link->owner);
	else if (!link->problem.reason)
		link->problem = outcome.problem;
	return true;
}

bool link_work(struct link *link)
{
	int64_t until = clock_steady_ms() + WORK_SLICE_MS;
	struct message message;
	bool worked = false;

	link->has_more = false;
	if (!link->client)
		return work_offline(link);
	while (clock_steady_ms() < until) {
		int got = client_receive(link->client, &message, 0, &link->problem);

		if (got < 0)
			disconnect(link);
		if (got <= 0)
			return worked || got;
		link->problem.reason = REASON_NONE;
		link->retry_delay_ms = FIRST_RETRY_MS;
		deliver(link, &message);
		worked = true;
	}
	link->has_more = true;
	return worked;
}
