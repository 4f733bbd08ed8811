/* A user's private key. We sign with it ourselves, so that no format depends on libssh2. */
#pragma once

#include <openssl/evp.h>

#include "base/error.h"
#include "helpers/ssh/key_type.h"

/* Zero-initialise it, and free it whether or not it was filled. */
struct private_key {
	const struct key_type *type;
	EVP_PKEY *pair;
	struct buf comment;
};

/* Takes over pair. False if SSH has no such type of key. */
bool private_key_adopt(struct private_key *key, EVP_PKEY *pair);
void private_key_free(struct private_key *key);

/* The type and fields, as in an OpenSSH key file. */
bool private_key_read_fields(struct private_key *key, struct wire *fields);
void private_key_write_fields(const struct private_key *key, struct buf *out);
/* What follows the type in a public key, and the nonce in a certificate. */
void private_key_write_public(const struct private_key *key, struct buf *out);
/* The public key, under the given name for its type. */
void private_key_write_blob(const struct private_key *key, const char *name, struct buf *out);

/* Whether the public half really is that of the private half. */
bool private_key_is_sound(const struct private_key *key);
/* Appends the body of a signature. algorithm chooses RSA's hash. */
bool private_key_sign(const struct private_key *key, struct wire algorithm, struct wire data,
                      struct buf *signature);
