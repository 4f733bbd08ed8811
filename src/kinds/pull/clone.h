/* The two runs that read a clone in a workspace. Nothing that they print is trusted. */
#pragma once

#include "core/scheduler/job.h"

enum {
	MAX_BUNDLE_BYTES = 16 * 1024 * 1024
};

extern const struct run_kind clone_read_kind;

/* Strings are owned, and NULL where there is none. */
struct clone {
	char *directory, *origin, *branch;
};

/* The forge's branches, which let the bundle leave out what is there. previous may be NULL. */
struct bundle_range {
	const char *branch, *base, *base_tip, *previous;
};

/* directory may be NULL, for the only clone. */
struct order *clone_locate_order(const char *directory);
/* From the finished job of that order. Fails with not_found if there is no clone. */
bool clone_read(struct clone *clone, const struct job *job, struct error *err);
void clone_clear(struct clone *clone);

struct order *clone_bundle_order(const struct clone *clone, const struct bundle_range *range);

enum bundling {
	BUNDLE_MADE,
	BUNDLE_NOT_NEEDED, /* no such branch, or nothing new on it; err says which */
	BUNDLE_FAILED,
};

/* From the finished job of that order. The caller frees *commit. */
enum bundling clone_take_bundle(struct job *job, char **commit, struct buf *bundle,
                                struct error *err);
