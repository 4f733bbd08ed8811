/* Pull requests, through the forge's API. Head and base are branches of the one repository. */
#pragma once

#include "forge/session.h"

enum {
	MAX_PULL_TITLE_BYTES = 240,
	MAX_PULL_BODY_BYTES = 60000,
};

enum pull_state {
	PULL_OPEN,
	PULL_CLOSED,
	PULL_MERGED,
};

/* Zero-initialise it, and clear it whether or not the call succeeded. */
struct forge_pull {
	int64_t number; /* 0: there is none */
	char *url;      /* for a person */
	char *title;    /* without Gitea's mark of a draft */
	char *body;
	char *head, *base;
	char *node_id; /* GitHub's */
	enum pull_state state;
	bool draft;
};

enum draft_change {
	DRAFT_KEEP,
	DRAFT_YES,
	DRAFT_NO,
};

/* NULL and DRAFT_KEEP change nothing. */
struct pull_text {
	const char *title;
	const char *body;
	enum draft_change draft;
};

void forge_pull_clear(struct forge_pull *pull);
/* Needs no network, so that a proposal can be refused before anyone is asked to approve it. */
bool pull_text_check(enum forge_kind kind, const struct pull_text *text, struct error *err);

/* The caller frees it. */
char *forge_default_branch(struct forge_session *session, struct error *err);
/* tip is "" if there is no such branch. */
bool forge_branch_tip(struct forge_session *session, const char *branch,
                      char tip[COMMIT_ID_LEN + 1], struct error *err);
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
