/* Copying a store that is in use, and putting such a copy in a store's place. */
#pragma once

#include <stdatomic.h>

#include "core/store/store.h"

struct backup {
	int fd; /* a file without a name, which the caller reads and closes */
	char head[65];
};

/* On any thread. Setting *stop, if given, makes it fail. */
bool store_backup(struct store *store, const atomic_bool *stop, struct backup *backup,
                  struct error *err);

/*
 * While no service uses dir: checks the backup in file, and makes it the store. What was there
 * is kept in a folder beside it. Without key_file, the master keys in dir are tried. The result
 * has message, records, head, and replaced (that folder, or null).
 */
json_t *store_restore(const char *dir, const char *file, const char *key_file,
                      const struct kinds *kinds, struct error *err);
