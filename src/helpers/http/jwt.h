/* The token with which a GitHub App proves who it is. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

/* A private one, without a passphrase. */
bool is_rsa_key(const char *pem);
/* Appends an RS256 JSON Web Token that is good for some minutes around now. */
bool app_jwt(struct buf *out, const char *app_id, const char *private_key, int64_t now_ms,
             struct error *err);
