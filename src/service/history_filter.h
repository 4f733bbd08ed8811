/* A request's filters as a question for the store, and what its answer may lack. */
#pragma once

#include "core/store/history.h"
#include "service/service.h"

struct call_filter {
	struct history_filter store; /* borrows from the call, and from names */
	struct strlist vms;          /* with each tag replaced by the VMs that have it */
	struct strlist tags;
	char *names;
	bool completed;
	bool unmatched_pattern; /* a name has * or ?, and no record has matched yet */
	json_t *unknown_tags;   /* for each that no registered VM has, the complaint */
	json_t *unknown_names;  /* likewise, until a record turns out to have the name */
};

/* Clear it either way. The table of requests has refused what a request doesn't take. */
bool call_filter_read(struct call_filter *filter, const struct call *call, struct error *err);
/* On a worker, once its visibility is set: adds the deleted VMs that had a tag. */
bool call_filter_complete(struct call_filter *filter, struct store *store, struct error *err);
/* Tells it of a record that matched. */
void call_filter_note_match(struct call_filter *filter, const json_t *record);
/* Appends a sentence for each VM name that is neither registered nor was in a match,
 * and for what looks like a pattern. */
void call_filter_warn(const struct call_filter *filter, json_t *warnings);
void call_filter_clear(struct call_filter *filter);
