/* The files in a store's directory, and durable ways to change them. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/error.h"

#define STORE_FILE "sandboxvm.db"
#define INDEX_FILE "index.db"
#define KEY_FILE "master.key"
#define NEXT_KEY_FILE "master.key.next"
#define RETIRED_KEY_PREFIX "master.key.retired-"
#define REPLACED_PREFIX "replaced-"
#define RESTORING_FILE "restoring.db"
/* Whatever a crash leaves under this name is removed at the next start. */
#define SCRATCH_PREFIX "scratch-"

struct path {
	char text[PATH_MAX];
};

struct path path_in(const char *dir, const char *name);
/* A name that is not taken: prefix and the present time. */
struct path path_dated(const char *dir, const char *prefix);

/* Explains an errno as store_failed, with the next step. Returns false. */
bool file_failure(struct error *err, const char *path, int cause);
/* -1 if there is no such file. */
int64_t file_size(const char *path);
/* Makes an empty, private scratch file. */
bool file_create_scratch(const char *dir, struct path *path, struct error *err);
void file_remove_scratch(const char *dir);
/* The file appears whole or not at all. */
bool file_write(const char *dir, const char *name, const void *data, size_t len, struct error *err);
bool file_sync(const char *path, struct error *err);
/* dir holds the new name. */
bool file_move(const char *from, const char *to, const char *dir, struct error *err);
/* With the files that SQLite keeps beside it. */
void file_remove_database(const char *path);
