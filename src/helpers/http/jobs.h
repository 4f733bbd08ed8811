/* The jobs of sandboxvm-http. Each returns its last answer's success, and fills in the rest. */
#pragma once

#include "helpers/http/https.h"
#include "protocol/http.h"

/* All that the process has. */
struct client {
	struct message_socket service;
	struct https https;
	char *url;       /* the one that was looked up */
	struct buf data; /* of the latest request, which has no other copy */
	json_t *fields;  /* likewise */
	struct buf out;  /* for the last answer's data */
};

/* False once the service has hung up. The job is valid until the next. */
bool job_receive(struct client *client, struct http_job *job);
void job_answer(struct client *client, const struct http_answer *answer);

bool job_entra(struct client *client, const struct http_job *job, struct http_answer *last);
bool job_azure(struct client *client, const struct http_job *job, struct http_answer *last);
bool job_forge(struct client *client, const struct http_job *job, struct http_answer *last);
