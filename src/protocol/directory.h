/* A working directory on a VM. It is absolute, or starts at the account's home with or without ~.
 */
#pragma once

#include <stddef.h>

#include "base/json.h"

enum {
	MAX_DIRECTORY_BYTES = 1024
};

bool directory_check(const char *text, size_t len, struct error *err);
/*
 * Where path leads from directory, by text alone: without ".", ".." and doubled slashes. What
 * starts at the home begins with ~. directory is NULL for the home. The caller frees it.
 */
char *directory_resolve(const char *directory, const char *path);
/* For masking, and never to be run: the line as it would read after a cd. The caller frees it. */
char *directory_before_line(const char *directory, const char *line);
/* Appends a run's or a request's directory, if it has one. Where they differ: "/a on web1, ...". */
void directory_describe(struct buf *out, const json_t *record);
/* Appends it in at most max bytes, of which the last names get most. */
void directory_shorten(struct buf *out, const char *directory, size_t max);
