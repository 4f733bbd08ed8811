#include "service/credential_draft.h"

#include <string.h>

#include "base/decode.h"
#include "base/text.h"
#include "core/helpers/http.h"
#include "protocol/catalog/plan.h"
#include "service/params.h"

#define BLANKS " \t\r\n"
#define KIND(name) (1u << KEYRING_##name)
#define MEMBER(member) #member, offsetof(struct keyring_entry, member)

enum {
	MAX_DETAIL_BYTES = 253,
	MIN_TOKEN_BYTES = 8, /* a shorter one can't be masked without spoiling other output */
	MAX_TOKEN_BYTES = 4096,
	MAX_KEY_BYTES = 16 * 1024,
};

static const struct detail {
	const char *key;
	size_t offset;
	const char *option;
	unsigned needed_by, optional_for;
} details[] = {
	{MEMBER(forge), "--forge", KIND(FORGE_READ) | KIND(FORGE_WRITE), 0},
	{MEMBER(app_id), "--app-id", 0, KIND(FORGE_WRITE)},
	{MEMBER(key_id), "--key-id", KIND(AWS) | KIND(SCW), 0},
	{MEMBER(client_id), "--client-id", KIND(AZ), KIND(DATABRICKS)},
	{MEMBER(tenant), "--tenant", KIND(AZ), 0},
	{MEMBER(subscription), "--subscription", 0, KIND(AZ)},
	{MEMBER(organization), "--organization", KIND(SCW), 0},
	{MEMBER(project), "--project", 0, KIND(GCLOUD) | KIND(SCW)},
	{MEMBER(region), "--region", 0, KIND(AWS) | KIND(SCW)},
	{MEMBER(host), "--host", KIND(DATABRICKS), 0},
};

static bool is_identifier(const char *text)
{
	size_t len = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	                          "0123456789._:-");

	return len && len <= MAX_DETAIL_BYTES && !text[len] && !strchr("._:-", text[0]);
}

static bool read_detail(struct keyring_entry *entry, const struct detail *detail,
                        const json_t *params, struct error *err)
{
	const char *text = field_text(params, detail->key), *kind = keyring_kind_names[entry->kind];
	unsigned bit = 1u << entry->kind;

	if (!text) {
		if (!(detail->needed_by & bit))
			return true;
		return failure(err, REASON_INVALID, "A credential of kind %s needs %s.", kind,
		               detail->option);
	}
	if (!((detail->needed_by | detail->optional_for) & bit))
		return failure(err, REASON_INVALID,
		               "A credential of kind %s takes no %s. Leave it out.", kind,
		               detail->option);
	if (detail->offset == offsetof(struct keyring_entry, host) && !text_is_host(text))
		return failure(err, REASON_INVALID,
		               "--host takes a host's name alone, without https:// or a path.");
	if (!is_identifier(text))
		return failure(err, REASON_INVALID,
		               "%s takes up to %d letters, digits and . _ : -, starting with a "
		               "letter or digit.",
		               detail->option, MAX_DETAIL_BYTES);
	replace_string((char **)((char *)entry + detail->offset), text);
	return true;
}

static bool check_forge(const struct keyring_entry *entry, const struct config *config,
                        struct error *err)
{
	const struct forge *forge = forges_by_name(config_forges(config), entry->forge, err);

	if (!forge || entry->kind != KEYRING_FORGE_WRITE)
		return forge != NULL;
	if (forge->kind == FORGE_GITHUB && !entry->app_id)
		return failure(err, REASON_INVALID,
		               "On GitHub the write credential is an App. Give --app-id, and its "
		               "private key with --secret-file.");
	if (forge->kind == FORGE_GITHUB || !entry->app_id)
		return true;
	return failure(err, REASON_INVALID,
	               "On Gitea the write credential is a token. Leave out --app-id.");
}

bool credential_draft_read(struct keyring_entry *entry, const struct config *config,
                           const json_t *params, struct error *err)
{
	int kind = 0;

	if (!params_choice(params, "kind", keyring_kind_names, KEYRING_KIND_COUNT, &kind, err))
		return false;
	entry->kind = (enum keyring_kind)kind;
	for (size_t i = 0; i < ARRAY_LEN(details); i++)
		if (!read_detail(entry, &details[i], params, err))
			return false;
	if (!entry->forge)
		return true;
	return check_forge(entry, config, err);
}

bool credential_draft_is_key(const struct keyring_entry *entry)
{
	return entry->app_id || entry->kind == KEYRING_GCLOUD;
}

bool credential_draft_check_key(enum keyring_kind kind, const struct buf *secret, struct error *err)
{
	struct http_job job = {
		.type = kind == KEYRING_GCLOUD ? HTTP_CHECK_SERVICE_ACCOUNT : HTTP_CHECK_APP_KEY,
		.data = secret->data,
		.len = secret->len,
	};

	return http_without_server(&job, NULL, err);
}

static bool is_token(const struct buf *secret)
{
	for (size_t i = 0; i < secret->len; i++)
		if (secret->data[i] <= ' ' || secret->data[i] > '~')
			return false;
	return secret->len >= MIN_TOKEN_BYTES && secret->len <= MAX_TOKEN_BYTES;
}

bool credential_draft_check_secret(const struct keyring_entry *entry, struct buf *secret,
                                   struct error *err)
{
	text_drop_mark(secret);
	while (secret->len && strspn(secret->data + secret->len - 1, BLANKS))
		buf_truncate(secret, secret->len - 1);
	if (!secret->len)
		return failure(err, REASON_INVALID,
		               "The secret is empty. Type it at the prompt, pipe it in, or name "
		               "a file with --secret-file.");
	buf_drop_front(secret, strspn(secret->data, BLANKS));
	if (secret->len > MAX_KEY_BYTES)
		return failure(err, REASON_TOO_LARGE,
		               "The secret is longer than %d bytes. Is that the right file?",
		               MAX_KEY_BYTES);
	if (!credential_draft_is_key(entry) && !is_token(secret))
		return failure(err, REASON_INVALID,
		               "The secret must be one word of %d to %d ASCII characters. Give the "
		               "token or key alone.",
		               MIN_TOKEN_BYTES, MAX_TOKEN_BYTES);
	return true;
}
