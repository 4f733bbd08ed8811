/* Questions about the past. Each works on a snapshot, and may be asked on any thread. */
#pragma once

#include <stdatomic.h>

#include "store/store.h"
#include "store/visibility.h"

/* It borrows its strings, and NULL means any. Each kind of record uses the members that it has. */
struct history_filter {
	const char *vm, *user, *status, *trigger, *chat, *verdict, *approved_by, *approval, *kind;
	const char *on_behalf_of; /* "" for nobody */
	const char *state;        /* of an approval */
	const char *action, *target;
	const char *search;
	bool only_agents;
	bool only_open;        /* approvals that are pending or need review */
	int64_t since, until;  /* both included */
	int64_t after, before; /* positions in the history, neither included */
	bool oldest_first;
	struct visibility visibility;
	const atomic_bool *stop; /* set it to make the question fail with cancelled */
};

/* Matches whatever its visibility, which starts empty, allows. */
#define HISTORY_FILTER ((struct history_filter){.until = INT64_MAX, .before = INT64_MAX})

struct history_page {
	/* Asked for. A page may be shorter, to stay small. */
	size_t max_items;
	bool with_output, with_total;

	json_t *items; /* an array that the caller made */
	int64_t total; /* of this page and all that follow */
	bool more;
	int64_t after, before; /* what selects the rest */
};

bool history_runs(struct store *store, const struct history_filter *filter,
                  struct history_page *page, struct error *err);
bool history_approvals(struct store *store, const struct history_filter *filter,
                       struct history_page *page, struct error *err);
/* Of visibility, it takes vm_ids to mean entries about those VMs. */
bool history_audit(struct store *store, const struct history_filter *filter,
                   struct history_page *page, struct error *err);
/* All in one page, the latest first. */
bool history_chats(struct store *store, const struct history_filter *filter,
                   struct history_page *page, struct error *err);
/* {since, until, buckets}. An open range goes from the first matching run until now. */
json_t *history_timeline(struct store *store, const struct history_filter *filter, size_t buckets,
                         struct error *err);
