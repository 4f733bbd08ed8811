/* Gives each CLI its credential. Each function appends to a secret buffer. */
#pragma once

#include "core/policy/keyring.h"
#include "protocol/forge.h"

struct login {
	const struct keyring_entry *entry;
	struct buf secret;
	const struct forge *forge; /* for git and gh */
	struct buf authority;      /* the text of the forge's ca_file */
};

/* Sets up the environment and files of entry's CLI, which for a forge is gh. */
void login_write(struct buf *script, const struct login *login);
/* Adds broker.sh, for these forges. With only_url, no other is served. */
void login_write_broker(struct buf *script, const struct login *logins, size_t count,
                        const char *only_url);
