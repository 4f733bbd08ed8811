#include "mcp/rpc.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "mcp/schema.h"

#define STATELESS_REVISION "2026-07-28"
#define BATCHING_REVISION "2025-03-26"

enum {
	MAX_LINE_BYTES = 4 * 1024 * 1024,
	MAX_BATCH_LEN = 256,
};

static const char *const handshake_revisions[] = {"2025-11-25", "2025-06-18", BATCHING_REVISION,
                                                  "2024-11-05"};

/* Its answers leave together, when the last is ready. */
struct rpc_batch {
	json_t *answers;
	size_t holders;
};

void rpc_agree_revision(struct rpc *rpc, const char *asked)
{
	int index = text_index(asked, handshake_revisions, ARRAY_LEN(handshake_revisions));

	rpc->revision = handshake_revisions[index < 0 ? 0 : index];
}

json_t *rpc_revisions(void)
{
	json_t *revisions = json_pack("[s]", STATELESS_REVISION);

	for (size_t i = 0; i < ARRAY_LEN(handshake_revisions); i++)
		json_array_append_new(revisions, json_string(handshake_revisions[i]));
	return revisions;
}

json_t *rpc_server_info(void)
{
	return json_pack("{ss ss}", "name", "sandboxvm", "version", SANDBOXVM_VERSION);
}

const char *rpc_text(const json_t *object, const char *key)
{
	const char *text = field_text(object, key);

	return text && strlen(text) == json_string_length(json_object_get(object, key)) ? text
	                                                                                : NULL;
}

bool rpc_is_id(const json_t *value)
{
	return json_is_string(value) || json_is_integer(value);
}

static void send_line(struct rpc *rpc, json_t *message)
{
	json_append(&rpc->out, message);
	buf_addc(&rpc->out, '\n');
	json_decref(message);
}

void rpc_notify(struct rpc *rpc, const char *method, json_t *params)
{
	send_line(rpc,
	          json_pack("{ss ss so*}", "jsonrpc", "2.0", "method", method, "params", params));
}

static void release_batch(struct rpc *rpc, struct rpc_batch *batch)
{
	if (!batch || --batch->holders)
		return;
	if (json_array_size(batch->answers))
		send_line(rpc, json_incref(batch->answers));
	json_decref(batch->answers);
	free(batch);
}

void rpc_drop(struct rpc_request *request)
{
	release_batch(request->rpc, request->batch);
	json_decref(request->id);
	*request = (struct rpc_request){0};
}

static void answer(struct rpc_request *request, const char *key, json_t *value)
{
	json_t *message = json_pack("{ss sO? so}", "jsonrpc", "2.0", "id", request->id, key, value);

	if (request->batch)
		json_array_append_new(request->batch->answers, message);
	else
		send_line(request->rpc, message);
	rpc_drop(request);
}

void rpc_reply(struct rpc_request *request, json_t *result)
{
	if (request->stateless) {
		json_t *meta = json_pack("{so}", MCP_META("serverInfo"), rpc_server_info());

		json_object_update(meta, json_object_get(result, "_meta"));
		json_object_set_new(result, "_meta", meta);
		set_text(result, "resultType", "complete");
	}
	answer(request, "result", result);
}

void rpc_fail(struct rpc_request *request, enum rpc_code code, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *message = xvasprintf(format, args);

	va_end(args);
	answer(request, "error", json_pack("{si so}", "code", code, "message", json_text(message)));
	free(message);
}

/* Tells which kind of revision the request is of. If we can't serve that, answers it. */
static bool settle_revision(struct rpc_request *request, const json_t *params)
{
	const json_t *meta = json_object_get(params, "_meta");
	json_t *revision = json_object_get(meta, MCP_META("protocolVersion"));

	if (!revision)
		return true;
	if (!json_is_string(revision))
		rpc_fail(request, RPC_INVALID_PARAMS,
		         MCP_META("protocolVersion") " in _meta must be a string.");
	else if (!text_equal(rpc_text(meta, MCP_META("protocolVersion")), STATELESS_REVISION))
		answer(request, "error",
		       json_pack("{si ss s{so sO}}", "code", RPC_UNSUPPORTED_VERSION, "message",
		                 "Unsupported protocol version. Name " STATELESS_REVISION
		                 ", or open with initialize for an earlier one.",
		                 "data", "supported", rpc_revisions(), "requested", revision));
	else if (!json_is_object(json_object_get(meta, MCP_META("clientCapabilities"))))
		rpc_fail(request, RPC_INVALID_PARAMS,
		         "_meta needs an object " MCP_META("clientCapabilities") ".");
	else
		request->stateless = true;
	return request->stateless;
}

static void handle_message(struct rpc *rpc, const json_t *message, struct rpc_batch *batch)
{
	json_t *id = json_object_get(message, "id"), *params = json_object_get(message, "params");
	const char *method = rpc_text(message, "method");
	bool well_formed = method && text_equal(rpc_text(message, "jsonrpc"), "2.0");

	/* We ask nothing, so an answer is a stray one. Answering that could go on for ever. */
	if (!method && (json_object_get(message, "result") || json_object_get(message, "error")))
		return;
	if (well_formed && !id) {
		rpc->on_notification(rpc->context, method, json_is_object(params) ? params : NULL);
		return;
	}

	struct rpc_request request = {rpc, rpc_is_id(id) ? json_incref(id) : NULL, .batch = batch};

	if (batch)
		batch->holders++;
	if (!well_formed || !request.id)
		rpc_fail(&request, RPC_INVALID_REQUEST,
		         "A request is an object with jsonrpc \"2.0\", a method, and an id that is "
		         "a string or an integer.");
	else if (params && !json_is_null(params) && !json_is_object(params))
		rpc_fail(&request, RPC_INVALID_PARAMS, "params must be an object.");
	else if (settle_revision(&request, params))
		rpc->on_request(rpc->context, &request, method,
		                json_is_object(params) ? params : NULL);
}

static void handle_batch(struct rpc *rpc, const json_t *messages)
{
	size_t len = json_array_size(messages);

	if (!text_equal(rpc->revision, BATCHING_REVISION) || !len || len > MAX_BATCH_LEN) {
		rpc_fail(&(struct rpc_request){.rpc = rpc}, RPC_INVALID_REQUEST,
		         "Only revision " BATCHING_REVISION
		         " has batches, of 1 to %d messages. Send one message a line.",
		         MAX_BATCH_LEN);
		return;
	}

	struct rpc_batch *batch = xmalloc(sizeof(*batch));

	*batch = (struct rpc_batch){json_array(), 1};
	for (size_t i = 0; i < len; i++)
		handle_message(rpc, json_array_get(messages, i), batch);
	release_batch(rpc, batch);
}

/*
 * A model can put in an argument what Jansson refuses: half a surrogate pair, a huge number, a key
 * twice. Without the id, its client would wait out the time limit instead of seeing the error.
 */
static json_t *salvage_id(struct buf *line)
{
	for (size_t i = 0; i < line->len; i++)
		if (line->data[i] & 0x80)
			line->data[i] = '?';
		else if (line->data[i] == '\\' && line->data[++i] == 'u')
			line->data[i] = 'n';

	json_t *message = json_loadb(line->data, line->len, JSON_DECODE_INT_AS_REAL, NULL);
	json_t *id = json_object_get(message, "id");
	int64_t number;

	if (json_is_string(id))
		json_incref(id);
	else if (schema_integer(id, &number))
		id = json_integer(number);
	else
		id = NULL;
	json_decref(message);
	return id;
}

static void handle_line(struct rpc *rpc)
{
	struct buf *line = &rpc->line;
	json_error_t why;

	if (strspn(buf_str(line), " \t\r") == line->len)
		return;

	json_t *message =
		json_loadb(line->data, line->len,
	                   JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &why);

	if (!message)
		rpc_fail(&(struct rpc_request){.rpc = rpc, .id = salvage_id(line)}, RPC_PARSE_ERROR,
		         "Invalid JSON at byte %d: %s. Send one UTF-8 message a line.",
		         why.position, why.text);
	else if (json_is_array(message))
		handle_batch(rpc, message);
	else
		handle_message(rpc, message, NULL);
	json_decref(message);
}

void rpc_feed(struct rpc *rpc, const char *data, size_t len)
{
	while (len) {
		const char *newline = memchr(data, '\n', len);
		size_t part = newline ? (size_t)(newline - data) : len;

		if (!rpc->skipping && rpc->line.len + part > MAX_LINE_BYTES) {
			rpc->skipping = true;
			rpc_fail(&(struct rpc_request){.rpc = rpc}, RPC_INVALID_REQUEST,
			         "A message can be at most %d bytes. Send less.", MAX_LINE_BYTES);
		}
		if (!rpc->skipping)
			buf_add(&rpc->line, data, part);
		if (!newline)
			return;
		if (!rpc->skipping)
			handle_line(rpc);
		buf_free(&rpc->line);
		rpc->skipping = false;
		data += part + 1;
		len -= part + 1;
	}
}

void rpc_clear(struct rpc *rpc)
{
	buf_free(&rpc->line);
	buf_free(&rpc->out);
}
