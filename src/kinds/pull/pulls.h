/* What all proposals share: the spool, and the way to a forge. For the main thread. */
#pragma once

#include "core/approvals/approvals.h"
#include "core/store/pulls.h"
#include "kinds/pull/forge_session.h"
#include "kinds/pull/git.h"

enum {
	FORGE_SECONDS = 300 /* for each stretch of work with a forge */
};

/* Keeps a proposal's commits in the spool until there is a request or a run to do that. */
struct spool_hold {
	LIST_ENTRY(spool_hold) link;
	char *review; /* NULL if it has no commits */
};

struct pulls {
	struct work *work;
	struct event_base *base;
	struct store *store;
	struct config *config;
	struct inventory *inventory;
	struct scheduler *scheduler;
	struct approvals *approvals;
	char *spool, *scratch;
	struct strlist secrets;
	struct git_place place; /* never changes, so workers may read it */
	struct event *sweep;
	LIST_HEAD(, spool_hold) holds;
	LIST_HEAD(, proposal) proposals; /* those being prepared */
};

/* After approvals_load. config_path may be NULL. */
struct pulls *pulls_start(struct approvals *approvals, const char *home, const char *config_path,
                          struct error *err);
void pulls_free(struct pulls *pulls);
/* Soon removes from the spool what no request or run needs any more. */
void pulls_tidy(struct pulls *pulls);
void pulls_hold(struct pulls *pulls, struct spool_hold *hold, const struct order *order);
void pulls_release(struct pulls *pulls, struct spool_hold *hold);

/* A copy of all that a worker needs to reach one repository. */
struct forge_login {
	struct forge forge;
	char *repository, *app_id;
	struct buf secret;
};

/* What an administrator runs to add one. The caller frees it. */
char *write_credential_command(const struct forge *forge);
/* With the write credential that the actor's account has. Clear login either way. */
bool login_load(struct forge_login *login, struct pulls *pulls, const struct actor *actor,
                const struct forge *forge, const char *repository, struct error *err);
/* On a worker. Close the session either way. */
bool login_open(const struct forge_login *login, enum forge_access access, int cancel_fd,
                struct forge_session *session, struct error *err);
void login_clear(struct forge_login *login);

/* The same account, acting for the same person. */
bool pull_is_own(const struct pull *pull, const struct actor *actor);
/* Brings a record up to date with what the forge says. */
void pull_take_news(struct pull *pull, struct pulls *pulls, const struct forge_pull *news);
/* Each fills err and returns false. */
bool pull_is_not_open(const struct forge_pull *pull, struct error *err);
bool branch_is_foreign(const char *repository, const char *branch, struct error *err);
