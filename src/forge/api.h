/* One request to a forge's API. Private to src/forge. */
#pragma once

#include <jansson.h>

#include "forge/conceal.h"
#include "forge/session.h"

struct api_call {
	const char *method;
	const char *doing;  /* completes "The forge would not ..." */
	const char *bearer; /* in place of the session's token */
	json_t *body;       /* optional; api_call_clear releases it */

	long status; /* 0 if no answer came */
	json_t *reply;
};

/* True for a status of 2xx. Clear the call either way. */
bool api_send(struct forge_session *session, struct api_call *call, struct error *err,
              const char *url_format, ...) PRINTF_LIKE(4, 5);
void api_call_clear(struct api_call *call);
/* For a reply that lacks what the API promises. Returns false. */
bool api_misfit(const struct forge_session *session, struct error *err);
