/* The store's tables, and the steps that bring an older format up to date. */
#pragma once

#include "core/store/db.h"
#include "protocol/target.h"

/*
 * Refuses a file that is not a store, or is a newer one, by its first bytes alone. Closing a
 * descriptor drops a process's locks on that file, so call it before any connection is open.
 */
bool schema_check_file(const char *path, struct error *err);
/* The same for an open store, whose log may be ahead of its file. Writes nothing. */
void schema_check(struct db *db);
/* Within a transaction. */
void schema_migrate(struct db *db);
/*
 * The target of a record from before format 7. It is worked out at each reading, because a value
 * that a migration wrote would lie outside the record's digest, and could be altered unnoticed.
 */
struct target schema_old_target(int64_t vm_id);
