#include "helpers/ssh/bcrypt_pbkdf.h"

#include <openssl/sha.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
	SUBKEYS = 18,
	STATE_WORDS = SUBKEYS + 4 * 256, /* the subkeys, then four S-boxes */
	DIGEST_WORDS = SHA512_DIGEST_LENGTH / 4,
	HASH_BYTES = 32,
	GUARD_BITS = 64,
};

/* Blowfish starts from the binary digits of pi. */
static uint32_t pi_fraction[STATE_WORDS];

/* Adds factor * arctan(1 / x) to a fixed-point sum, or subtracts it. */
static bool add_arctan(BIGNUM *sum, BN_ULONG factor, BN_ULONG x, bool subtract)
{
	BIGNUM *power = BN_new();
	BIGNUM *term = BN_new();
	bool ok = power && term && BN_set_word(power, factor * x) &&
	          BN_lshift(power, power, STATE_WORDS * 32 + GUARD_BITS);

	for (BN_ULONG n = 1; ok && !BN_is_zero(power); n += 2, subtract = !subtract) {
		BN_div_word(power, x * x);
		ok = BN_copy(term, power) && BN_div_word(term, n) != (BN_ULONG)-1 &&
		     (subtract ? BN_sub(sum, sum, term) : BN_add(sum, sum, term));
	}
	BN_free(power);
	BN_free(term);
	return ok;
}

static void read_words(uint32_t *words, size_t count, const void *bytes)
{
	struct wire wire = wire_of(bytes, count * 4);

	for (size_t i = 0; i < count; i++)
		words[i] = wire_u32(&wire);
}

/* Machin's formula: pi = 16 arctan(1/5) - 4 arctan(1/239). */
static void compute_pi(void)
{
	unsigned char digits[1 + STATE_WORDS * 4 + GUARD_BITS / 8];
	BIGNUM *pi = BN_new();

	if (!pi || !add_arctan(pi, 16, 5, false) || !add_arctan(pi, 4, 239, true) ||
	    BN_bn2binpad(pi, digits, sizeof(digits)) < 0)
		abort();
	read_words(pi_fraction, STATE_WORDS, digits + 1);
	BN_free(pi);
}

static uint32_t substitute(const uint32_t *boxes, uint32_t x)
{
	return ((boxes[x >> 24] + boxes[256 + (x >> 16 & 255)]) ^ boxes[512 + (x >> 8 & 255)]) +
	       boxes[768 + (x & 255)];
}

static void encipher(const uint32_t *state, uint32_t block[2])
{
	uint32_t left = block[0] ^ state[0];
	uint32_t right = block[1];

	for (size_t i = 1; i < SUBKEYS - 1; i += 2) {
		right ^= substitute(state + SUBKEYS, left) ^ state[i];
		left ^= substitute(state + SUBKEYS, right) ^ state[i + 1];
	}
	block[0] = right ^ state[SUBKEYS - 1];
	block[1] = left;
}

/* The key schedule of bcrypt. salt may be NULL. */
static void expand(uint32_t *state, const uint32_t *key, const uint32_t *salt)
{
	uint32_t block[2] = {0, 0};

	for (size_t i = 0; i < SUBKEYS; i++)
		state[i] ^= key[i % DIGEST_WORDS];
	for (size_t i = 0; i < STATE_WORDS; i += 2) {
		if (salt) {
			block[0] ^= salt[i % DIGEST_WORDS];
			block[1] ^= salt[(i + 1) % DIGEST_WORDS];
		}
		encipher(state, block);
		state[i] = block[0];
		state[i + 1] = block[1];
	}
}

static void digest_words(uint32_t words[DIGEST_WORDS], const void *data, size_t len)
{
	unsigned char digest[SHA512_DIGEST_LENGTH];

	SHA512(data, len, digest);
	read_words(words, DIGEST_WORDS, digest);
	explicit_bzero(digest, sizeof(digest));
}

static void hash(const uint32_t *key, const void *data, size_t len, unsigned char out[HASH_BYTES])
{
	uint32_t state[STATE_WORDS];
	uint32_t salt[DIGEST_WORDS];
	uint32_t text[HASH_BYTES / 4];

	digest_words(salt, data, len);
	memcpy(state, pi_fraction, sizeof(state));
	expand(state, key, salt);
	for (int i = 0; i < 64; i++) {
		expand(state, salt, NULL);
		expand(state, key, NULL);
	}
	read_words(text, ARRAY_LEN(text), "OxychromaticBlowfishSwatDynamite");
	for (size_t i = 0; i < 64 * ARRAY_LEN(text); i += 2)
		encipher(state, text + i % ARRAY_LEN(text));
	for (size_t i = 0; i < HASH_BYTES; i++)
		out[i] = (unsigned char)(text[i / 4] >> 8 * (i % 4));
	explicit_bzero(state, sizeof(state));
	explicit_bzero(text, sizeof(text));
}

void bcrypt_derive(struct wire passphrase, struct wire salt, uint32_t rounds, unsigned char *key,
                   size_t key_len)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t blocks = (key_len + HASH_BYTES - 1) / HASH_BYTES;
	uint32_t secret[DIGEST_WORDS];
	unsigned char link[HASH_BYTES];

	pthread_once(&once, compute_pi);
	digest_words(secret, passphrase.data, passphrase.len);
	memset(key, 0, key_len);
	for (size_t block = 0; block < blocks; block++) {
		struct buf first = {0};

		buf_add(&first, salt.data, salt.len);
		wire_put_u32(&first, (uint32_t)block + 1);
		for (uint32_t round = 0; round < rounds; round++) {
			if (round == 0)
				hash(secret, first.data, first.len, link);
			else
				hash(secret, link, sizeof(link), link);
			/* Unlike PBKDF2, the blocks are interleaved. */
			for (size_t i = 0; i * blocks + block < key_len; i++)
				key[i * blocks + block] ^= link[i];
		}
		buf_free(&first);
	}
	explicit_bzero(secret, sizeof(secret));
	explicit_bzero(link, sizeof(link));
}
