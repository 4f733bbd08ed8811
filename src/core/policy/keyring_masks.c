/* The forms in which a command might print a credential's secret. */
#include <ctype.h>
#include <string.h>

#include "base/encode.h"
#include "base/json.h"
#include "core/policy/keyring.h"

enum {
	BASE64_COLUMNS = 76,
	/* Less than this of a key's line gives nothing away, and might turn up by chance. */
	MIN_FRAGMENT_BYTES = 12,
};

static void add_base64_text(struct mask_spec *spec, const char *text, size_t len)
{
	mask_spec_add_secret(spec, text, len);
	for (size_t at = 0; at + MIN_FRAGMENT_BYTES <= len; at += BASE64_COLUMNS)
		mask_spec_add_secret(spec, text + at,
		                     len - at < BASE64_COLUMNS ? len - at : BASE64_COLUMNS);
}

/* Whole groups of three bytes encode alike whatever surrounds them, as in "user:SECRET". */
static void add_base64(struct mask_spec *spec, const char *secret, size_t len)
{
	for (size_t skip = 0; skip < 3 && skip < len; skip++) {
		struct buf text = SECRET_BUF;

		base64_encode(&text, secret + skip, (len - skip) / 3 * 3);
		add_base64_text(spec, text.data, text.len);
		for (size_t i = 0; i < text.len; i++)
			if (text.data[i] == '+' || text.data[i] == '/')
				text.data[i] = text.data[i] == '+' ? '-' : '_';
		add_base64_text(spec, text.data, text.len);
		buf_free(&text);
	}
}

/* Encoders differ in what they leave alone. */
static void add_url_form(struct mask_spec *spec, const char *secret, const char *kept)
{
	struct buf text = SECRET_BUF;

	for (const char *at = secret; *at; at++)
		if (isalnum((unsigned char)*at) || strchr(kept, *at))
			buf_addc(&text, *at);
		else
			buf_addf(&text, "%%%02X", (unsigned char)*at);
	mask_spec_add_secret(spec, text.data, text.len);
	buf_free(&text);
}

static void add_key_lines(struct mask_spec *spec, const char *pem)
{
	for (size_t len; *pem; pem += len + strspn(pem + len, "\r\n")) {
		len = strcspn(pem, "\r\n");
		if (len >= MIN_FRAGMENT_BYTES && *pem != '-')
			mask_spec_add_secret(spec, pem, len);
	}
}

void keyring_entry_mask(const struct keyring_entry *entry, const struct buf *secret,
                        struct mask_spec *spec)
{
	const char *text = buf_str(secret);

	add_base64(spec, text, secret->len);
	if (entry->app_id) {
		add_key_lines(spec, text);
	} else if (entry->kind == KEYRING_GCLOUD) {
		json_t *key = json_loads(text, 0, NULL);

		add_key_lines(spec, field_text_or(key, "private_key", ""));
		json_decref(key);
	} else {
		mask_spec_add_secret(spec, text, secret->len);
		add_url_form(spec, text, "-._~");
		add_url_form(spec, text, "-._~/");
		add_url_form(spec, text, "-._");
	}
}
