#include "helpers/ssh/private_key.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/param_build.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
	ED25519_BYTES = 32,
	MAX_POINT_BYTES = 1 + 2 * 66
};

/* OpenSSH stores those before RSA_DP, in this order. */
enum {
	RSA_N,
	RSA_E,
	RSA_D,
	RSA_QINV,
	RSA_P,
	RSA_Q,
	RSA_DP,
	RSA_DQ,
	RSA_NUMBERS
};

static const char *const rsa_names[RSA_NUMBERS] = {
	OSSL_PKEY_PARAM_RSA_N,         OSSL_PKEY_PARAM_RSA_E,
	OSSL_PKEY_PARAM_RSA_D,         OSSL_PKEY_PARAM_RSA_COEFFICIENT1,
	OSSL_PKEY_PARAM_RSA_FACTOR1,   OSSL_PKEY_PARAM_RSA_FACTOR2,
	OSSL_PKEY_PARAM_RSA_EXPONENT1, OSSL_PKEY_PARAM_RSA_EXPONENT2,
};

bool private_key_adopt(struct private_key *key, EVP_PKEY *pair)
{
	char group[64] = "";

	key->pair = pair;
	if (EVP_PKEY_is_a(pair, "ED25519"))
		key->type = key_type_named("ssh-ed25519");
	if (EVP_PKEY_is_a(pair, "RSA"))
		key->type = key_type_named("ssh-rsa");
	if (EVP_PKEY_is_a(pair, "EC") &&
	    EVP_PKEY_get_group_name(pair, group, sizeof(group), NULL)) {
		for (size_t i = 0; i < KEY_TYPE_COUNT; i++)
			if (text_equal(group, key_types[i].group))
				key->type = &key_types[i];
		EVP_PKEY_set_utf8_string_param(pair, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
		                               "uncompressed");
	}
	return key->type != NULL;
}

void private_key_free(struct private_key *key)
{
	EVP_PKEY_free(key->pair);
	buf_free(&key->comment);
	*key = (struct private_key){0};
}

static EVP_PKEY *pair_from(const char *algorithm, OSSL_PARAM_BLD *builder)
{
	OSSL_PARAM *params = OSSL_PARAM_BLD_to_param(builder);
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, algorithm, NULL);
	EVP_PKEY *pair = NULL;

	if (params && context && EVP_PKEY_fromdata_init(context) > 0)
		EVP_PKEY_fromdata(context, &pair, EVP_PKEY_KEYPAIR, params);
	EVP_PKEY_CTX_free(context);
	OSSL_PARAM_free(params);
	return pair;
}

static EVP_PKEY *read_ed25519(struct wire *fields)
{
	wire_string(fields); /* the public half, which follows from the seed */

	struct wire secret = wire_string(fields);

	if (secret.len != 2 * ED25519_BYTES)
		return NULL;
	return EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, secret.data, ED25519_BYTES);
}

static EVP_PKEY *read_ecdsa(const struct key_type *type, struct wire *fields)
{
	struct wire curve = wire_string(fields);
	struct wire point = wire_string(fields);
	BIGNUM *secret = wire_number(fields);
	OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
	EVP_PKEY *pair = NULL;

	if (!builder || !wire_is(curve, type->curve) || !point.len || BN_is_zero(secret))
		goto out;
	if (!OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, type->group, 0))
		goto out;
	if (!OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.data,
	                                      point.len))
		goto out;
	if (OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_PRIV_KEY, secret))
		pair = pair_from("EC", builder);
out:
	OSSL_PARAM_BLD_free(builder);
	BN_clear_free(secret);
	return pair;
}

/* d mod (prime - 1), which OpenSSH's files leave out; or NULL. */
static BIGNUM *exponent_for(const BIGNUM *d, const BIGNUM *prime)
{
	BN_CTX *scratch = BN_CTX_secure_new();
	BIGNUM *order = BN_secure_new(), *exponent = BN_secure_new();

	if (!scratch || !order || !exponent || !BN_sub(order, prime, BN_value_one()))
		abort();
	if (!BN_mod(exponent, d, order, scratch)) {
		BN_clear_free(exponent);
		exponent = NULL;
	}
	BN_clear_free(order);
	BN_CTX_free(scratch);
	return exponent;
}

static EVP_PKEY *read_rsa(struct wire *fields)
{
	BIGNUM *numbers[RSA_NUMBERS];
	OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
	EVP_PKEY *pair = NULL;

	for (int i = 0; i < RSA_DP; i++)
		numbers[i] = wire_number(fields);
	BN_set_flags(numbers[RSA_D], BN_FLG_CONSTTIME);
	numbers[RSA_DP] = exponent_for(numbers[RSA_D], numbers[RSA_P]);
	numbers[RSA_DQ] = exponent_for(numbers[RSA_D], numbers[RSA_Q]);
	if (!builder || !numbers[RSA_DP] || !numbers[RSA_DQ])
		goto out;
	for (int i = 0; i < RSA_NUMBERS; i++)
		if (!OSSL_PARAM_BLD_push_BN(builder, rsa_names[i], numbers[i]))
			goto out;
	pair = pair_from("RSA", builder);
out:
	for (int i = 0; i < RSA_NUMBERS; i++)
		BN_clear_free(numbers[i]);
	OSSL_PARAM_BLD_free(builder);
	return pair;
}

bool private_key_read_fields(struct private_key *key, struct wire *fields)
{
	key->type = key_type_of(*fields);
	wire_string(fields);
	if (!key->type)
		return false;
	if (key->type->family == KEY_ED25519)
		key->pair = read_ed25519(fields);
	else if (key->type->family == KEY_ECDSA)
		key->pair = read_ecdsa(key->type, fields);
	else
		key->pair = read_rsa(fields);
	return key->pair && !fields->bad;
}

/* A field that OpenSSL withholds is written empty, and the key then fails to be read back. */
static void put_number(struct buf *out, const EVP_PKEY *pair, const char *name)
{
	BIGNUM *number = NULL;

	if (EVP_PKEY_get_bn_param(pair, name, &number))
		wire_put_number(out, number);
	else
		wire_put_u32(out, 0);
	BN_clear_free(number);
}

void private_key_write_public(const struct private_key *key, struct buf *out)
{
	unsigned char point[MAX_POINT_BYTES];
	size_t len = 0;

	if (key->type->family == KEY_RSA) {
		put_number(out, key->pair, rsa_names[RSA_E]);
		put_number(out, key->pair, rsa_names[RSA_N]);
		return;
	}
	if (key->type->curve)
		wire_put_text(out, key->type->curve);
	if (!EVP_PKEY_get_octet_string_param(key->pair, OSSL_PKEY_PARAM_PUB_KEY, point,
	                                     sizeof(point), &len))
		len = 0;
	wire_put_string(out, point, len);
}

void private_key_write_blob(const struct private_key *key, const char *name, struct buf *out)
{
	wire_put_text(out, name);
	private_key_write_public(key, out);
}

static void put_ed25519_secret(struct buf *out, const EVP_PKEY *pair)
{
	unsigned char both[2 * ED25519_BYTES];
	size_t len = ED25519_BYTES;
	bool ok = EVP_PKEY_get_raw_private_key(pair, both, &len);

	if (ok)
		ok = EVP_PKEY_get_raw_public_key(pair, both + ED25519_BYTES, &len);
	wire_put_string(out, both, ok ? sizeof(both) : 0);
	explicit_bzero(both, sizeof(both));
}

void private_key_write_fields(const struct private_key *key, struct buf *out)
{
	wire_put_text(out, key->type->name);
	switch (key->type->family) {
	case KEY_ED25519:
		private_key_write_public(key, out);
		put_ed25519_secret(out, key->pair);
		break;
	case KEY_ECDSA:
		private_key_write_public(key, out);
		put_number(out, key->pair, OSSL_PKEY_PARAM_PRIV_KEY);
		break;
	case KEY_RSA:
		for (int i = 0; i < RSA_DP; i++)
			put_number(out, key->pair, rsa_names[i]);
		break;
	}
}

static bool sign(EVP_PKEY *pair, const char *digest, struct wire data, struct buf *out)
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	size_t len = (size_t)EVP_PKEY_get_size(pair);
	unsigned char *room = (unsigned char *)buf_reserve(out, len);
	bool ok = context != NULL;

	if (ok)
		ok = EVP_DigestSignInit_ex(context, NULL, digest, NULL, NULL, pair, NULL) > 0;
	if (ok)
		ok = EVP_DigestSign(context, room, &len, data.data, data.len) > 0;
	buf_advance(out, ok ? len : 0);
	EVP_MD_CTX_free(context);
	return ok;
}

bool private_key_is_sound(const struct private_key *key)
{
	const char *digest = key->type->family == KEY_ED25519 ? NULL : "SHA256";
	struct wire data = wire_of("sample", 6);
	struct buf signature = {0};
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	bool ok = context != NULL;

	if (ok)
		ok = sign(key->pair, digest, data, &signature);
	if (ok)
		ok = EVP_DigestVerifyInit_ex(context, NULL, digest, NULL, NULL, key->pair, NULL) >
		     0;
	if (ok)
		ok = EVP_DigestVerify(context, (unsigned char *)signature.data, signature.len,
		                      data.data, data.len) == 1;
	EVP_MD_CTX_free(context);
	buf_free(&signature);
	return ok;
}

static bool sign_ecdsa(const struct private_key *key, struct wire data, struct buf *signature)
{
	struct buf der = {0};
	ECDSA_SIG *parts = NULL;

	if (sign(key->pair, key->type->digest, data, &der)) {
		const unsigned char *at = (unsigned char *)der.data;

		parts = d2i_ECDSA_SIG(NULL, &at, (long)der.len);
	}
	buf_free(&der);
	if (!parts)
		return false;
	wire_put_number(signature, ECDSA_SIG_get0_r(parts));
	wire_put_number(signature, ECDSA_SIG_get0_s(parts));
	ECDSA_SIG_free(parts);
	return true;
}

bool private_key_sign(const struct private_key *key, struct wire algorithm, struct wire data,
                      struct buf *signature)
{
	/* The name of a certificate's algorithm starts with that of its key's. */
	struct wire stem = wire_take(&algorithm, strlen("rsa-sha2-512"));

	if (key->type->family == KEY_ECDSA)
		return sign_ecdsa(key, data, signature);
	if (wire_is(stem, "rsa-sha2-512"))
		return sign(key->pair, "SHA512", data, signature);
	if (wire_is(stem, "rsa-sha2-256"))
		return sign(key->pair, "SHA256", data, signature);
	return sign(key->pair, key->type->digest, data, signature);
}
