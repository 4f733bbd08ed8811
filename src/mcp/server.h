/* What one `sandboxvm mcp` process knows. */
#pragma once

#include <sys/queue.h>

#include "mcp/rpc.h"
#include "mcp/service_conn.h"

struct server {
	struct rpc rpc;
	struct service_conn conn;
	int64_t call_limit_ms; /* the longest that a call takes */
	json_t *status;        /* the service's latest; NULL before the first */
	json_t *announced;     /* the tools that the client knows of; NULL before it asks */
	LIST_HEAD(, task) tasks;
	LIST_HEAD(, tracked_run) tracked_runs; /* newest first */
	LIST_HEAD(, subscription) subscriptions;
};
