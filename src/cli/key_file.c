#include "cli/key_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/encode.h"
#include "base/io.h"

bool key_file_attach(json_t *secrets, const char *field, const char *path, struct error *err)
{
	struct buf content = SECRET_BUF;
	bool ok = read_file(path, MAX_SECRET_BYTES, &content, err);

	if (ok && !content.len)
		ok = failure(err, REASON_INVALID, "%s is empty. Name a file that holds the %s.",
		             path, field);
	if (ok)
		set_bytes(secrets, field, content.data, content.len);
	buf_free(&content);
	return ok;
}

bool key_file_load(json_t *secrets, const char *path, const char *cert_path, struct error *err)
{
	if (!key_file_attach(secrets, "key", path, err))
		return false;
	if (cert_path)
		return key_file_attach(secrets, "certificate", cert_path, err);

	/* As with ssh, a stale file beside the key doesn't keep the key from being used. */
	char *beside = xasprintf("%s-cert.pub", path);
	struct error ignored;

	if (key_file_attach(secrets, "certificate", beside, &ignored))
		set_bool(secrets, "certificate_optional", true);
	free(beside);
	return true;
}

/* OpenSSH's format names its cipher right after the magic. */
static bool names_a_cipher(const char *body)
{
	static const char unencrypted[] = "openssh-key-v1\0\0\0\0\4none";
	const size_t len = sizeof(unencrypted) - 1;
	struct buf blob = SECRET_BUF;
	bool decoded = base64_decode(&blob, body, strcspn(body, "-"));
	bool named = decoded && blob.len >= len && memcmp(blob.data, unencrypted, len) != 0;

	buf_free(&blob);
	return named;
}

bool key_file_is_encrypted(const json_t *secrets)
{
	static const char begin[] = "-----BEGIN OPENSSH PRIVATE KEY-----";
	const char *key = field_text_or(secrets, "key", ""), *openssh = strstr(key, begin);

	if (openssh)
		return names_a_cipher(openssh + strlen(begin));
	return strstr(key, "BEGIN ENCRYPTED PRIVATE KEY") || strstr(key, "Proc-Type: 4,ENCRYPTED");
}
