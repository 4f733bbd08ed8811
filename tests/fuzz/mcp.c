/* Any bytes, as an MCP client's input and as a VM's output. No service is ever reached. */
#include <stdlib.h>
#include <string.h>

#include "mcp/excerpt.h"
#include "mcp/methods.h"

static const char handshake[] = "{\"jsonrpc\":\"2.0\",\"id\":\"first\",\"method\":\"initialize\","
				"\"params\":{\"protocolVersion\":\"2025-03-26\"}}\n";

static void check_lines_are_json(const struct buf *out)
{
	for (const char *line = buf_str(out), *end; (end = strchr(line, '\n')); line = end + 1) {
		json_t *message = json_loadb(line, (size_t)(end - line), JSON_ALLOW_NUL, NULL);

		if (!message)
			abort();
		json_decref(message);
	}
}

static void serve(const char *data, size_t len)
{
	struct server server;

	server_init(&server, NULL, 1000);
	rpc_feed(&server.rpc, handshake, strlen(handshake));
	rpc_feed(&server.rpc, data, len / 2);
	rpc_feed(&server.rpc, data + len / 2, len - len / 2);
	rpc_feed(&server.rpc, "\n", 1);
	server_finish(&server);
	check_lines_are_json(&server.rpc.out);
	server_clear(&server);
}

static void cut_to_fit(const char *data, size_t len)
{
	const size_t room = 200, quotes = 2;
	struct capture capture = {0};
	struct cut cut;

	capture_add(&capture, data, len);

	json_t *excerpt = capture_excerpt(&capture, room, &cut);

	if (!excerpt || excerpt_size(excerpt) > room + quotes || cut.length < 0)
		abort();
	json_decref(excerpt);
	capture_clear(&capture);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	serve((const char *)data, len);
	cut_to_fit((const char *)data, len);
	return 0;
}
