/* A private key on its way from the user's disk to the service, which checks it. */
#pragma once

#include "base/json.h"

/*
 * Sets key in secrets, and certificate if there is one: from cert_path, or with NULL from
 * PATH-cert.pub, as ssh does.
 */
bool key_file_load(json_t *secrets, const char *path, const char *cert_path, struct error *err);
/* Whether the key in secrets needs a passphrase. */
bool key_file_is_encrypted(const json_t *secrets);
/* Reads a file of at most MAX_SECRET_BYTES into a field. An empty one is an error. */
bool key_file_attach(json_t *secrets, const char *field, const char *path, struct error *err);
