/* JSON-RPC 2.0, one message a line, and what MCP's revisions add to its envelope. */
#pragma once

#include "base/json.h"

#define MCP_META(key) "io.modelcontextprotocol/" key

enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_NO_SUCH_METHOD = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_UNSUPPORTED_VERSION = -32022,
};

/* Owed an answer: exactly one of rpc_reply, rpc_fail and rpc_drop ends it. It may be moved. */
struct rpc_request {
	struct rpc *rpc;
	json_t *id;
	bool stateless; /* it names its own revision, so needs no handshake */
	struct rpc_batch *batch;
};

struct rpc {
	/* params is borrowed, and an object or NULL. */
	void (*on_request)(void *context, struct rpc_request *request, const char *method,
	                   json_t *params);
	void (*on_notification)(void *context, const char *method, const json_t *params);
	void *context;
	const char *revision; /* as agreed in the handshake; NULL before one */
	struct buf line;
	bool skipping; /* the rest of a line that is too long */
	struct buf out;
};

/* Takes any piece of the input, and handles each line that it completes. */
void rpc_feed(struct rpc *rpc, const char *data, size_t len);
void rpc_clear(struct rpc *rpc);

/* Sets rpc->revision to the one that was asked for, or else to our newest with a handshake. */
void rpc_agree_revision(struct rpc *rpc, const char *asked);
json_t *rpc_revisions(void);
json_t *rpc_server_info(void);
/* A string without NUL, which C can't mistake for a shorter one; otherwise NULL. */
const char *rpc_text(const json_t *object, const char *key);
bool rpc_is_id(const json_t *value);

/* These take over result and params. */
void rpc_reply(struct rpc_request *request, json_t *result);
void rpc_notify(struct rpc *rpc, const char *method, json_t *params);
void rpc_fail(struct rpc_request *request, enum rpc_code code, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* For a request that was cancelled. */
void rpc_drop(struct rpc_request *request);
