#include "helpers/http/jwt.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "base/encode.h"
#include "base/json.h"

/* GitHub allows ten minutes. A minute at each end is left for clocks that differ. */
enum {
	BACKDATED_SECONDS = 60,
	LIFE_SECONDS = 9 * 60,
};

static void add_base64url(struct buf *out, const void *data, size_t len)
{
	size_t start = out->len;

	base64_encode(out, data, len);
	for (char *at = out->data + start; (at = strpbrk(at, "+/"));)
		*at = *at == '+' ? '-' : '_';
	buf_truncate(out, start + strcspn(out->data + start, "="));
}

static void add_part(struct buf *out, json_t *object)
{
	struct buf text = {0};

	json_append(&text, object);
	add_base64url(out, text.data, text.len);
	buf_free(&text);
	json_decref(object);
}

static EVP_PKEY *read_key(const char *text)
{
	static char no_passphrase[] = ""; /* or OpenSSL would ask at the terminal */
	BIO *source = BIO_new_mem_buf(text, -1);
	EVP_PKEY *key = source ? PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase) : NULL;

	BIO_free(source);
	if (key && EVP_PKEY_base_id(key) == EVP_PKEY_RSA)
		return key;
	EVP_PKEY_free(key);
	return NULL;
}

bool is_rsa_key(const char *pem)
{
	EVP_PKEY *key = read_key(pem);
	bool found = key != NULL;

	EVP_PKEY_free(key);
	return found;
}

static bool add_signature(struct buf *out, size_t start, EVP_PKEY *key)
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	unsigned char signature[2048];
	size_t len = sizeof(signature);
	bool ok = context && EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
	          EVP_DigestSign(context, signature, &len, (unsigned char *)out->data + start,
	                         out->len - start) == 1;

	if (ok) {
		buf_addc(out, '.');
		add_base64url(out, signature, len);
	}
	EVP_MD_CTX_free(context);
	return ok;
}

bool app_jwt(struct buf *out, const char *app_id, const char *private_key, int64_t now_ms,
             struct error *err)
{
	EVP_PKEY *key = read_key(private_key);
	json_int_t now = now_ms / 1000;
	size_t start = out->len;

	add_part(out, json_pack("{ss ss}", "alg", "RS256", "typ", "JWT"));
	buf_addc(out, '.');
	add_part(out, json_pack("{sI sI so}", "iat", now - BACKDATED_SECONDS, "exp",
	                        now + LIFE_SECONDS, "iss", json_text(app_id)));

	bool ok = key && add_signature(out, start, key);

	EVP_PKEY_free(key);
	ERR_clear_error();
	if (!ok)
		return failure(
			err, REASON_INVALID,
			"That is not a GitHub App's private key. Give the .pem file from the "
			"App's settings, as it was downloaded.");
	return true;
}
