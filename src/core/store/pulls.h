/* The pull requests that we opened, or began to, and what they fix. */
#pragma once

#include "core/store/store.h"
#include "core/store/visibility.h"

/* As last seen. */
enum pull_standing {
	STANDING_UNFINISHED, /* recorded before the push; the forge has not confirmed a number */
	STANDING_OPEN,
	STANDING_CLOSED,
	STANDING_MERGED,
};

extern const char *const pull_standing_names[4];

/* Strings are owned, and the title is masked. */
struct pull {
	int64_t id;
	enum pull_standing state;
	char *forge, *forge_url, *repository, *branch, *base;
	int64_t number; /* 0 while unfinished */
	char *url, *title;
	bool redacted; /* so the title is not taken from the forge again */
	bool draft;
	char *head;               /* the commit last known to be on the branch */
	struct strlist sent;      /* every commit that we may have put there */
	char *token;              /* in its description, to know it again after a crash */
	struct strlist fixes;     /* run:41, report:42, or a ticket */
	struct strlist approvals; /* the requests that made and changed it */
	json_t *changes;          /* for each: who approved which commit, and the outcome */
	char *user, *on_behalf_of, *trigger, *chat;
	struct target target; /* as in its runs */
	int64_t created_at, updated_at;
};

/* What is NULL or 0 matches all. */
struct pull_filter {
	const char *forge_url, *repository, *branch;
	int64_t id, number;
	const char *name; /* its URL, OWNER/NAME#NUMBER or OWNER/NAME:BRANCH */
	const char *fixes, *approval;
	const struct visibility *visibility;
};

struct pull_list {
	struct pull **items;
	size_t len;
};

void pull_list_free(struct pull_list *list);
void pull_free(struct pull *pull);
json_t *pull_to_json(const struct pull *pull);

/* Inserts, and sets the id, if that is 0. */
bool store_pull_save(struct store *store, struct pull *pull, struct error *err);
bool store_pull_delete(struct store *store, int64_t id, struct error *err);
/* The newest that matches; *pull is NULL if there is none. */
bool store_pull_find(struct store *store, const struct pull_filter *filter, struct pull **pull,
                     struct error *err);
/* Appends at most limit, newest first. */
bool store_pulls_list(struct store *store, const struct pull_filter *filter, size_t limit,
                      struct pull_list *list, struct error *err);
