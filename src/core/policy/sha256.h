#pragma once

#include <openssl/evp.h>

#include "base/buf.h"

/* The caller frees what these give: 64 hex digits. */
char *sha256_hex(const struct buf *data);
/* For data that comes in pieces, which go to EVP_DigestUpdate. Free it with EVP_MD_CTX_free. */
EVP_MD_CTX *sha256_begin(void);
char *sha256_finish(EVP_MD_CTX *hash);
