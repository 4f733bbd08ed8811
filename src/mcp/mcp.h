/* The Model Context Protocol on standard input and output. doc/dev/mcp.md describes it. */
#pragma once

#include "base/json.h"

enum {
	/* Clients give up after 60 s. */
	MCP_DEFAULT_CALL_SECONDS = 50
};

/*
 * Serves one client until it leaves. chat has the parameters of chat.open. Fails only if the
 * service finds those invalid.
 */
bool mcp_serve(const json_t *chat, int64_t call_limit_ms, struct error *err);
