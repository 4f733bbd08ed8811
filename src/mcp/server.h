/* What one `sandboxvm mcp` process knows. */
#pragma once

#include <sys/queue.h>

#include "mcp/rpc.h"
#include "mcp/uplink.h"

struct server {
	struct rpc rpc;
	struct uplink *uplink;
	int64_t patience_ms; /* the longest that a call takes */
	json_t *status;      /* the service's latest; NULL before the first */
	json_t *announced;   /* the tools that the client knows of; NULL before it asks */
	LIST_HEAD(, task) tasks;
	LIST_HEAD(, trail) trails; /* newest first */
	LIST_HEAD(, subscription) subscriptions;
};
