#include "protocol/mask_spec.h"

/* The newer interface loads a configuration file, which a confined helper can't open. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "base/guess.h"
#include "base/io.h"
#include "base/json.h"

#define FIELD_REVISION "revision"
#define FIELD_SALT "salt"
#define FIELD_PATTERNS "patterns"
#define FIELD_PIECES "pieces"

enum {
	/* A shorter one would turn up in ordinary text, which would give it away. */
	MIN_SECRET_BYTES = 4,
	PIECE_BYTES = 128,
};

struct mask_spec *mask_spec_new(int64_t revision)
{
	struct mask_spec *spec = xcalloc(1, sizeof(*spec));

	atomic_init(&spec->references, 1);
	spec->revision = revision;
	random_bytes(&spec->salt, sizeof(spec->salt));
	return spec;
}

struct mask_spec *mask_spec_hold(struct mask_spec *spec)
{
	if (spec)
		atomic_fetch_add(&spec->references, 1);
	return spec;
}

void mask_spec_release(struct mask_spec *spec)
{
	if (!spec || atomic_fetch_sub(&spec->references, 1) > 1)
		return;
	strlist_free(&spec->patterns);
	free_wiped(spec->pieces);
	free_wiped(spec);
}

void mask_digest(uint64_t salt, const void *piece, size_t len, bool is_word,
                 unsigned char digest[MASK_DIGEST_BYTES])
{
	unsigned char whole[SHA256_DIGEST_LENGTH];
	SHA256_CTX hash;

	SHA256_Init(&hash);
	SHA256_Update(&hash, &salt, sizeof(salt));
	SHA256_Update(&hash, &is_word, sizeof(is_word));
	SHA256_Update(&hash, piece, len);
	SHA256_Final(whole, &hash);
	memcpy(digest, whole, MASK_DIGEST_BYTES);
}

static void add_piece(struct mask_spec *spec, const char *text, size_t len, bool is_word)
{
	struct mask_piece piece = {
		.pair = (uint16_t)pair_index(text[0], text[1]),
		.bound = (uint8_t)((len + 15) / 16 * 16),
		.is_word = is_word,
	};
	uint64_t rolling = spec->salt;

	for (size_t i = 0; i < len; i++)
		rolling = mask_hint_step(rolling, (unsigned char)text[i]);
	piece.hint = mask_hint(rolling);
	mask_digest(spec->salt, text, len, is_word, piece.digest);
	spec->pieces = xreallocarray(spec->pieces, spec->piece_count + 1, sizeof(piece));
	spec->pieces[spec->piece_count++] = piece;
}

/* In overlapping pieces, which bounds the masker's work. */
static void add_line(struct mask_spec *spec, const char *line, size_t len, bool is_word)
{
	size_t start = 0;

	for (; len - start > PIECE_BYTES; start += PIECE_BYTES / 2)
		add_piece(spec, line + start, PIECE_BYTES, false);
	if (len >= MIN_SECRET_BYTES)
		add_piece(spec, line + start, len - start, is_word && !start);
}

/* Line by line, so that the masker never holds a whole line back. */
static void add_lines(struct mask_spec *spec, const char *secret, size_t len, bool is_word)
{
	for (size_t start = 0, end = 0; start < len; start = ++end) {
		while (end < len && secret[end] && secret[end] != '\n' && secret[end] != '\r')
			end++;
		add_line(spec, secret + start, end - start, is_word);
	}
}

void mask_spec_add_secret(struct mask_spec *spec, const char *secret, size_t len)
{
	add_lines(spec, secret, len, false);
}

void mask_spec_add_password(struct mask_spec *spec, const char *password, size_t len)
{
	add_lines(spec, password, len, secret_is_guessable(password, len));
}

json_t *mask_spec_to_json(const struct mask_spec *spec)
{
	if (!spec)
		return NULL;

	json_t *object = json_object();

	set_list(object, FIELD_PATTERNS, &spec->patterns);
	set_int(object, FIELD_REVISION, spec->revision);
	set_int(object, FIELD_SALT, (int64_t)spec->salt);
	if (spec->piece_count)
		set_bytes(object, FIELD_PIECES, (const char *)spec->pieces,
		          spec->piece_count * sizeof(*spec->pieces));
	return object;
}

struct mask_spec *mask_spec_from_json(const json_t *object)
{
	if (!json_is_object(object))
		return NULL;

	struct mask_spec *spec = mask_spec_new(field_int(object, FIELD_REVISION, 0));
	struct buf bytes = SECRET_BUF;
	bool ok = true;

	spec->salt = (uint64_t)field_int(object, FIELD_SALT, 0);
	field_list(object, FIELD_PATTERNS, &spec->patterns);
	if (field_given(object, FIELD_PIECES))
		ok = field_bytes(object, FIELD_PIECES, &bytes);
	if (bytes.len % sizeof(*spec->pieces))
		ok = false;
	spec->piece_count = bytes.len / sizeof(*spec->pieces);
	spec->pieces = (void *)buf_take(&bytes);
	for (size_t i = 0; i < spec->piece_count; i++)
		if (spec->pieces[i].pair >= SECRET_BUCKETS)
			ok = false;
	if (ok)
		return spec;
	mask_spec_release(spec);
	return NULL;
}
