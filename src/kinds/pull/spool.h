/*
 * What a proposal keeps on disk while it waits: its bundle, and the review that an approver reads.
 * Both are named after the review's hash, which the sealed request holds.
 */
#pragma once

#include "base/json.h"
#include "core/store/files.h"

/* Creates the directory, and removes what a crash left half written. */
bool spool_open(const char *dir, struct error *err);

/* Files that are not in the spool's care yet. Zero-initialise it. */
struct parcel {
	struct path bundle, review;
	char name[65];
};

/* These two may run on a worker. */
bool parcel_add_bundle(struct parcel *parcel, const char *dir, const char *data, size_t len,
                       struct error *err);
bool parcel_add_review(struct parcel *parcel, const char *dir, const json_t *review,
                       struct error *err);
/* Puts it under its name. The next sweep removes it, unless it is wanted by then. */
bool parcel_deliver(struct parcel *parcel, const char *dir, struct error *err);
void parcel_discard(struct parcel *parcel);

struct path spool_bundle(const char *dir, const char *name);
/* Fails if the review or its bundle is gone, or if the review is not the one that was named. */
json_t *spool_review(const char *dir, const char *name, struct error *err);
void spool_sweep(const char *dir, const struct strlist *wanted);
