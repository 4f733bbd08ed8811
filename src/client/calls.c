#include "client/calls.h"

#include <stdlib.h>
#include <string.h>

struct open_call {
	uint32_t id; /* 0 until it is sent */
	char *method;
	json_t *params; /* until it is sent */
	bool failing;
	call_handler *handler;
	void *owner;
};

static void send_call(struct calls *calls, struct open_call *call)
{
	call->id = client_send(calls->client, call->method, call->params);
	call->params = NULL;
}

uint32_t calls_start(struct calls *calls, const char *method, json_t *params, call_handler *handler,
                     void *owner)
{
	struct open_call call = {
		.method = xstrdup(method), .params = params, .handler = handler, .owner = owner};

	if (calls->client)
		send_call(calls, &call);
	calls->open = xreallocarray(calls->open, calls->len + 1, sizeof(call));
	calls->open[calls->len++] = call;
	return call.id;
}

static void abort_calls(struct calls *calls, const void *owner, bool interrupt)
{
	for (size_t i = 0; calls->client && i < calls->len; i++)
		if (calls->open[i].owner == owner)
			client_abort(calls->client, calls->open[i].id, interrupt);
}

void calls_interrupt(struct calls *calls, const void *owner)
{
	abort_calls(calls, owner, true);
}

static void remove_call(struct calls *calls, size_t index)
{
	struct open_call *call = &calls->open[index];

	free(call->method);
	json_decref(call->params);
	calls->len--;
	memmove(call, call + 1, (calls->len - index) * sizeof(*call));
}

void calls_forget(struct calls *calls, const void *owner)
{
	abort_calls(calls, owner, false);
	for (size_t i = calls->len; i--;)
		if (calls->open[i].owner == owner)
			remove_call(calls, i);
}

void calls_attach(struct calls *calls, struct client *client)
{
	calls->client = client;
	for (size_t i = 0; i < calls->len; i++)
		send_call(calls, &calls->open[i]);
}

static void deliver(struct calls *calls, size_t index, const struct message *message)
{
	call_handler *handler = calls->open[index].handler;
	void *owner = calls->open[index].owner;

	if (message_ends_call(message))
		remove_call(calls, index);
	handler(owner, message);
}

void calls_deliver(struct calls *calls, const struct message *message)
{
	for (size_t i = 0; i < calls->len; i++) {
		if (calls->open[i].id == message->call) {
			deliver(calls, i, message);
			return;
		}
	}
}

void calls_fail(struct calls *calls, const struct error *why)
{
	struct message failed = {.type = MESSAGE_FAILURE, .json = error_to_json(why)};

	calls->client = NULL;
	for (size_t i = 0; i < calls->len; i++)
		calls->open[i].failing = true;
	/* A handler may start and forget other calls, so the list is read anew after each. */
	while (calls->len && calls->open[0].failing)
		deliver(calls, 0, &failed);
	json_decref(failed.json);
}

void calls_free(struct calls *calls)
{
	while (calls->len)
		remove_call(calls, calls->len - 1);
	free(calls->open);
	*calls = (struct calls){0};
}
