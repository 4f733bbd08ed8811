/* Questions about the past. Each works on a snapshot, and may be asked on any thread. */
#pragma once

#include <stdatomic.h>

#include "core/store/store.h"
#include "core/store/visibility.h"

enum guarded_filter {
	GUARDED_OR_NOT,
	GUARDED_ONLY,
	GUARDED_NEVER,
};

/* It borrows its strings, and NULL means any. Each kind of record uses the members that it has. */
struct history_filter {
	/*
	 * Any of several names, between commas. Only vm heeds letter case, and for the audit log it
	 * is the target. user is who asked, or the person whose agent did.
	 */
	const char *vm, *user, *chat, *approved_by, *approval, *action, *ticket, *except_kind;
	const char *status, *trigger, *verdict, *kind;
	const char *on_behalf_of; /* "" for nobody */
	const char *state;        /* of an approval, or of the one that held a run */
	const char *search;
	enum guarded_filter guarded;
	int64_t fleet; /* 0 for any run */
	bool only_agents;
	const char *runbook;   /* as chat */
	bool only_repeatable;  /* approvals that were given for a while */
	bool only_standing;    /* approvals that still stand */
	bool only_cut;         /* runs whose output was not all stored */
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
	/* Of a fleet's several matches, only the latest, with fleet_summary. The total has them
	 * all. */
	bool folded;

	json_t *items; /* an array that the caller made */
	int64_t total; /* of this page and all that follow */
	bool more;
	int64_t after, before; /* what selects the rest */
};

bool history_runs(struct store *store, const struct history_filter *filter,
                  struct history_page *page, struct error *err);
bool history_count_runs(struct store *store, const struct history_filter *filter, int64_t *count,
                        struct error *err);
/* Appends to an array. */
bool history_run_ids(struct store *store, const struct history_filter *filter, json_t *ids,
                     struct error *err);
bool history_approvals(struct store *store, const struct history_filter *filter,
                       struct history_page *page, struct error *err);
/* Of visibility, it takes targets, which must be VMs, to mean entries about them. */
bool history_audit(struct store *store, const struct history_filter *filter,
                   struct history_page *page, struct error *err);
/* All in one page, the latest first. */
bool history_chats(struct store *store, const struct history_filter *filter,
                   struct history_page *page, struct error *err);
/* Appends the names of the deleted VMs that had a tag, unless a VM has that name again. */
bool history_deleted_vms(struct store *store, const char *tag, const atomic_bool *stop,
                         struct strlist *names, struct error *err);
/* Appends each action that the audit log has. */
bool history_actions(struct store *store, const atomic_bool *stop, struct strlist *actions,
                     struct error *err);
/* {since, until, buckets}. An open range goes from the first matching run until now. */
json_t *history_timeline(struct store *store, const struct history_filter *filter, size_t buckets,
                         struct error *err);
