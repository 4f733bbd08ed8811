#include "kinds/catalog/cloud.h"

#include <stdlib.h>

#include "base/clock.h"
#include "core/helpers/http.h"
#include "kinds/catalog/token.h"

enum {
	/* A token lasts far longer than a run, so a helper that asks for more is broken. */
	MOST_SIGN_INS = 100,
};

struct reading {
	const struct mission *mission;
	const struct scope *scope;
	const struct buf *secret;
	struct http http;
	struct http_answer answer;
};

/* A refusal goes to the helper too: what it has read so far is still evidence. */
static bool sign_in(struct reading *reading, struct error *err)
{
	struct http_job job = {.type = HTTP_SIGN_IN};
	struct buf said = SECRET_BUF;
	struct error refusal;

	if (sign_in_to_azure(reading->mission, reading->scope, reading->secret,
	                     reading->http.deadline, &said, &refusal)) {
		job.data = said.data;
		job.len = said.len;
	} else {
		job.azure.reason = refusal.reason;
		job.azure.refusal = refusal.message;
	}

	bool ok = http_ask(&reading->http, &job, &reading->answer, err);

	buf_free(&said);
	return ok;
}

static bool read_cloud(struct reading *reading, int seconds, struct error *err)
{
	const struct mission *mission = reading->mission;
	struct http_server server = {.url = mission->api_url, .ca_file = mission->ca_file};

	if (!http_start(&reading->http, &server, err))
		return false;

	char *plan = plan_serialise(&mission->plan);
	struct http_job job = {
		.type = HTTP_AZURE,
		.azure = {.plan = plan,
	                  .subscription = reading->scope->subscription,
	                  .resource_group = reading->scope->resource_group,
	                  .seconds = seconds},
	};
	bool ok = http_ask(&reading->http, &job, &reading->answer, err);

	free(plan);
	for (int count = 0; ok && reading->answer.needs_sign_in; count++) {
		if (count == MOST_SIGN_INS)
			return failure(err, REASON_AUTH_FAILED,
			               "Azure accepts no token for long. An administrator should "
			               "check the scope's credential.");
		ok = sign_in(reading, err);
	}
	return ok;
}

static enum ssh_outcome outcome_of(const struct error *err)
{
	if (err->reason == REASON_CANCELLED)
		return SSH_CANCELLED;
	return err->reason == REASON_TIMEOUT ? SSH_TIMED_OUT : SSH_FAILED;
}

void cloud_perform(const void *data, struct local_work *work)
{
	const struct permit_terms *terms = permit_terms(work->permit);
	struct deadline deadline = {clock_steady_ms() + (int64_t)terms->timeout_seconds * 1000,
	                            work->cancel_fd};
	struct ssh_result *result = &work->result;
	struct reading reading = {
		.mission = data,
		.scope = terms->scope,
		.secret = work->secret,
		.http = {.deadline = deadline},
	};

	if (!read_cloud(&reading, terms->timeout_seconds, &result->error))
		result->outcome = outcome_of(&result->error);
	if (reading.answer.len)
		buf_add(&work->printed, reading.answer.data, reading.answer.len);
	http_stop(&reading.http);
}
