/* A restore undoes no revocation or erasure, and forgets nothing that exists outside the store. */
#pragma once

#include "base/strlist.h"
#include "core/store/state.h"

/* The rows of a table that the replaced store has and the backup lacks, by their ids. */
struct left_rows {
	int64_t count, first, last;
};

struct carry {
	const char *user;
	struct link head; /* the backup's last link */

	bool found_sequel; /* a store that went on from the backup */
	int64_t entries;   /* that the audit log got */
	struct left_rows left_runs, left_audit;
	struct strlist unread; /* tables that were too damaged to read; the caller frees it */
};

/* Within a transaction of the restored store, whose master key is the directory's. */
void carry_over(struct store *store, struct carry *carry);
