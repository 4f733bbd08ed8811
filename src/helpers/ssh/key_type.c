#include "helpers/ssh/key_type.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#include "base/encode.h"
#include "base/text.h"

const struct key_type key_types[KEY_TYPE_COUNT] = {
	{"ssh-ed25519", KEY_ED25519, "ED25519", "ed25519", "ssh-ed25519", 256, NULL, NULL, NULL},
	{"ecdsa-sha2-nistp256", KEY_ECDSA, "ECDSA", "ecdsa", "ecdsa-sha2-nistp256", 256, "nistp256",
         "prime256v1", "SHA256"},
	{"ecdsa-sha2-nistp384", KEY_ECDSA, "ECDSA", "ecdsa", "ecdsa-sha2-nistp384", 384, "nistp384",
         "secp384r1", "SHA384"},
	{"ecdsa-sha2-nistp521", KEY_ECDSA, "ECDSA", "ecdsa", "ecdsa-sha2-nistp521", 521, "nistp521",
         "secp521r1", "SHA512"},
	{"ssh-rsa", KEY_RSA, "RSA", "rsa", "rsa-sha2-512,rsa-sha2-256,ssh-rsa", 0, NULL, NULL,
         "SHA1"},
};

const struct key_type *key_type_named(const char *name)
{
	for (size_t i = 0; i < KEY_TYPE_COUNT; i++)
		if (text_equal(name, key_types[i].name))
			return &key_types[i];
	return NULL;
}

const struct key_type *key_type_of(struct wire blob)
{
	struct wire name = wire_string(&blob);

	for (size_t i = 0; i < KEY_TYPE_COUNT; i++)
		if (wire_is(name, key_types[i].name))
			return &key_types[i];
	return NULL;
}

static int modulus_bits(struct wire blob)
{
	wire_string(&blob); /* the type */
	wire_string(&blob); /* the exponent */

	BIGNUM *modulus = wire_number(&blob);
	int bits = BN_num_bits(modulus);

	BN_clear_free(modulus);
	return bits;
}

bool key_summarize(struct wire blob, struct key_summary *summary)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	struct buf text = {0};

	summary->type = key_type_of(blob);
	if (!summary->type)
		return false;
	summary->bits = summary->type->bits ? summary->type->bits : modulus_bits(blob);
	base64_encode(&text, SHA256(blob.data, blob.len, digest), sizeof(digest));
	snprintf(summary->fingerprint, sizeof(summary->fingerprint), "SHA256:%.*s",
	         (int)strcspn(text.data, "="), text.data);
	buf_free(&text);
	return true;
}
