/* An inspection in the making. */
#pragma once

#include "helpers/git/helper.h"

#define EMPTY_TREE "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
#define DIFF "diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"

struct review {
	const struct git_job *job;
	size_t left; /* bytes of commits and patches */
	struct strlist commits, notes, paths, unshown;
	struct git_run run;
	struct error *err;
};

struct counts {
	int64_t files, insertions, deletions;
};

/* Leaves git's output in review->run.out. With counted, it uses up some of what may be shown. */
bool review_ask(struct review *review, bool counted, const char *const *arguments);
#define ASK(review, counted, ...) \
	review_ask(review, counted, (const char *const[]){__VA_ARGS__, NULL})
void review_note(struct review *review, const char *format, ...) PRINTF_LIKE(2, 3);

/* patch.c. Sets key to the patch between two commits, and notes what is special in it. */
bool add_patch(struct review *review, const char *from, const char *to, json_t *object,
               const char *key, struct counts *counts);
