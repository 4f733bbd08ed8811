/* One process of sandboxvm-http, for one job. These calls block, so they are for a worker. */
#pragma once

#include "core/helpers/helper.h"
#include "protocol/http.h"

/* The caller sets deadline, and may move it between calls. The rest starts as zero. */
struct http {
	struct deadline deadline;
	struct helper helper;
	bool hung_up;
	struct error lost; /* what became of the helper, once it is gone */
};

struct http_server {
	const char *url;     /* NULL if the job needs no network */
	const char *proxy;   /* NULL: the environment's; "": none */
	const char *ca_file; /* NULL: the system's */
};

/* Returns once the helper can open no file and look up no name. Call http_stop either way. */
bool http_start(struct http *http, const struct http_server *server, struct error *err);
/* The answer is valid until the next call. After a failure, it may still have data. */
bool http_ask(struct http *http, const struct http_job *job, struct http_answer *answer,
              struct error *err);
/* Ends a forge's job, and waits for its last answer, even after a cancel or the deadline. */
bool http_finish(struct http *http, struct error *err);
void http_stop(struct http *http);

/* Starts, asks and stops. The answer's text or data is appended to out, unless that is NULL. */
bool http_once(const struct http_server *server, const struct http_job *job,
               struct deadline deadline, struct buf *out, struct error *err);
/* The same, for a job that needs no network and takes a moment. */
bool http_without_server(const struct http_job *job, struct buf *out, struct error *err);
