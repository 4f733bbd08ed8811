/* The connection to the service. It is one chat's, and comes back as that chat when it is lost. */
#pragma once

#include <poll.h>

#include "client/client.h"

#define NEVER INT64_MAX

static inline int64_t earliest(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

struct uplink;
/* One call to the service. It is gone once its handler has had a reply or a failure. */
struct exchange;

typedef void exchange_handler(void *context, const struct message *message);

/* chat has the parameters of chat.open. on_status gets each new status of the service. */
struct uplink *uplink_new(const json_t *chat, void (*on_status)(void *context, json_t *status),
                          void *context);
/* Every exchange must have ended or been forgotten. */
void uplink_free(struct uplink *uplink);

/* Takes over params. The handler is called only from uplink_serve, also if the service is down. */
struct exchange *uplink_call(struct uplink *uplink, const char *method, json_t *params,
                             exchange_handler *handler, void *context);
/* Stops the call's runs and withdraws its request. */
void uplink_interrupt(struct uplink *uplink, struct exchange *exchange);
/* Its handler hears no more, and its runs go on. Accepts NULL. */
void uplink_forget(struct uplink *uplink, struct exchange *exchange);

bool uplink_is_opening(const struct uplink *uplink);
struct pollfd uplink_pollfd(const struct uplink *uplink);
/* When uplink_serve is needed even if the socket is silent, on the steady clock. */
int64_t uplink_due(const struct uplink *uplink);
/* Connects and delivers. Fails if the service finds the chat's parameters invalid. */
bool uplink_serve(struct uplink *uplink, struct error *err);

static inline bool message_ends_call(const struct message *message)
{
	return message->type == MESSAGE_REPLY || message->type == MESSAGE_FAILURE;
}
