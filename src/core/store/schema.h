/* The store's tables, and the steps that bring an older format up to date. */
#pragma once

#include "core/store/db.h"

/* The format that this version writes. */
int schema_format(void);
/*
 * Refuses a file that is not a store, or is a newer one, by its first bytes alone. Closing a
 * descriptor drops a process's locks on that file, so call it before any connection is open.
 */
bool schema_check_file(const char *path, struct error *err);
/* The same for an open store, whose log may be ahead of its file. Writes nothing. */
void schema_check(struct db *db);
/* Within a transaction. */
void schema_migrate(struct db *db);
