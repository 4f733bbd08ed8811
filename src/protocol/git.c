#include "protocol/git.h"

#include "protocol/http.h"
#include "protocol/members.h"

#define JOB(name) MEMBER_OF(struct git_job, name)
#define SECRETS "secrets"

enum {
	/* Escaping makes at most six bytes of one, and the stat and notes repeat each path. */
	ANSWER_GROWTH = 16,
	ANSWER_SLACK = 1024 * 1024,
};

static const struct member job_members[] = {
	JOB(directory),   JOB(url),     JOB(port),       JOB(token),  JOB(ca_file),
	JOB(proxy),       JOB(commit),  JOB(base),       JOB(branch), JOB(previous),
	JOB(base_commit), JOB(resumed), JOB(most_bytes), {0},
};

struct message git_job_message(const struct git_job *job, const struct strlist *secrets)
{
	struct message message = {.type = job->type, .fields = members_pack(job_members, job)};

	set_list(message.fields, SECRETS, secrets);
	return message;
}

struct git_job git_job_read(const struct message *message, struct strlist *secrets)
{
	struct git_job job = {.type = message->type};

	members_unpack(job_members, message->fields, &job);
	field_list(message->fields, SECRETS, secrets);
	return job;
}

size_t git_most_answer_bytes(const struct git_job *job)
{
	return (size_t)job->most_bytes * ANSWER_GROWTH + ANSWER_SLACK;
}

bool git_answer_read(const struct git_job *job, const struct message *message, struct error *err)
{
	const json_t *answer = message->fields;
	const char *remote = field_text_or(answer, "remote", "");
	struct error ignored;

	err->reason = REASON_NONE;
	if (message->type != GIT_ANSWER || !answer || message->len)
		return false;
	if (*remote && !commit_check(remote, &ignored))
		return false;
	if (field_given(answer, "error")) {
		error_from_json(err, json_object_get(answer, "error"));
		return is_helper_reason(err->reason);
	}
	if (job->type == GIT_PUSH)
		return field_is(answer, "remote", job->commit);
	if (job->type == GIT_INSPECT)
		return field_is(answer, "commit", job->commit) &&
		       commit_check(field_text_or(answer, "base_commit", ""), &ignored);
	return true;
}
