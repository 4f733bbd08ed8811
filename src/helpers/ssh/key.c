#include "helpers/ssh/key.h"

#include <openssl/err.h>

#include "base/encode.h"
#include "base/text.h"
#include "helpers/ssh/certificate.h"
#include "helpers/ssh/key_file.h"

enum {
	MIN_RSA_BITS = 1024,
	MAX_COMMENT_BYTES = 200
};

static void write_authorized_key(const struct private_key *key, struct buf *line)
{
	const char *comment = buf_str(&key->comment);
	struct buf blob = {0};

	private_key_write_blob(key, key->type->name, &blob);
	buf_addf(line, "%s ", key->type->name);
	base64_encode(line, blob.data, blob.len);
	if (key->comment.len) {
		buf_addc(line, ' ');
		text_escape(line, comment,
		            utf8_prefix(comment, key->comment.len, MAX_COMMENT_BYTES), 0);
	}
	buf_free(&blob);
}

/*
 * The key is kept without its passphrase. The store seals both under one master key, so the
 * passphrase would protect nothing more, and would slow every connection down.
 */
static void keep(const struct private_key *key, struct credential *credential,
                 struct buf *public_key)
{
	buf_truncate(&credential->secrets[SECRET_KEY], 0);
	key_file_write(key, &credential->secrets[SECRET_KEY]);
	write_authorized_key(key, public_key);
}

static bool check_strength(const struct private_key *key, struct error *err)
{
	int bits = EVP_PKEY_get_bits(key->pair);

	if (key->type->family == KEY_RSA && bits < MIN_RSA_BITS)
		return failure(
			err, REASON_INVALID,
			"This RSA key has %d bits, which servers refuse. Use a longer one, or "
			"--generate-key.",
			bits);
	if (!private_key_is_sound(key))
		return failure(err, REASON_INVALID,
		               "The private key is damaged: its halves don't match. Copy the file "
		               "again.");
	return true;
}

static bool check_certificate(const struct buf *text, const struct private_key *key,
                              struct error *err)
{
	struct certificate certificate = {0};

	if (!text->len)
		return true;

	bool ok = certificate_read(&certificate, text, key, err);

	if (ok)
		ok = certificate_check_expiry(&certificate, err);
	certificate_free(&certificate);
	return ok;
}

bool key_check(struct credential *credential, struct buf *public_key, struct error *err)
{
	const struct buf *secrets = credential->secrets;
	struct private_key key = {0};
	bool ok = false;

	if (!key_file_read(&key, &secrets[SECRET_KEY], &secrets[SECRET_PASSPHRASE], err))
		goto out;
	if (!check_strength(&key, err))
		goto out;
	if (!check_certificate(&secrets[SECRET_CERTIFICATE], &key, err))
		goto out;
	keep(&key, credential, public_key);
	ok = true;
out:
	private_key_free(&key);
	ERR_clear_error();
	return ok;
}

bool key_generate(struct credential *credential, const char *comment, struct buf *public_key,
                  struct error *err)
{
	struct private_key key = {
		key_type_named("ssh-ed25519"), EVP_PKEY_Q_keygen(NULL, NULL, "ED25519"), {0}};

	if (!key.pair)
		return failure(
			err, REASON_FAILED,
			"This machine's OpenSSL can't make an ed25519 key. Make another type with "
			"ssh-keygen, and give it with --key-file.");
	buf_adds(&key.comment, comment);
	keep(&key, credential, public_key);
	private_key_free(&key);
	return true;
}
