/* Gathers a fleet's finished runs into groups that ended alike and printed the same. */
#pragma once

#include "base/json.h"

struct fold_group {
	json_t *run;        /* the first of them, which stands for all */
	struct strlist vms; /* in natural order: web2 before web10 */
	uint64_t text_hash, look_hash;
	bool is_alone;   /* it printed what is not here, so nothing is known to be the same */
	unsigned unseen; /* what its text doesn't show */
};

/* Zero-initialise it. */
struct fold {
	struct fold_group *groups;
	size_t len;
};

/* run has its output. The fold keeps a reference of its own. */
void fold_add(struct fold *fold, json_t *run);
/* For a run whose output was shown as it came. It is grouped only if it printed nothing. */
void fold_add_ending(struct fold *fold, const json_t *run);
/* To save memory, keeps only the ends of the group's standard output, within most bytes. */
void fold_shorten(struct fold_group *group, size_t most);
/* Successes first and larger groups first, so that the odd ones out come last. */
void fold_sort(struct fold *fold);
/* If the group looks like an earlier one, a sentence on how they differ, to be freed; or NULL. */
char *fold_explain(const struct fold *fold, size_t index);
/* Leaves fold empty and usable. */
void fold_free(struct fold *fold);
