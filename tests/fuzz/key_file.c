/*
 * The input is tried as a key file, and as changes to the binary inside of a real key of each type
 * and of its certificate, which random text would never reach.
 */
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "helpers/ssh/certificate.h"
#include "helpers/ssh/key.h"
#include "helpers/ssh/key_file.h"

static struct private_key keys[3];
static struct buf insides[3];

int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED)
{
	private_key_adopt(&keys[0], EVP_PKEY_Q_keygen(NULL, NULL, "ED25519"));
	private_key_adopt(&keys[1], EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256"));
	private_key_adopt(&keys[2], EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)1024));
	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		struct buf text = {0};

		key_file_write(&keys[i], &text);

		const char *body = strchr(text.data, '\n');

		base64_decode(&insides[i], body, strcspn(body, "-"));
		buf_free(&text);
	}
	return 0;
}

static void check(const void *text, size_t len)
{
	struct credential credential;
	struct buf first = {0};
	struct buf second = {0};
	struct error err;

	credential_init(&credential);
	buf_add(&credential.secrets[SECRET_KEY], text, len);
	/* What is stored must be read back as the same key. */
	if (key_check(&credential, &first, &err) &&
	    (!key_check(&credential, &second, &err) || strcmp(first.data, second.data) != 0))
		abort();
	credential_wipe(&credential);
	buf_free(&first);
	buf_free(&second);
}

/* Each three bytes are a place and a new value for it. */
static void check_changed_key(const struct buf *original, const uint8_t *data, size_t size)
{
	struct buf inside = {0};
	struct buf text = {0};

	buf_add(&inside, original->data, original->len);
	for (size_t i = 0; i + 3 <= size; i += 3)
		inside.data[(size_t)(data[i] << 8 | data[i + 1]) % inside.len] = (char)data[i + 2];
	buf_adds(&text, "-----BEGIN OPENSSH PRIVATE KEY-----\n");
	base64_encode(&text, inside.data, inside.len);
	buf_adds(&text, "\n-----END OPENSSH PRIVATE KEY-----\n");
	check(text.data, text.len);
	buf_free(&inside);
	buf_free(&text);
}

static void check_certificate_fields(const uint8_t *data, size_t size)
{
	static const char type[] = "ssh-ed25519-cert-v01@openssh.com";
	struct certificate certificate = {0};
	struct buf blob = {0};
	struct buf text = {0};
	struct error err;

	wire_put_text(&blob, type);
	wire_put_text(&blob, "nonce");
	private_key_write_public(&keys[0], &blob);
	buf_add(&blob, data, size);
	buf_addf(&text, "%s ", type);
	base64_encode(&text, blob.data, blob.len);
	if (certificate_read(&certificate, &text, &keys[0], &err))
		certificate_check_expiry(&certificate, &err);
	certificate_free(&certificate);
	buf_free(&blob);
	buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check(data, size);
	check_certificate_fields(data, size);
	if (size)
		check_changed_key(&insides[data[0] % ARRAY_LEN(insides)], data + 1, size - 1);
	return 0;
}
