/* The connection to the service. It is one chat's, and comes back as that chat when it is lost. */
#pragma once

#include "client/calls.h"

#define NEVER INT64_MAX

static inline int64_t earliest(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

/* Set the first three fields, and zero the rest. */
struct service_conn {
	json_t *chat; /* the parameters of chat.open; owned */
	void (*on_status)(void *context, json_t *status);
	void *context;

	struct client *client;
	/* Until chat.open succeeds, the connection has the account's own rights, so these wait. */
	struct calls calls;
	uint32_t opening_call, status_call;
	int64_t reconnect_at;
	bool backlog;
};

void service_conn_clear(struct service_conn *conn);
/* When service_conn_serve is needed even if the socket is silent, on the steady clock. */
int64_t service_conn_due(const struct service_conn *conn);
/* Connects and delivers. Fails if the service finds the chat's parameters invalid. */
bool service_conn_serve(struct service_conn *conn, struct error *err);
