/* The process sandboxvm-ingress. It runs while a port is exposed, and is replaced when it fails. */
#pragma once

#include <sys/queue.h>

#include "core/helpers/helper.h"
#include "protocol/message_pump.h"

struct ingress;

/* cause is the helper's errno value, or 0. If the helper went without answering, lost says why. */
typedef void ingress_reply(void *context, int cause, const struct error *lost);

struct ingress_helper {
	struct helper process;
	struct message_pump pump;
	struct ingress_launch *launch; /* while it starts */
	STAILQ_HEAD(, awaited) awaited;
	int64_t last_conn;
	struct error why_down;
	struct event *tick, *restart;
	int silent_ticks, lived_ticks;
	int rest_seconds; /* before the next replacement */
};

void ingress_helper_init(struct ingress *ingress);
void ingress_helper_clear(struct ingress *ingress);

/* Whether it runs, or is starting. */
bool ingress_helper_is_up(const struct ingress *ingress);
/* What is asked meanwhile is sent once it runs. */
void ingress_helper_start(struct ingress *ingress);
/* These two block, so they are for the time before the service's loop runs. */
void ingress_helper_start_now(struct ingress *ingress);
void ingress_helper_await_replies(struct ingress *ingress);
/* Its ports are closed when this returns. */
void ingress_helper_stop(struct ingress *ingress);

/* Both take over the message's fields. reply may be NULL; it is called at once if none is up. */
void ingress_helper_ask(struct ingress *ingress, const struct message *message,
                        ingress_reply *reply, void *context);
void ingress_helper_tell(struct ingress *ingress, const struct message *message);
/* No reply will come to context any more. */
void ingress_helper_forget(struct ingress *ingress, const void *context);
