/* Gathers a fleet's finished runs into groups that ended alike and printed the same. */
#pragma once

#include "base/json.h"

struct fold_group {
	json_t *run;        /* the first of them, which stands for all */
	struct strlist vms; /* in natural order: web2 before web10 */
};

/* Zero-initialise it. */
struct fold {
	struct fold_group *groups;
	size_t len;
};

/* run has its output. The fold keeps a reference of its own. */
void fold_add(struct fold *fold, json_t *run);
/* Successes first and larger groups first, so that the odd ones out come last. */
void fold_sort(struct fold *fold);
/* Leaves fold empty and usable. */
void fold_free(struct fold *fold);
