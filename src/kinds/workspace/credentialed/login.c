#include "kinds/workspace/credentialed/login.h"

#include <string.h>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"

/* export and printf are built into the shell, so a secret is in no list of arguments. */
static void set(struct buf *script, const char *name, const char *value)
{
	if (!value)
		return;
	buf_addf(script, "export %s=", name);
	shell_quote(script, value);
	buf_addc(script, '\n');
}

static void write_file(struct buf *script, const char *name, const struct buf *text)
{
	buf_adds(script, "printf %s ");
	shell_quote(script, buf_str(text));
	buf_addf(script, " >\"$HOME/%s\" || exit 125\n", name);
}

static void add_option(struct buf *script, const char *option, const char *value)
{
	buf_addf(script, " %s ", option);
	shell_quote(script, value);
}

/* GH_ENTERPRISE_TOKEN would go to any host that a command names, and hosts.yml only to its own. */
static void write_gh_host(struct buf *script, const char *host, const char *token)
{
	json_t *hosts = json_pack("{s{ss}}", host, "oauth_token", token);
	struct buf text = SECRET_BUF;

	json_append(&text, hosts);
	write_file(script, "hosts.yml", &text);
	buf_adds(script, "echo 'version: \"1\"' >\"$HOME/config.yml\"\n");
	buf_free(&text);
	json_decref(hosts);
}

static void write_gh(struct buf *script, const struct login *login)
{
	const struct forge *forge = login->forge;

	buf_adds(script, "export GH_CONFIG_DIR=\"$HOME\" GH_PROMPT_DISABLED=1 "
	                 "GH_NO_UPDATE_NOTIFIER=1\n");
	set(script, "GH_HOST", forge->host);
	if (text_equal(forge->host, "github.com"))
		set(script, "GH_TOKEN", login->secret.data);
	else
		write_gh_host(script, forge->host, login->secret.data);
	if (login->authority.len) {
		write_file(script, "authority.pem", &login->authority);
		buf_adds(script, "export SSL_CERT_FILE=\"$HOME/authority.pem\"\n");
	}
	/* $2 is what agent_origin.sh printed, which the agent is free to choose. */
	buf_adds(script, "origin=${2#");
	shell_quote(script, forge->url);
	buf_adds(script,
	         "/}; origin=${origin%/}\n"
	         "is_repository \"$origin\" && export GH_REPO=\"$GH_HOST/${origin%.git}\"\n");
}

static void write_aws(struct buf *script, const struct login *login)
{
	buf_adds(script, "export AWS_PAGER= AWS_EC2_METADATA_DISABLED=true\n");
	/* A bucket's own host name is not among those that the workspace reaches. */
	buf_adds(script, "mkdir \"$HOME/.aws\" && printf '[default]\\ns3 =\\n  addressing_style = "
	                 "path\\n' >\"$HOME/.aws/config\" || exit 125\n");
	set(script, "AWS_ACCESS_KEY_ID", login->entry->key_id);
	set(script, "AWS_SECRET_ACCESS_KEY", login->secret.data);
	set(script, "AWS_DEFAULT_REGION", login->entry->region);
}

static void write_gcloud(struct buf *script, const struct login *login)
{
	json_t *key = json_loads(login->secret.data, 0, NULL);

	buf_adds(script, "export CLOUDSDK_CONFIG=\"$HOME/gcloud\" CLOUDSDK_CORE_DISABLE_PROMPTS=1 "
	                 "CLOUDSDK_CORE_CHECK_GCE_METADATA=false "
	                 "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true\n");
	set(script, "CLOUDSDK_CORE_PROJECT",
	    login->entry->project ? login->entry->project : field_text(key, "project_id"));
	write_file(script, "key.json", &login->secret);
	buf_adds(script, "gcloud auth activate-service-account --key-file \"$HOME/key.json\" "
	                 "--no-user-output-enabled >&2 || exit\n");
	json_decref(key);
}

static void write_az(struct buf *script, const struct login *login)
{
	const struct keyring_entry *entry = login->entry;

	buf_adds(script,
	         "export AZURE_CONFIG_DIR=\"$HOME/azure\" AZURE_CORE_COLLECT_TELEMETRY=false "
	         "AZURE_EXTENSION_USE_DYNAMIC_INSTALL=no\n");
	write_file(script, "secret", &login->secret);
	/* az reads an argument that starts with @ from that file. */
	buf_adds(script, "az login --service-principal --password=\"@$HOME/secret\"");
	add_option(script, "--username", entry->client_id);
	add_option(script, "--tenant", entry->tenant);
	buf_adds(script, " --allow-no-subscriptions --output none >&2 || exit\n");
	if (entry->subscription) {
		buf_adds(script, "az account set");
		add_option(script, "--subscription", entry->subscription);
		buf_adds(script, " >&2 || exit\n");
	}
}

static void write_scw(struct buf *script, const struct login *login)
{
	buf_adds(script, "export SCW_DISABLE_CHECK_VERSION=true\n");
	set(script, "SCW_ACCESS_KEY", login->entry->key_id);
	set(script, "SCW_SECRET_KEY", login->secret.data);
	set(script, "SCW_DEFAULT_ORGANIZATION_ID", login->entry->organization);
	set(script, "SCW_DEFAULT_PROJECT_ID", login->entry->project);
	set(script, "SCW_DEFAULT_REGION", login->entry->region);
}

static void write_databricks(struct buf *script, const struct login *login)
{
	const struct keyring_entry *entry = login->entry;

	buf_adds(script, "export DATABRICKS_HOST=https://");
	shell_quote(script, entry->host);
	buf_addc(script, '\n');
	set(script, "DATABRICKS_CLIENT_ID", entry->client_id);
	set(script, entry->client_id ? "DATABRICKS_CLIENT_SECRET" : "DATABRICKS_TOKEN",
	    login->secret.data);
}

void login_write(struct buf *script, const struct login *login)
{
	static void (*const writers[KEYRING_KIND_COUNT])(struct buf *, const struct login *) = {
		[KEYRING_FORGE_READ] = write_gh, [KEYRING_AWS] = write_aws,
		[KEYRING_GCLOUD] = write_gcloud, [KEYRING_AZ] = write_az,
		[KEYRING_SCW] = write_scw,       [KEYRING_DATABRICKS] = write_databricks,
	};

	writers[login->entry->kind](script, login);
}

void login_write_broker(struct buf *script, const struct login *logins, size_t count,
                        const char *only_url)
{
	buf_adds(script, "choose() {\ncase $1 in\n");
	for (size_t i = 0; i < count; i++) {
		shell_quote(script, only_url ? only_url : logins[i].forge->url);
		buf_adds(script, only_url ? ")\n" : "/*)\n");
		write_file(script, "authority.pem", &logins[i].authority);
		buf_adds(script, "authority=$HOME/authority.pem forge=");
		shell_quote(script, logins[i].forge->url);
		buf_adds(script, " token=");
		shell_quote(script, logins[i].secret.data);
		buf_adds(script, " ;;\n");
	}
	buf_adds(script, "*) return 1 ;;\nesac\n}\n");
}
