/*
 * A stretch of work on one repository, through a sandboxvm-http of its own. All that takes a
 * session blocks, so it is for a worker, and ends at the deadline or a cancel.
 */
#pragma once

#include "core/helpers/http.h"

struct forge_credential {
	const char *app_id; /* of a GitHub App; NULL for a token */
	const char *secret; /* the App's private key as PEM, or the token; NULL for no sign-in */
};

struct forge_session {
	/* Set by the caller, who zeroes the rest, and may move the deadline between calls. */
	const struct forge *forge;
	const char *repository;
	int64_t deadline_ms; /* on the steady clock */
	int cancel_fd;       /* cancels by becoming readable; or -1 */

	struct buf token; /* for git */
	bool minted;
	struct http http;
};

/*
 * More than FORGE_READ takes a write credential and a repository that the forge admits. Close the
 * session whether or not this succeeds.
 */
bool forge_open(struct forge_session *session, const struct forge_credential *credential,
                enum forge_access access, struct error *err);
/*
 * Revokes a minted token, even after a cancel or the deadline, which can take 10 s more. False
 * means only that the token lives out its hour: the work that was done stands.
 */
bool forge_close(struct forge_session *session, struct error *err);

/* The caller frees it. */
char *forge_default_branch(struct forge_session *session, struct error *err);
/* tip is "" if there is no such branch. */
bool forge_branch_tip(struct forge_session *session, const char *branch,
                      char tip[COMMIT_ID_LEN + 1], struct error *err);
/* Each of the rest leaves pull empty after a failure. */

/*
 * One of that head: open against that base, or with mark (which may be NULL) in its description,
 * whatever has become of it. Otherwise number is 0.
 */
bool forge_pull_find(struct forge_session *session, const char *head, const char *base,
                     const char *mark, struct forge_pull *pull, struct error *err);
bool forge_pull_get(struct forge_session *session, int64_t number, struct forge_pull *pull,
                    struct error *err);
/* Gives what forge_pull_find finds, or else opens one: calling it again makes no second. */
bool forge_pull_open(struct forge_session *session, const char *head, const char *base,
                     const char *mark, const struct pull_text *text, struct forge_pull *pull,
                     struct error *err);
/* Safe to repeat. Refuses one that is no longer open. */
bool forge_pull_update(struct forge_session *session, int64_t number, const struct pull_text *text,
                       struct forge_pull *pull, struct error *err);
