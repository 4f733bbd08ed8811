/* A working directory on a VM. It is absolute, or starts at the account's home with or without ~.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum {
	MAX_DIRECTORY_BYTES = 1024
};

bool directory_check(const char *text, size_t len, struct error *err);
/*
 * Where path leads from directory, by text alone: without ".", ".." and doubled slashes. What
 * starts at the home begins with ~. directory is NULL for the home. The caller frees it.
 */
char *directory_resolve(const char *directory, const char *path);
