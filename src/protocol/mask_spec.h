/*
 * What is masked besides the built-in patterns, as data that a helper may hold. A secret is there
 * only as salted SHA-256 digests of its pieces, which test a guess and give nothing back.
 *
 * The site's spec goes to every helper that masks, so it must hold no secret that can be guessed.
 * A run's spec may, and goes only with that run.
 */
#pragma once

#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/strlist.h"

enum {
	MASK_DIGEST_BYTES = 16,
	MASK_HINTS = 1 << 16,
	SECRET_BUCKETS = 1024,
};

/* All but the digest is coarse, and only spares the masker most of the hashing. */
struct mask_piece {
	unsigned char digest[MASK_DIGEST_BYTES];
	uint16_t hint;
	uint16_t pair;   /* the pair_index of its first two bytes */
	uint8_t bound;   /* its length, rounded up */
	uint8_t is_word; /* it doesn't count as a part of a longer word */
};

/* Once it is shared it never changes, and any thread may read it. */
struct mask_spec {
	atomic_uint references;
	int64_t revision; /* of the site's, so that a helper can keep it; 0 for a run's */
	uint64_t salt;
	struct strlist patterns;
	struct mask_piece *pieces;
	size_t piece_count;
};

struct mask_spec *mask_spec_new(int64_t revision);
/* Counted references; mask_spec_new gives the first. Both accept NULL. */
struct mask_spec *mask_spec_hold(struct mask_spec *spec);
void mask_spec_release(struct mask_spec *spec);

/* A stored key or token. Under 4 bytes, it is ignored. */
void mask_spec_add_secret(struct mask_spec *spec, const char *secret, size_t len);
/* The same, but one that is guessable is not masked as a part of a longer word. */
void mask_spec_add_password(struct mask_spec *spec, const char *password, size_t len);

/* NULL gives NULL, which json_object_set_new leaves out. */
json_t *mask_spec_to_json(const struct mask_spec *spec);
/* NULL if it is missing or malformed. */
struct mask_spec *mask_spec_from_json(const json_t *object);

void mask_digest(uint64_t salt, const void *piece, size_t len, bool is_word,
                 unsigned char digest[MASK_DIGEST_BYTES]);

/* A piece's hint is a few bits of a cheap hash that starts from the salt and takes each byte. */
static inline uint64_t mask_hint_step(uint64_t rolling, int byte)
{
	rolling = (rolling ^ (uint64_t)byte) * 0x9e3779b97f4a7c15U;
	return rolling ^ rolling >> 29;
}

static inline uint16_t mask_hint(uint64_t rolling)
{
	return (uint16_t)(rolling >> 48);
}

static inline size_t pair_index(int first, int second)
{
	return (size_t)(first & 31) << 5 | (size_t)(second & 31);
}
