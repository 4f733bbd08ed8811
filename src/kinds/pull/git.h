/* Reading and pushing the commits of an untrusted bundle, through the confined sandboxvm-git. */
#pragma once

#include "kinds/pull/forge_session.h"
#include "protocol/git.h"

struct git_place {
	/* Made if missing. Each call works in a directory of its own below it, and removes that. */
	const char *scratch;
	/* The state directory, master key and configuration. If it could read one, git is not run.
	 */
	const struct strlist *secrets;
};

struct git_change {
	/* A file. It may leave out what is on the forge's base, and what previous holds. */
	const char *bundle;
	const char *commit;
	const char *base;
	const char *branch;
	const char *previous; /* the commit last pushed to branch; NULL if it must not exist yet */
	bool resumed;         /* an earlier try of ours may have put branch at commit already */
};

/* Whether git can be run here, confined, for that forge. Nothing is sent to it. */
bool git_check(const struct forge *forge, const struct git_place *place, struct error *err);

/*
 * What an approver must see, worked out from the forge's own base:
 *   commit
 *   base_commit  the base's tip
 *   from         where the diff starts: previous, unless there is none or the base was merged
 *                since; then where the commit forks from the base
 *   commits      oldest first: {id, author, committer, subject, message}; headers, if it has
 *                further ones; and, when there are several, patch, against one parent
 *   stat, diff
 *   files, insertions, deletions
 *   paths        all that any commit touches
 *   unshown      the binary files among them whose new content no patch has
 *   notes        a line for each merge, change of mode, link, submodule and the like
 * Read message, headers, patch and diff with field_bytes. All of it is outside text.
 *
 * Fails with too_large if those four come to more than most_bytes, and with invalid if there is
 * nothing new, no net change, or branch is not where previous says.
 */
json_t *git_inspect(struct forge_session *session, const struct git_place *place,
                    const struct git_change *change, size_t most_bytes, struct error *err);

/* Filled whether or not the push succeeded. */
struct git_pushed {
	bool untried;                   /* it ended before anything was sent */
	bool known;                     /* false: the push may or may not have arrived */
	char remote[COMMIT_ID_LEN + 1]; /* where the branch is now; "" if there is none */
	bool already;                   /* it was at the commit before this call */
};

/*
 * Moves branch forward from previous, or from nothing, to commit. base_commit is the inspection's:
 * if the base has since lost it, the push would publish commits that nobody saw, and is refused.
 */
bool git_push(struct forge_session *session, const struct git_place *place,
              const struct git_change *change, const char *base_commit, struct git_pushed *pushed,
              struct error *err);

/* Removes what calls left behind when the service was killed. Not while one is running. */
void git_sweep(const char *scratch);
