#include "mcp/service_conn.h"

#include "base/clock.h"

enum {
	RECONNECT_MS = 1000,
	/* So that a flood of output can't keep a cancellation from being read. */
	MESSAGES_PER_TURN = 32,
};

void service_conn_clear(struct service_conn *conn)
{
	calls_free(&conn->calls);
	client_close(conn->client);
	json_decref(conn->chat);
}

static void disconnect(struct service_conn *conn, const struct error *why)
{
	client_close(conn->client);
	conn->client = NULL;
	conn->opening_call = conn->status_call = 0;
	conn->reconnect_at = clock_steady_ms() + RECONNECT_MS;
	calls_fail(&conn->calls, why);
}

/* Only a launch or a call starts a personal service, so that `sandboxvm stop` is not undone. */
static void connect_as_chat(struct service_conn *conn)
{
	bool needed = !conn->reconnect_at || conn->calls.len;
	struct error err;

	conn->client = client_connect(needed ? CLIENT_START_SERVICE : CLIENT_NEVER_START, &err);
	if (conn->client)
		conn->opening_call = client_send(conn->client, "chat.open", json_copy(conn->chat));
	else
		disconnect(conn, &err);
}

static void on_opened(struct service_conn *conn, json_t *status)
{
	set_text(conn->chat, "chat", field_text(status, "chat"));
	conn->opening_call = 0;
	conn->status_call =
		client_send(conn->client, "subscribe", json_pack("{sb}", "only_status", true));
	calls_attach(&conn->calls, conn->client);
	conn->on_status(conn->context, status);
}

static void route(struct service_conn *conn, const struct message *message)
{
	if (message->call == conn->opening_call)
		on_opened(conn, message->json);
	else if (message->call != conn->status_call)
		calls_deliver(&conn->calls, message);
	else if (field_is(message->json, "event", "status"))
		conn->on_status(conn->context, json_object_get(message->json, "status"));
}

int64_t service_conn_due(const struct service_conn *conn)
{
	if (conn->client)
		return conn->backlog ? 0 : NEVER;
	return conn->calls.len ? 0 : conn->reconnect_at;
}

bool service_conn_serve(struct service_conn *conn, struct error *err)
{
	struct message message;

	if (!conn->client && clock_steady_ms() >= service_conn_due(conn))
		connect_as_chat(conn);
	for (int i = 0; conn->client && i < MESSAGES_PER_TURN; i++) {
		int got = client_receive(conn->client, &message, 0, err);

		conn->backlog = got > 0;
		if (got < 0)
			disconnect(conn, err);
		if (got <= 0)
			break;
		if (message.call == conn->opening_call && message.type == MESSAGE_FAILURE) {
			error_from_json(err, message.json);
			disconnect(conn, err);
			return err->reason != REASON_INVALID;
		}
		route(conn, &message);
	}
	return true;
}
