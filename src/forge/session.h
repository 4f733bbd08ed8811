/*
 * A stretch of work on one repository. All that takes a session blocks, so it is for a worker, and
 * ends at the deadline or a cancel. Call https_prepare on the main thread first.
 */
#pragma once

#include "kinds/catalog/https.h"
#include "protocol/forge.h"

/* What an App's token is minted for. */
enum forge_access {
	FORGE_READ,  /* inspect; find and get pull requests */
	FORGE_EDIT,  /* also open one, and change its title and description */
	FORGE_WRITE, /* also push, and change the draft state */
};

struct forge_credential {
	const char *app_id; /* of a GitHub App; NULL for a token */
	const char *secret; /* the App's private key as PEM, or the token; NULL for no sign-in */
};

struct forge_session {
	/* Set by the caller, who zeroes the rest. */
	const struct forge *forge;
	const char *repository;
	int64_t deadline_ms; /* on the steady clock */
	int cancel_fd;       /* cancels by becoming readable; or -1 */

	struct buf token;
	bool minted;
	struct https https;
};

/* Whether this can be the forge's write credential: an App for GitHub, a token for Gitea. */
bool forge_credential_check(enum forge_kind kind, const struct forge_credential *credential,
                            struct error *err);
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
