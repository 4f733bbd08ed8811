#include "kinds/workspace/credentialed/login.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/script.h"

static const char login_text[] =
#include "remote/credentialed/login.sh.inc"
	;

static const char broker_text[] =
#include "remote/credentialed/broker.sh.inc"
	;

static void set_forge(struct buf *script, const struct login *login)
{
	const struct forge *forge = login->forge;
	json_t *hosts = json_pack("{s{ss}}", forge->host, "oauth_token", login->secret.data);
	struct buf text = SECRET_BUF;

	json_append(&text, hosts);
	script_set(script, "forge", forge->url);
	script_set(script, "host", forge->host);
	script_set(script, "hosts", text.data);
	script_set(script, "authority", login->authority.data);
	buf_free(&text);
	json_decref(hosts);
}

static void set_cloud(struct buf *script, const struct login *login)
{
	const struct keyring_entry *entry = login->entry;
	json_t *key =
		entry->kind == KEYRING_GCLOUD ? json_loads(login->secret.data, 0, NULL) : NULL;

	script_set(script, "key_id", entry->key_id);
	script_set(script, "client_id", entry->client_id);
	script_set(script, "tenant", entry->tenant);
	script_set(script, "subscription", entry->subscription);
	script_set(script, "organization", entry->organization);
	script_set(script, "project",
	           entry->project ? entry->project : field_text(key, "project_id"));
	script_set(script, "region", entry->region);
	script_set(script, "host", entry->host);
	json_decref(key);
}

void login_write(struct buf *script, const struct login *login)
{
	static const char *const functions[KEYRING_KIND_COUNT] = {
		[KEYRING_FORGE_READ] = "log_in_gh", [KEYRING_AWS] = "log_in_aws",
		[KEYRING_GCLOUD] = "log_in_gcloud", [KEYRING_AZ] = "log_in_az",
		[KEYRING_SCW] = "log_in_scw",       [KEYRING_DATABRICKS] = "log_in_databricks",
	};

	script_set(script, "secret", login->secret.data);
	if (login->entry->kind == KEYRING_FORGE_READ)
		set_forge(script, login);
	else
		set_cloud(script, login);
	buf_adds(script, login_text);
	script_call(script, functions[login->entry->kind], NULL);
}

void login_write_broker(struct buf *script, const struct login *logins, size_t count,
                        const char *only_url)
{
	char **words = xcalloc(3 * count + 1, sizeof(*words));

	for (size_t i = 0; i < count; i++) {
		words[3 * i] = logins[i].forge->url;
		words[3 * i + 1] = logins[i].secret.data;
		words[3 * i + 2] = logins[i].authority.len ? logins[i].authority.data : "";
	}
	script_set(script, "only_url", only_url);
	script_set_arguments(script, words);
	buf_adds(script, broker_text);
	free(words);
}
