/*
 * A download on its way to a local file. The file is untouched until the draft is whole, and then
 * only its content changes: owner, group, mode, ACL, label and links are as after `cat >`.
 */
#pragma once

#include "base/error.h"

struct draft {
	char *path;   /* of the draft itself; NULL if there is none */
	char *target; /* which it is beside */
	int fd;
};

/* target is a regular file, or doesn't exist. Sets errno if it fails. */
bool draft_open(struct draft *draft, const char *target);
bool draft_commit(struct draft *draft, struct error *err);
/* Also after a failure, and for one that is all zeros. */
void draft_close(struct draft *draft);
