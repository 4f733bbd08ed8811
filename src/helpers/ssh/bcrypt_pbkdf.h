/* The derivation that protects OpenSSH's key files. Neither OpenSSL nor libssh2 exports it. */
#pragma once

#include "protocol/wire.h"

void bcrypt_derive(struct wire passphrase, struct wire salt, uint32_t rounds, unsigned char *key,
                   size_t key_len);
