#include "mcp/service_conn.h"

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

struct service_conn {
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

struct service_conn *service_conn_new(const json_t *chat, void (*on_status)(void *context, json_t *status),
                          void *context)
{
	struct service_conn *service_conn = xcalloc(1, sizeof(*service_conn));

	service_conn->chat = chat ? json_deep_copy(chat) : json_object();
	service_conn->on_status = on_status;
	service_conn->context = context;
	TAILQ_INIT(&service_conn->exchanges);
	return service_conn;
}

void service_conn_free(struct service_conn *service_conn)
{
	if (!service_conn)
		return;
	client_close(service_conn->client);
	json_decref(service_conn->chat);
	free(service_conn);
}

static void send_exchange(struct service_conn *service_conn, struct exchange *exchange)
{
	exchange->call = client_send(service_conn->client, exchange->method, exchange->params);
	exchange->params = NULL;
}

struct exchange *service_conn_call(struct service_conn *service_conn, const char *method, json_t *params,
                             exchange_handler *handler, void *context)
{
	struct exchange *exchange = xmalloc(sizeof(*exchange));

	*exchange = (struct exchange){
		.method = method, .params = params, .handler = handler, .context = context};
	TAILQ_INSERT_TAIL(&service_conn->exchanges, exchange, entry);
	if (service_conn->client && !service_conn->opening_call)
		send_exchange(service_conn, exchange);
	return exchange;
}

static void remove_exchange(struct service_conn *service_conn, struct exchange *exchange)
{
	TAILQ_REMOVE(&service_conn->exchanges, exchange, entry);
	json_decref(exchange->params);
	free(exchange);
}

void service_conn_interrupt(struct service_conn *service_conn, struct exchange *exchange)
{
	if (exchange->call && service_conn->client)
		client_abort(service_conn->client, exchange->call, true);
}

void service_conn_forget(struct service_conn *service_conn, struct exchange *exchange)
{
	if (!exchange)
		return;
	if (exchange->call && service_conn->client)
		client_abort(service_conn->client, exchange->call, false);
	remove_exchange(service_conn, exchange);
}

static void deliver(struct service_conn *service_conn, struct exchange *exchange, const struct message *message)
{
	exchange_handler *handler = exchange->handler;
	void *context = exchange->context;

	if (message_ends_call(message))
		remove_exchange(service_conn, exchange);
	handler(context, message);
}

/* A handler may start and forget other exchanges, so the list is read anew after each. */
static void disconnect(struct service_conn *service_conn, const struct error *why)
{
	struct message message = {.type = MESSAGE_FAILURE, .json = error_to_json(why)};
	struct exchange *exchange;

	client_close(service_conn->client);
	service_conn->client = NULL;
	service_conn->opening_call = service_conn->status_call = 0;
	service_conn->reconnect_at = clock_steady_ms() + RECONNECT_MS;
	TAILQ_FOREACH (exchange, &service_conn->exchanges, entry)
		exchange->doomed = true;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it can't follow TAILQ_REMOVE to the head. */
	while ((exchange = TAILQ_FIRST(&service_conn->exchanges)) && exchange->doomed)
		deliver(service_conn, exchange, &message);
	json_decref(message.json);
}

/* Only a launch or a call starts a personal service, so that `sandboxvm stop` is not undone. */
static void connect_as_chat(struct service_conn *service_conn)
{
	bool needed = !service_conn->reconnect_at || !TAILQ_EMPTY(&service_conn->exchanges);
	struct error err;

	service_conn->client = client_connect(needed ? CLIENT_START_SERVICE : CLIENT_NEVER_START, &err);
	if (service_conn->client)
		service_conn->opening_call =
			client_send(service_conn->client, "chat.open", json_copy(service_conn->chat));
	else
		disconnect(service_conn, &err);
}

static void on_opened(struct service_conn *service_conn, json_t *status)
{
	struct exchange *exchange;

	set_text(service_conn->chat, "chat", field_text(status, "chat"));
	service_conn->opening_call = 0;
	service_conn->status_call =
		client_send(service_conn->client, "subscribe", json_pack("{sb}", "only_status", true));
	TAILQ_FOREACH (exchange, &service_conn->exchanges, entry)
		send_exchange(service_conn, exchange);
	service_conn->on_status(service_conn->context, status);
}

/* Fails if the connection is of no more use. */
static bool route(struct service_conn *service_conn, const struct message *message, struct error *err)
{
	struct exchange *exchange;

	if (message->call == service_conn->opening_call && message->type == MESSAGE_FAILURE) {
		error_from_json(err, message->json);
		return false;
	}
	if (message->call == service_conn->opening_call)
		on_opened(service_conn, message->json);
	else if (message->call == service_conn->status_call && field_is(message->json, "event", "status"))
		service_conn->on_status(service_conn->context, json_object_get(message->json, "status"));
	TAILQ_FOREACH (exchange, &service_conn->exchanges, entry)
		if (exchange->call == message->call) {
			deliver(service_conn, exchange, message);
			break;
		}
	return true;
}

bool service_conn_is_opening(const struct service_conn *service_conn)
{
	return service_conn->opening_call != 0;
}

struct pollfd service_conn_pollfd(const struct service_conn *service_conn)
{
	if (!service_conn->client)
		return (struct pollfd){.fd = -1};
	return (struct pollfd){client_fd(service_conn->client), client_poll_events(service_conn->client), 0};
}

int64_t service_conn_due(const struct service_conn *service_conn)
{
	if (service_conn->client)
		return service_conn->backlog ? 0 : NEVER;
	return TAILQ_EMPTY(&service_conn->exchanges) ? service_conn->reconnect_at : 0;
}

bool service_conn_serve(struct service_conn *service_conn, struct error *err)
{
	struct message message;

	if (!service_conn->client && clock_steady_ms() >= service_conn_due(service_conn))
		connect_as_chat(service_conn);
	service_conn->backlog = true;
	for (int i = 0; service_conn->client && service_conn->backlog && i < MESSAGES_PER_TURN; i++) {
		int got = client_receive(service_conn->client, &message, 0, err);

		service_conn->backlog = got > 0;
		if (got < 0 || (got && !route(service_conn, &message, err))) {
			disconnect(service_conn, err);
			return got < 0 || err->reason != REASON_INVALID;
		}
	}
	return true;
}
