/*
 * The console's tunnels. Each has a thread and a connection to the service of its own, so it goes
 * on while an editor has the terminal.
 */
#pragma once

#include "base/json.h"

struct tunnels;

struct tunnels *tunnels_new(void);
/* Closes them all, and withdraws their requests. */
void tunnels_free(struct tunnels *tunnels);

/* Takes over params, those of forward. It fails at once if the local port can't be had. */
bool tunnels_start(struct tunnels *tunnels, json_t *params, int port, struct error *err);
void tunnels_stop(struct tunnels *tunnels, int64_t number);
/* Those that are open, or are yet to be. */
size_t tunnels_count(struct tunnels *tunnels);

/*
 * A row for each, newest first: {number, state, port, vm, destination, approval, closes_at, open,
 * tunnel, message, is_trouble}. The state is asking, waiting, opening, open or closed.
 */
json_t *tunnels_list(struct tunnels *tunnels);
/* Readable when a row has changed, other than in its counts. It may be -1. */
int tunnels_news_fd(const struct tunnels *tunnels);
/* The row of one with a new message, which the caller releases; NULL once there is none. */
json_t *tunnels_take_news(struct tunnels *tunnels);
