/* The local end of a tunnel, from its request to its result. SIGPIPE must be ignored. */
#pragma once

#include "client/run_follower.h"
#include "client/tunnel/local_port.h"

struct tunnel_counts {
	size_t open;
	int64_t made, turned_away, bytes_sent, bytes_received;
};

/* Called on the thread of tunnel_run. */
struct tunnel_hooks {
	/* For each event of the run, but for its input and output. */
	void (*event)(void *context, const struct run_follower *follower,
	              const struct run_event *event);
	/* It takes connections from now until closes_at, on the wall clock. */
	void (*ready)(void *context, const json_t *run, int64_t closes_at);
	/* Something kept a connection from being made. The tunnel goes on. */
	void (*trouble)(void *context, const char *sentence);
	/* Optional. */
	void (*counted)(void *context, const struct tunnel_counts *counts);
	void *context;
};

struct tunnel_plan {
	struct client *client; /* with no other call open */
	json_t *params;        /* of forward */
	/* The tunnel closes these. Without a port, in and out are its one connection. */
	struct local_port *port;
	int in, out;
	int stop_fd; /* becomes, and stays, readable to withdraw the request or close the tunnel */
	struct tunnel_hooks hooks;
};

/* Returns the finished run, which the caller releases; or NULL if it got none. */
json_t *tunnel_run(const struct tunnel_plan *plan, struct error *err);
