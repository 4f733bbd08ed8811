/* The connection to the service. It is one chat's, and comes back as that chat when it is lost. */
#pragma once

#include <poll.h>

#include "client/client.h"

#define NEVER INT64_MAX

static inline int64_t earliest(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

struct service_conn;
/* One call to the service. It is gone once its handler has had a reply or a failure. */
struct exchange;

typedef void exchange_handler(void *context, const struct message *message);

/* chat has the parameters of chat.open. on_status gets each new status of the service. */
struct service_conn *service_conn_new(const json_t *chat, void (*on_status)(void *context, json_t *status),
                          void *context);
/* Every exchange must have ended or been forgotten. */
void service_conn_free(struct service_conn *service_conn);

/* Takes over params. The handler is called only from service_conn_serve, also if the service is down. */
struct exchange *service_conn_call(struct service_conn *service_conn, const char *method, json_t *params,
                             exchange_handler *handler, void *context);
/* Stops the call's runs and withdraws its request. */
void service_conn_interrupt(struct service_conn *service_conn, struct exchange *exchange);
/* Its handler hears no more, and its runs go on. Accepts NULL. */
void service_conn_forget(struct service_conn *service_conn, struct exchange *exchange);

bool service_conn_is_opening(const struct service_conn *service_conn);
struct pollfd service_conn_pollfd(const struct service_conn *service_conn);
/* When service_conn_serve is needed even if the socket is silent, on the steady clock. */
int64_t service_conn_due(const struct service_conn *service_conn);
/* Connects and delivers. Fails if the service finds the chat's parameters invalid. */
bool service_conn_serve(struct service_conn *service_conn, struct error *err);

static inline bool message_ends_call(const struct message *message)
{
	return message->type == MESSAGE_REPLY || message->type == MESSAGE_FAILURE;
}
