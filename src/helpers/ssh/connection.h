/* A logged-in link and its channels: the one in use, spares for later jobs, and ended ones. */
#pragma once

#include "helpers/ssh/delivery.h"

enum {
	/* A spare takes two round trips to start and a job one, so two keep up with any caller. */
	MAX_SPARES = 2,
	MAX_CHANNELS = 8,
};

struct connection {
	struct link *link;
	struct channel *channels[MAX_CHANNELS]; /* oldest first */
	size_t channel_count;
	struct channel *claimed;
	size_t spares_wanted;
	size_t server_limit;  /* on open channels, once it has refused one */
	enum dialect dialect; /* of new channels */
	struct delivery delivery;
	bool one_at_a_time;
	bool start_up_reads; /* the account's start-up files seem to read input */
};

/* Takes over link. */
struct connection *connection_new(struct link *link);
/* Never waits. Any job still on it is stopped by its wrapper, once the VM notices. */
void connection_free(struct connection *connection);

/* One round of work on every channel. */
void connection_advance(struct connection *connection);
/* Ends the spares, and keeps none from now on. Returns whether a channel can be opened now. */
bool connection_make_way(struct connection *connection);
/* Work for an idle connection, without waiting. Returns whether it is still good. */
bool connection_tend(struct connection *connection);

/*
 * Sets claimed to a channel whose shell waits for a job. Nothing of the job has left when it
 * fails. A connection that was_idle must show soon that it is alive.
 */
bool connection_claim(struct connection *connection, const struct vm *vm, bool was_idle,
                      int cancel_fd, struct error *err);
void connection_release(struct connection *connection);
