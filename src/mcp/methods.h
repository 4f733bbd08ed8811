/* The methods of MCP that we serve. */
#pragma once

#include "mcp/task.h"

/* The server must stay where it is. Its input goes to rpc_feed. */
void server_init(struct server *server, const json_t *chat, int64_t call_limit_ms);
/* Answers every open request, and lets go of every run. */
void server_finish(struct server *server);
void server_clear(struct server *server);
