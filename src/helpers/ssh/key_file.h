/* Private key files: OpenSSH's own format, PEM and PKCS#8. */
#pragma once

#include "helpers/ssh/private_key.h"

/* A passphrase that the file doesn't need is ignored. */
bool key_file_read(struct private_key *key, const struct buf *text, const struct buf *passphrase,
                   struct error *err);
/* Appends key in OpenSSH's format, without a passphrase. */
void key_file_write(const struct private_key *key, struct buf *text);
