/*
 * The two ways to take something out of the history, on the main thread. Both are audited, and
 * leave the chain whole. Until store/tidy.h has run, copies remain in the log and the index.
 */
#pragma once

#include "core/store/store.h"

#define REDACTED_TEXT "[redacted]"

/*
 * Erases a finished run's text, and all that was written in or about its request. Returns the ids
 * of the runs that changed.
 */
json_t *store_redact(struct store *store, int64_t id, const char *user, const char *note,
                     struct error *err);

/* One pass. Set the first three members, and zero the rest. */
struct retention {
	const char *user;
	int64_t days, now;

	int64_t position, old_through;          /* links */
	int64_t runs, approvals, audit_entries; /* removed so far */
	bool done;
};

/* Removes, for a few milliseconds, closed records that have not changed for that many days. */
bool store_retain(struct store *store, struct retention *retention, struct error *err);
