/* The console's connection to the service. It never waits, and connects again by itself. */
#pragma once

#include <poll.h>

#include "client/client.h"

/* Gets each message of a call. Unless it was forgotten, a call always ends, if only in failure. */
typedef void link_handler(void *owner, const struct message *message);

struct link_call;

struct link {
	struct client *client; /* NULL while offline */
	struct error problem;  /* why it is */
	int attempt_fd;        /* where the thread that is connecting will report, or -1 */
	int64_t retry_at;
	int retry_delay_ms;
	bool has_more; /* messages may be buffered */
	struct link_call *calls;
	size_t call_count;
	link_handler *on_event; /* the subscription, made anew with each connection */
	void *owner;
};

void link_open(struct link *link, link_handler *on_event, void *owner);
void link_close(struct link *link);
/* If offline, tries at once, and starts a personal service if need be. */
void link_revive(struct link *link);

/* Takes over params, which may be NULL. The handler is never called before this returns. */
uint32_t link_call(struct link *link, const char *method, json_t *params, link_handler *handler,
                   void *owner);
/* Cancels the call's runs and withdraws its request. Their results still come. */
void link_interrupt(struct link *link, uint32_t call);
/* Nothing more of the owner's calls is delivered. Their runs go on. */
void link_forget(struct link *link, const void *owner);

/* What to wait for, and until when on the steady clock (0: no limit). */
int64_t link_prepare(const struct link *link, struct pollfd *wanted);
/* Works for a few milliseconds at most. Returns whether anything happened. */
bool link_work(struct link *link);

static inline bool message_ends_call(const struct message *message)
{
	return message->type == MESSAGE_REPLY || message->type == MESSAGE_FAILURE;
}

static inline const char *message_problem(const struct message *message)
{
	return field_text_or(message->json, "message", "The service gave no reason.");
}
