/* Whether a request to an exposed port may pass, and what to answer if it may not. */
#pragma once

#include "helpers/ingress/front.h"
#include "helpers/ingress/http_request.h"

/*
 * Sets *token to the request's that fits, or NULL if none is needed. Otherwise appends a whole
 * response, after which the connection should be closed.
 */
bool admit_request(const struct port *port, const struct http_request *request, const char **token,
                   struct buf *response);
/* status reads like "502 Bad Gateway"; headers, if any, end with CRLF. */
void admit_respond(struct buf *response, const char *status, const char *headers, const char *text);
