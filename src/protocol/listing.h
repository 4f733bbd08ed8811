/*
 * What a run of the kind `list` prints. A name may hold any byte but NUL and a slash, so slashes
 * enclose it:
 *
 *   MODE [SIZE SECONDS OWNER:GROUP] ./NAME/     for each entry
 *   link[-to-directory] ./NAME/TARGET           for each of those that is a link
 *   /TOTAL DIRECTORY                            last
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buf.h"

enum {
	MAX_LISTED_ENTRIES = 5000,
	MAX_LISTING_BYTES = 4 * 1024 * 1024,
};

/* The exit codes of a read, a put or a list that a front end acts on. */
enum file_exit {
	FILE_EXIT_MISSING = 80,
	FILE_EXIT_DENIED = 83,
	FILE_EXIT_DIRECTORY_DENIED = 85,
};

/* All of its text comes from a VM. */
struct listing_entry {
	char *name;
	char *mode;                /* as ls -l has it, or only its first letter */
	char *owner;               /* USER:GROUP, or NULL */
	char *target;              /* of a link, or NULL */
	int64_t size, modified_ms; /* -1 and 0 if the VM didn't tell */
	bool is_directory;         /* or leads to one */
	bool is_link;
};

struct listing {
	char *directory;               /* absolute */
	struct listing_entry *entries; /* in the order of their names' bytes */
	size_t count;
	int64_t total; /* more than count if some were left out */
};

/* False if the text is no whole listing. Either way, the caller clears it. */
bool listing_read(const struct buf *text, struct listing *listing);
void listing_clear(struct listing *listing);
