/* The parts of sandboxvm-git. It does one job in the current directory, and ends. */
#pragma once

#include "base/json.h"
#include "protocol/git.h"

/* Without refs/ in front, with which it would name a file too. */
#define BASE_REF "base"

struct commit_id {
	char text[COMMIT_ID_LEN + 1];
};

/* run.c */

struct git_run {
	/* Set if it talks to the forge. Only then does it get the token. */
	const struct git_job *online;
	int input;   /* a descriptor; 0 for none */
	size_t most; /* bytes of output, beyond which it is too_large; 0 for the usual */

	struct buf out;
	int status; /* -1 if it didn't exit by itself */
};

/* True if it exits with 0; otherwise err has git's own words. The caller frees run->out. */
bool git_run(struct git_run *run, const char *const *arguments, struct error *err);
#define GIT(run, err, ...) git_run(run, (const char *const[]){__VA_ARGS__, NULL}, err)

/* repository.c */

/* Before confinement. Adds the directories that git may write to, which hold no configuration. */
bool repository_create(struct strlist *writable, struct error *err);
/* Runs git on the forge, and turns its words into a cause and a next step. out is optional. */
bool remote_run(const struct git_job *job, const char *doing, struct buf *out, struct error *err,
                const char *const *arguments);
#define REMOTE(job, doing, out, err, ...) \
	remote_run(job, doing, out, err, (const char *const[]){__VA_ARGS__, NULL})
/* Where the branch is on the forge; "" if there is none. */
bool remote_tip(const struct git_job *job, struct commit_id *tip, bool *has_base,
                struct error *err);
/* Fails unless the forge is as the job expects it. */
bool remote_check(const struct git_job *job, const struct commit_id *tip, bool has_base,
                  struct error *err);
/* Fetches the base, adds the bundle, and checks that commit is there and builds on previous. */
bool repository_fill(const struct git_job *job, struct error *err);
bool is_ancestor(const char *older, const char *newer);

/* inspect.c and push.c, which fill the replies that kinds/pull/git.h describes. */

bool inspect(const struct git_job *job, json_t *reply, struct error *err);
bool push(const struct git_job *job, json_t *reply, struct error *err);
