/* What the host's name service says of one user. It blocks, so it is for workers and start-up. */
#pragma once

#include <sys/types.h>

#include "base/strlist.h"

struct user_entry {
	/* The question: by name if that is set, and otherwise by uid. */
	char *name;
	uid_t uid;
	struct strlist earlier_groups;

	enum {
		USER_FOUND,
		USER_ABSENT,
		USER_UNKNOWN, /* the name service failed */
	} outcome;
	struct strlist groups;
	struct strlist unconfirmed; /* the earlier groups about which it gave no answer */
};

/* Sets name and uid if the user is found. */
void user_entry_read(struct user_entry *entry);
void user_entry_clear(struct user_entry *entry);
