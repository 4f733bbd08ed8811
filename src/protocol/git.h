/* What the service asks of sandboxvm-git: one job, with the bundle's descriptor, and one answer. */
#pragma once

#include "protocol/forge.h"
#include "protocol/message.h"

enum {
	MAX_PROPOSED_COMMITS = 250,
};

enum git_type {
	GIT_CHECK = MESSAGE_FIRST_OWN,
	GIT_INSPECT,
	GIT_PUSH,
	GIT_ANSWER, /* as kinds/pull/git.h describes, with an error after a failure */
};

/* It borrows all that it points to. */
struct git_job {
	enum git_type type;
	const char *directory, *url;
	int64_t port;                        /* the one to reach */
	const char *token, *ca_file, *proxy; /* each optional */
	const char *commit, *base, *branch;
	const char *previous; /* optional */
	const char *base_commit;
	bool resumed;
	int64_t most_bytes;
	int bundle;
};

/* secrets are paths that must turn out to be unreadable. The caller releases the fields. */
struct message git_job_message(const struct git_job *job, const struct strlist *secrets);
struct git_job git_job_read(const struct message *message, struct strlist *secrets);
size_t git_most_answer_bytes(const struct git_job *job);
/* Whether that is a sound answer to the job. err is its failure, or has REASON_NONE. */
bool git_answer_read(const struct git_job *job, const struct message *message, struct error *err);
