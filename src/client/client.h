/* The one way for a front end to reach the service. doc/dev/protocol.md lists the requests. */
#pragma once

#include <poll.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/json.h"
#include "base/stream.h"

struct client;

enum client_start {
	CLIENT_START_SERVICE, /* start a personal service if none is running */
	CLIENT_NEVER_START,
};

/* Fails with service_unavailable, and with the service's own words if it could not start. */
struct client *client_connect(enum client_start start, struct error *err);
void client_close(struct client *client);
/* The path of sandboxvmd, which the caller frees. */
char *client_service_program(struct error *err);
/* Replaces this process with the service, in the foreground. Returns only on failure. */
void client_exec_service(bool shared, bool json, struct error *err);
/* As the kernel gives it, so also for a service of another version; 0 if it is out of sight. */
pid_t client_service_pid(const struct client *client);
/* Sends `stop` and waits until the process has ended. Works across protocol versions. */
bool client_stop_service(struct client *client, struct error *err);

/* Starts a call without waiting, and returns its id. Takes over params, which may be NULL. */
uint32_t client_send(struct client *client, const char *method, json_t *params);
/*
 * Without interrupt, stops listening and lets runs go on. With it, cancels the call's runs and
 * withdraws its request, and their results still come. Either way the call still ends.
 */
void client_abort(struct client *client, uint32_t call, bool interrupt);
/* For a call that has sent `input` events, and no more than they allow. No data ends the input. */
void client_input(struct client *client, uint32_t call, const char *data, size_t len);
void client_resize(struct client *client, uint32_t call, uint16_t rows, uint16_t columns);

enum message_type {
	MESSAGE_ITEM,
	MESSAGE_OUTPUT,
	MESSAGE_REPLY,   /* ends the call */
	MESSAGE_FAILURE, /* ends the call; json has reason and message */
};

/* Borrowed until the next client_receive; json_incref what you keep. */
struct message {
	enum message_type type;
	uint32_t call;
	json_t *json;
	int64_t run_id;
	enum stream stream;
	const char *data;
	size_t len;
};

static inline bool message_ends_call(const struct message *message)
{
	return message->type == MESSAGE_REPLY || message->type == MESSAGE_FAILURE;
}

/*
 * Sends what is queued and waits up to timeout_ms (-1: no limit) for a message. Returns 1 with
 * one, 0 after the time or a signal, and -1 once the connection is lost. In a poll loop, call it
 * with 0 until it returns 0 before polling again, since messages may be buffered.
 */
int client_receive(struct client *client, struct message *message, int timeout_ms,
                   struct error *err);
/* The descriptor that came with the last message, which the caller closes; or -1. */
int client_take_fd(struct client *client);
/* What to wait for. It has POLLOUT while something is still to be sent. Accepts NULL. */
struct pollfd client_pollfd(const struct client *client);

/*
 * One whole call, when no other is open. each, if not NULL, gets the items. Returns the reply,
 * which the caller releases, or NULL.
 */
json_t *client_call(struct client *client, const char *method, json_t *params,
                    void (*each)(void *context, json_t *item), void *context, struct error *err);
