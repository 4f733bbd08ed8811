/* Requests over verified TLS, on a worker. Nothing outlasts the deadline or a cancel. */
#pragma once

#include <curl/curl.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

struct https {
	const char *ca_file; /* NULL: the system's */
	const char *proxy;   /* NULL: the environment's; "": none */
	int64_t deadline_ms; /* on the steady clock */
	int cancel_fd;
	CURLM *connections;
};

struct https_request {
	const char *url;
	const char *token;  /* optional */
	const char *form;   /* makes it a POST */
	const char *json;   /* likewise */
	const char *method; /* in place of GET or POST */
	size_t most_bytes;  /* more is too_large */
};

struct https_response {
	long status;
	int64_t retry_after_seconds; /* 0 if it didn't say */
	struct buf body;
};

/* On the main thread, before the first request. */
void https_prepare(void);
/* Follows no redirect. connect_failed has libcurl's words alone. The caller frees the body. */
bool https_send_once(struct https *https, const struct https_request *request,
                     struct https_response *response, struct error *err);
/*
 * To Azure. Waits and tries again while the server asks for that and there is time, and
 * otherwise fails with busy. The caller frees the body either way.
 */
bool https_send(struct https *https, const struct https_request *request,
                struct https_response *response, struct error *err);
/* Waits until fd, which may be -1, is readable or ms are up. Fails with timeout or cancelled. */
bool https_wait(const struct https *https, int fd, int64_t ms, struct error *err);
void https_close(struct https *https);
