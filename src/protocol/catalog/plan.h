/* A plan that has been checked against the catalog. It holds nothing of the text it came from. */
#pragma once

#include "protocol/catalog/catalog.h"

enum {
	MAX_FILTER_BYTES = 253
};

/* A plain value, which any thread may read. */
struct plan {
	const struct operation *operation;
	int limit;
	struct {
		bool given;
		int64_t number; /* also a boolean */
		char text[MAX_FILTER_BYTES + 1];
	} values[MAX_FILTERS]; /* in the order of the operation's filters */
};

/* A refusal says what is supported. */
bool plan_parse(struct plan *plan, const char *text, size_t len, struct error *err);
/* The refusal of one over MAX_PLAN_BYTES. Returns false. */
bool plan_is_too_large(struct error *err);
/* From FILTER=VALUE words, among which limit=N may be. */
bool plan_of_words(struct plan *plan, const char *operation, const struct strlist *words,
                   struct error *err);

/* A filter's value as it would be typed; NULL if it has none, or the operation lacks it. */
const char *plan_text(const struct plan *plan, const char *name);
int64_t plan_number(const struct plan *plan, const char *name, int64_t fallback);

json_t *plan_filters(const struct plan *plan);
/* What plan_parse reads. The caller frees it. */
char *plan_serialise(const struct plan *plan);
/* As the words of `catalog run`. The caller frees them. */
char *plan_words(const struct plan *plan);

bool text_is_guid(const char *text);
bool text_is_host(const char *text);
