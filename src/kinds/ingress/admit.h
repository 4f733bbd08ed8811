/* Whether a request to an exposed port may pass, and what to answer if it may not. */
#pragma once

#include "kinds/ingress/http_request.h"
#include "kinds/ingress/ingress.h"

/* Otherwise appends a whole response, after which the connection should be closed. */
bool admit_request(const struct exposure *exposure, const struct http_request *request,
                   struct buf *response);
/* status reads like "502 Bad Gateway"; headers, if any, end with CRLF. */
void admit_respond(struct buf *response, const char *status, const char *headers, const char *text);
