/* Users' keys and hosts' keys, apart from any connection. */
#pragma once

#include "base/error.h"
#include "protocol/credential.h"
#include "protocol/host_key.h"

/*
 * Checks that the key, passphrase and certificate belong together and can log in, naming what is
 * wrong otherwise, and tidies their text. Appends the authorized_keys line to public_key.
 * A passphrase makes it slow.
 */
bool key_check(struct credential *credential, struct buf *public_key, struct error *err);
/* Puts a new ed25519 key into credential. */
bool key_generate(struct credential *credential, const char *comment, struct buf *public_key,
                  struct error *err);

/* Finds the key that ssh would prefer for a host in the text of a known_hosts file. */
bool known_hosts_find(const char *text, size_t len, const char *host, int port,
                      struct known_host *found, struct error *err);
