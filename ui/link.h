/* The console's connection to the service. It never waits, and connects again by itself. */
#pragma once

#include "client/calls.h"

struct link {
	struct calls calls;   /* its client is ours, and NULL while offline */
	struct error problem; /* why it is */
	int attempt_fd;       /* where the thread that is connecting will report, or -1 */
	int64_t retry_at;
	int retry_delay_ms;
	bool has_more;          /* messages may be buffered */
	call_handler *on_event; /* the subscription, made anew with each connection */
	void *owner;
};

void link_open(struct link *link, call_handler *on_event, void *owner);
void link_close(struct link *link);
/* If offline, tries at once, and starts a personal service if need be. */
void link_revive(struct link *link);

/* What to wait for, and until when on the steady clock (0: no limit). */
int64_t link_prepare(const struct link *link, struct pollfd *wanted);
/* Works for a few milliseconds at most. Returns whether anything happened. */
bool link_work(struct link *link);

static inline const char *message_problem(const struct message *message)
{
	return field_text_or(message->json, "message", "The service gave no reason.");
}
