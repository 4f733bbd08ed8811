#include "helpers/ssh/key_type.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#include "base/encode.h"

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
