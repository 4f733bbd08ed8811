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

void cloud_perform(const void *data, const struct ssh_job *job)
{
	const struct permit_terms *terms = permit_terms(job->permit);
	int64_t start = clock_steady_ms();
	struct deadline deadline = {start + (int64_t)terms->timeout_seconds * 1000, job->cancel_fd};
	struct ssh_result result = {.outcome = SSH_EXITED};
	struct reading reading = {
		.mission = data,
		.scope = terms->scope,
		.secret = &job->credentials[0].secrets[SECRET_PASSWORD],
		.http = {.deadline = deadline},
	};

	if (!read_cloud(&reading, terms->timeout_seconds, &result.error))
		result.outcome = outcome_of(&result.error);
	credential_wipe(&job->credentials[0]);
	if (reading.answer.len)
		job->output(job->context, STREAM_OUT, reading.answer.data, reading.answer.len,
		            deadline.at_ms);
	http_stop(&reading.http);
	result.duration_ms = clock_steady_ms() - start;
	job->finished(job->context, &result);
}
