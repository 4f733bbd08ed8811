#include "protocol/http.h"

#include <string.h>

#include "protocol/members.h"

#define JOB(name) MEMBER_OF(struct http_job, name)
#define ANSWER(name) MEMBER_OF(struct wire_answer, name)

enum {
	MOST_VERSION_BYTES = 40,
};

static const struct member job_members[] = {
	JOB(deadline_ms),
	JOB(server.url),
	JOB(server.proxy),
	JOB(server.has_own_certificates),
	JOB(azure.api_url),
	JOB(azure.plan),
	JOB(azure.scope),
	JOB(azure.tenant),
	JOB(azure.client_id),
	JOB(azure.subscription),
	JOB(azure.resource_group),
	JOB(azure.seconds),
	JOB(azure.refusal),
	JOB(azure.reason),
	JOB(forge.name),
	JOB(forge.repository),
	JOB(forge.app_id),
	JOB(forge.kind),
	JOB(forge.access),
	JOB(forge.has_credential),
	JOB(forge.only_revokes),
	JOB(pull.head),
	JOB(pull.base),
	JOB(pull.mark),
	JOB(pull.title),
	JOB(pull.body),
	JOB(pull.number),
	JOB(pull.draft),
	{0},
};

/* An answer whose numbers have not been checked yet. */
struct wire_answer {
	const char *message, *text, *url, *title, *body, *head, *base;
	int64_t reason, number, state;
	bool draft;
};

static const struct member answer_members[] = {
	ANSWER(message), ANSWER(text),   ANSWER(url),    ANSWER(title), ANSWER(body),  ANSWER(head),
	ANSWER(base),    ANSWER(reason), ANSWER(number), ANSWER(state), ANSWER(draft), {0},
};

struct message http_job_message(const struct http_job *job)
{
	return (struct message){job->type, members_pack(job_members, job), job->data, job->len};
}

struct http_job http_job_read(const struct message *message)
{
	struct http_job job = {.type = message->type, .data = message->data, .len = message->len};

	members_unpack(job_members, message->fields, &job);
	return job;
}

struct message http_answer_message(const struct http_answer *answer)
{
	const struct forge_pull *pull = &answer->pull;
	struct wire_answer wire = {
		.reason = answer->error.reason,
		.message = answer->error.reason ? answer->error.message : NULL,
		.text = answer->text,
		.number = pull->number,
		.url = pull->url,
		.title = pull->title,
		.body = pull->body,
		.head = pull->head,
		.base = pull->base,
		.state = pull->state,
		.draft = pull->draft,
	};

	return (struct message){HTTP_ANSWER, members_pack(answer_members, &wire), answer->data,
	                        answer->len};
}

bool is_bearer_token(const char *text)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/=";

	return text && *text && !text[strspn(text, allowed)];
}

bool is_helper_reason(int64_t reason)
{
	static const enum reason allowed[] = {
		REASON_AUTH_FAILED,    REASON_BUSY,         REASON_CANCELLED,
		REASON_CONNECT_FAILED, REASON_FAILED,       REASON_FORBIDDEN,
		REASON_INVALID,        REASON_NOT_FOUND,    REASON_TIMEOUT,
		REASON_TOO_LARGE,      REASON_TOOL_MISSING, REASON_SERVICE_UNAVAILABLE,
	};

	for (size_t i = 0; i < ARRAY_LEN(allowed); i++)
		if (reason == allowed[i])
			return true;
	return false;
}

static bool read_failure(const struct wire_answer *wire, struct error *err)
{
	if (!wire->message || !is_helper_reason(wire->reason))
		return false;
	error_set(err, (enum reason)wire->reason, "%s", wire->message);
	return true;
}

static bool read_pull(const struct http_job *job, const struct wire_answer *wire,
                      struct forge_pull *pull)
{
	if (!wire->number)
		return job->type == HTTP_PULL_FIND;
	if (wire->number < 0 || wire->state < PULL_OPEN || wire->state > PULL_MERGED)
		return false;
	if (job->type == HTTP_PULL_GET || job->type == HTTP_PULL_UPDATE)
		if (wire->number != job->pull.number)
			return false;
	*pull = (struct forge_pull){
		.number = wire->number,
		.url = (char *)wire->url,
		.title = (char *)wire->title,
		.body = (char *)wire->body,
		.head = (char *)wire->head,
		.base = (char *)wire->base,
		.state = (enum pull_state)wire->state,
		.draft = wire->draft,
	};
	return pull->url && pull->title && pull->body && pull->head && pull->base;
}

static bool read_success(const struct http_job *job, const struct wire_answer *wire,
                         struct http_answer *answer)
{
	const char *text = wire->text;
	struct error ignored;

	answer->text = text;
	switch (job->type) {
	case HTTP_VERSION:
		return is_bearer_token(text) && strlen(text) <= MOST_VERSION_BYTES;
	case HTTP_ENTRA:
		return !text && answer->len <= MOST_SIGN_IN_BYTES;
	case HTTP_FORGE:
		if (!job->forge.app_id)
			return !text;
		return is_bearer_token(text) && strlen(text) <= MAX_FORGE_TOKEN_BYTES;
	case HTTP_DEFAULT_BRANCH:
		return text && branch_check(text, &ignored);
	case HTTP_BRANCH_TIP:
		return text && (!*text || commit_check(text, &ignored));
	case HTTP_PULL_FIND:
	case HTTP_PULL_GET:
	case HTTP_PULL_OPEN:
	case HTTP_PULL_UPDATE:
		return !text && read_pull(job, wire, &answer->pull);
	default:
		return !text;
	}
}

bool http_answer_read(const struct http_job *job, const struct message *message,
                      struct http_answer *answer)
{
	bool reads_azure = job->type == HTTP_AZURE || job->type == HTTP_SIGN_IN;
	struct wire_answer wire;

	*answer = (struct http_answer){.data = message->data, .len = message->len};
	if (message->type == HTTP_NEEDS_SIGN_IN) {
		answer->needs_sign_in = true;
		return reads_azure;
	}
	if (message->type != HTTP_ANSWER || !message->fields)
		return false;
	if (message->len && !reads_azure && job->type != HTTP_ENTRA)
		return false;
	members_unpack(answer_members, message->fields, &wire);
	if (wire.reason)
		return read_failure(&wire, &answer->error);
	return read_success(job, &wire, answer);
}
