/* Key files are read in a helper, a process for each call. These block, so they are for workers. */
#pragma once

#include "protocol/ssh_messages.h"

/* For the main thread. After the stop, calls that are under way and later ones fail at once. */
void ssh_keys_start(void);
void ssh_keys_stop(void);

/*
 * Checks that the key, passphrase and certificate belong together and can log in, naming what is
 * wrong otherwise. It rewrites the key without its passphrase, and gives its authorized_keys line.
 */
bool ssh_key_check(struct credential *credential, struct buf *public_key, struct error *err);
/* Puts a new ed25519 key into credential. */
bool ssh_key_generate(struct credential *credential, const char *comment, struct buf *public_key,
                      struct error *err);
/* Finds the key that ssh would prefer for a VM in the text of a known_hosts file. */
bool ssh_known_host_find(const struct buf *known_hosts, struct vm *vm, struct known_host *found,
                         struct error *err);
/* Which libssh2 the helper has. */
bool ssh_library_ask(struct ssh_library *library, struct error *err);
