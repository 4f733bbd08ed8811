/*
 * Finds where HTTP/1 requests begin and end in a stream, and takes our tokens out of them. Whatever
 * two servers could read differently is refused.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/strlist.h"

#define INGRESS_TOKEN_PARAMETER "sandboxvm_token"
#define INGRESS_TOKEN_HEADER "X-Sandboxvm-Token"
#define INGRESS_COOKIE_PREFIX "sandboxvm_token_"

enum {
	HTTP_MAX_HEAD_BYTES = 64 * 1024
};

struct http_body {
	enum {
		BODY_OVER,
		BODY_SIZED,
		BODY_CHUNK_SIZE,
		BODY_CHUNK,
		BODY_CHUNK_END,
		BODY_LAST_CHUNK,
	} state;
	uint64_t left;
};

/* Strings are owned, and NULL where the header is missing. */
struct http_request {
	struct buf head; /* to pass on: without tokens, and without the empty line */
	char *target;    /* without its token */
	char *host, *origin;
	char *query_token;
	struct strlist header_tokens, cookie_tokens;
	bool is_navigation; /* a browser asks for a page */
	bool has_cookies;   /* other than ours */
	bool upgrades;
	struct http_body body;
};

/* text is a whole head, up to and including its empty line. Clear request either way. */
bool http_request_parse(struct http_request *request, const char *text, size_t len);
void http_request_clear(struct http_request *request);

/* How many of these bytes belong to the body; 0 if it needs more to tell, -1 if it is malformed. */
ssize_t http_body_take(struct http_body *body, const char *data, size_t len);
