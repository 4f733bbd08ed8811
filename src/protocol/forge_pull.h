/* Pull requests as a forge has them. Head and base are branches of the one repository. */
#pragma once

#include <stdint.h>

#include "protocol/forge.h"

enum {
	MAX_PULL_TITLE_BYTES = 240,
	MAX_PULL_BODY_BYTES = 60000,
	MAX_FORGE_TOKEN_BYTES = 4096,
};

/* What an App's token is minted for. */
enum forge_access {
	FORGE_READ,  /* inspect; find and get pull requests */
	FORGE_EDIT,  /* also open one, and change its title and description */
	FORGE_WRITE, /* also push, and change the draft state */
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
	char *node_id; /* GitHub's; it stays in sandboxvm-http */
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
/* Of the word that makes a pull request a draft on Gitea, and the spaces after it. */
size_t draft_mark_length(const char *title);
/* Needs no network, so that a proposal can be refused before anyone is asked to approve it. */
bool pull_text_check(enum forge_kind kind, const struct pull_text *text, struct error *err);
