/* Requests to one server, over verified TLS. Nothing outlasts the deadline or a cancel. */
#pragma once

#include <curl/curl.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/deadline.h"
#include "base/error.h"

struct https {
	char *proxy; /* NULL: the environment's; "": none */
	struct deadline deadline;
	struct buf certificates;
	CURLM *connections;
	/* What came of looking up the server, to be told by the first request. */
	struct error unreachable;
	CURLcode code; /* of the latest transfer */
};

struct https_request {
	const char *url;
	const char *token;  /* optional */
	const char *form;   /* makes it a POST */
	const char *json;   /* likewise */
	const char *method; /* in place of GET or POST */
	size_t most_bytes;  /* more is too_large */
	bool drops_body;
};

struct https_response {
	long status;
	int64_t retry_after_seconds; /* 0 if it didn't say */
	struct buf body;
};

/* Adds the certificates that libcurl would read from the system's files. */
void https_trust_system(struct https *https);
/* Looks up the names that requests to url will need, so that none has to. It makes no connection.
 */
void https_look_up(struct https *https, const char *url);
/* Follows no redirect. connect_failed has libcurl's words alone. The caller frees the body. */
bool https_send(struct https *https, const struct https_request *request,
                struct https_response *response, struct error *err);
/* Fails with timeout or cancelled. */
bool https_wait(const struct https *https, int64_t ms, struct error *err);
