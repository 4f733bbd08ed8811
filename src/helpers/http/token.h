/* Azure's access tokens, and requests that bear its throttling. */
#pragma once

#include "helpers/http/jobs.h"

struct token {
	struct buf text;
	int64_t renew_at_ms; /* on the steady clock */
};

/* Has the service sign in, so that the process that reads never holds the client secret. */
bool token_renew(struct token *token, struct client *client, struct error *err);
/*
 * Waits and tries again while Azure asks for that and there is time, and otherwise fails with
 * busy. The caller frees the body either way.
 */
bool azure_send(struct https *https, const struct https_request *request,
                struct https_response *response, struct error *err);
