#include "mcp/uplink.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/clock.h"

enum {
	RECONNECT_MS = 1000,
	/* So that a flood of output can't keep a cancellation from being read. */
	MESSAGES_PER_TURN = 32,
};

struct exchange {
	TAILQ_ENTRY(exchange) entry;
	const char *method;
	json_t *params; /* until it is sent */
	uint32_t call;  /* 0 until then */
	bool doomed;
	exchange_handler *handler;
	void *context;
};

struct uplink {
	json_t *chat;
	void (*on_status)(void *context, json_t *status);
	void *context;
	struct client *client;
	/* Until chat.open succeeds, the connection has the account's own rights: send nothing. */
	uint32_t opening_call, status_call;
	int64_t reconnect_at;
	bool backlog;
	TAILQ_HEAD(, exchange) exchanges;
};

struct uplink *uplink_new(const json_t *chat, void (*on_status)(void *context, json_t *status),
                          void *context)
{
	struct uplink *uplink = xcalloc(1, sizeof(*uplink));

	uplink->chat = chat ? json_deep_copy(chat) : json_object();
	uplink->on_status = on_status;
	uplink->context = context;
	TAILQ_INIT(&uplink->exchanges);
	return uplink;
}

void uplink_free(struct uplink *uplink)
{
	if (!uplink)
		return;
	client_close(uplink->client);
	json_decref(uplink->chat);
	free(uplink);
}

static void send_exchange(struct uplink *uplink, struct exchange *exchange)
{
	exchange->call = client_send(uplink->client, exchange->method, exchange->params);
	exchange->params = NULL;
}

struct exchange *uplink_call(struct uplink *uplink, const char *method, json_t *params,
                             exchange_handler *handler, void *context)
{
	struct exchange *exchange = xmalloc(sizeof(*exchange));

	*exchange = (struct exchange){
		.method = method, .params = params, .handler = handler, .context = context};
	TAILQ_INSERT_TAIL(&uplink->exchanges, exchange, entry);
	if (uplink->client && !uplink->opening_call)
		send_exchange(uplink, exchange);
	return exchange;
}

static void remove_exchange(struct uplink *uplink, struct exchange *exchange)
{
	TAILQ_REMOVE(&uplink->exchanges, exchange, entry);
	json_decref(exchange->params);
	free(exchange);
}

void uplink_interrupt(struct uplink *uplink, struct exchange *exchange)
{
	if (exchange->call && uplink->client)
		client_abort(uplink->client, exchange->call, true);
}

void uplink_forget(struct uplink *uplink, struct exchange *exchange)
{
	if (!exchange)
		return;
	if (exchange->call && uplink->client)
		client_abort(uplink->client, exchange->call, false);
	remove_exchange(uplink, exchange);
}

static void deliver(struct uplink *uplink, struct exchange *exchange, const struct message *message)
{
	exchange_handler *handler = exchange->handler;
	void *context = exchange->context;

	if (message_ends_call(message))
		remove_exchange(uplink, exchange);
	handler(context, message);
}

/* A handler may start and forget other exchanges, so the list is read anew after each. */
static void disconnect(struct uplink *uplink, const struct error *why)
{
	struct message message = {.type = MESSAGE_FAILURE, .json = error_to_json(why)};
	struct exchange *exchange;

	client_close(uplink->client);
	uplink->client = NULL;
	uplink->opening_call = uplink->status_call = 0;
	uplink->reconnect_at = clock_steady_ms() + RECONNECT_MS;
	TAILQ_FOREACH (exchange, &uplink->exchanges, entry)
		exchange->doomed = true;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it can't follow TAILQ_REMOVE to the head. */
	while ((exchange = TAILQ_FIRST(&uplink->exchanges)) && exchange->doomed)
		deliver(uplink, exchange, &message);
	json_decref(message.json);
}

/* Only a launch or a call starts a personal service, so that `sandboxvm stop` is not undone. */
static void connect_as_chat(struct uplink *uplink)
{
	bool needed = !uplink->reconnect_at || !TAILQ_EMPTY(&uplink->exchanges);
	struct error err;

	uplink->client = client_connect(needed ? CLIENT_START_SERVICE : CLIENT_NEVER_START, &err);
	if (uplink->client)
		uplink->opening_call =
			client_send(uplink->client, "chat.open", json_copy(uplink->chat));
	else
		disconnect(uplink, &err);
}

static void on_opened(struct uplink *uplink, json_t *status)
{
	struct exchange *exchange;

	set_text(uplink->chat, "chat", field_text(status, "chat"));
	uplink->opening_call = 0;
	uplink->status_call =
		client_send(uplink->client, "subscribe", json_pack("{sb}", "only_status", true));
	TAILQ_FOREACH (exchange, &uplink->exchanges, entry)
		send_exchange(uplink, exchange);
	uplink->on_status(uplink->context, status);
}

/* Fails if the connection is of no more use. */
static bool route(struct uplink *uplink, const struct message *message, struct error *err)
{
	struct exchange *exchange;

	if (message->call == uplink->opening_call && message->type == MESSAGE_FAILURE) {
		error_from_json(err, message->json);
		return false;
	}
	if (message->call == uplink->opening_call)
		on_opened(uplink, message->json);
	else if (message->call == uplink->status_call && field_is(message->json, "event", "status"))
		uplink->on_status(uplink->context, json_object_get(message->json, "status"));
	TAILQ_FOREACH (exchange, &uplink->exchanges, entry)
		if (exchange->call == message->call) {
			deliver(uplink, exchange, message);
			break;
		}
	return true;
}

bool uplink_is_opening(const struct uplink *uplink)
{
	return uplink->opening_call != 0;
}

struct pollfd uplink_pollfd(const struct uplink *uplink)
{
	if (!uplink->client)
		return (struct pollfd){.fd = -1};
	return (struct pollfd){client_fd(uplink->client), client_poll_events(uplink->client), 0};
}

int64_t uplink_due(const struct uplink *uplink)
{
	if (uplink->client)
		return uplink->backlog ? 0 : NEVER;
	return TAILQ_EMPTY(&uplink->exchanges) ? uplink->reconnect_at : 0;
}

bool uplink_serve(struct uplink *uplink, struct error *err)
{
	struct message message;

	if (!uplink->client && clock_steady_ms() >= uplink_due(uplink))
		connect_as_chat(uplink);
	uplink->backlog = true;
	for (int i = 0; uplink->client && uplink->backlog && i < MESSAGES_PER_TURN; i++) {
		int got = client_receive(uplink->client, &message, 0, err);

		uplink->backlog = got > 0;
		if (got < 0 || (got && !route(uplink, &message, err))) {
			disconnect(uplink, err);
			return got < 0 || err->reason != REASON_INVALID;
		}
	}
	return true;
}
