/* Reads that act on the other side: they make a credential, take a message or start a job. */
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "judge/classify/match.h"
#include "judge/classify/words.h"

/* An engine can be mounted under any name, so these go by what follows the mount. */
static const char vault_leases[] = "*/creds/*|*/sts/*|*/roleset/*/key|*/roleset/*/token|"
				   "*/static-account/*/key|*/static-account/*/token|"
				   "*/impersonated-account/*/token|*/oidc/token/*";
/* These are common in other APIs too. */
static const char vault_makes[] = "*/creds|*/token|*/token/*|*/key/*|*/code/*|*/rotate|*/rotate/*|"
				  "*/rotate-*|*/issue/*|*/callback|*/authorize|*/check-out";
static const char vault_stored[] =
	"*/config|*/config/*|*/role/*|*/roles/*|*/roleset/*|*/static-roles/*|*/static-role/*|"
	"*/static-creds/*|*/static-cred/*|*/keys/*|*/cert/*|*/ca|*/ca/*|*/ca_chain|*/crl|*/crl/*|"
	"*/issuer/*|*/library/*|*/public_key|*/data/*|*/metadata/*|auth/*|identity/*";

static const char acting_paths[] =
	/* Jenkins, Tomcat, Jolokia, WordPress and dynamic DNS. */
	"*/job/*/build|*/job/*/buildWithParameters|*/buildByToken/*|*/manager/text/start|"
	"*/manager/text/stop|*/manager/text/reload|*/manager/text/deploy|*/manager/text/undeploy|"
	"*/manager/text/expire|*/jolokia/exec/*|*/jolokia/write/*|*/wp-cron.php|*/nic/update|"
	/* Elasticsearch and Solr. */
	"*/_flush|*/_refresh|*/_search/scroll*|*/solr/*/update|"
	/* Kafka's REST proxy and ActiveMQ. */
	"*/consumers/*/instances/*/records|*:8161/api/message/*";
static const char acting_parameters[] =
	"action=create*|action=delete*|action=reload|action=unload|action=terminate*|"
	"action=purge*|action=send*|action=ReceiveMessage|action=AssumeRole*|"
	"action=GetSessionToken|action=GetFederationToken|command=full-import|"
	"command=delta-import|stream.body=*|q=drop *|q=drop+*";

static bool fits(const char *patterns, const char *text)
{
	return words_match(patterns, text, strlen(text), true);
}

/* Whether the path lies where Vault only stores things, whatever its later parts are called. */
static bool vault_only_stores(const char *path)
{
	const char *after_mount = path + strcspn(path, "/");

	if (strstr(path, ".."))
		return false;
	return words_have("secret/*|kv/*|cubbyhole/*|sys/*|auth/token/*|identity/oidc/key/*",
	                  path) ||
	       words_have("/data/*|/metadata/*", after_mount);
}

static bool vault_read_acts(const char *path)
{
	return !vault_only_stores(path) && (fits(vault_leases, path) || fits(vault_makes, path));
}

/* Decodes %XX, and drops the slashes that a server passes over. */
static void add_plain(struct buf *out, const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		char c = text[i];

		if (c == '%' && len - i > 2) {
			char digits[] = {text[i + 1], text[i + 2], '\0'}, *end;
			long byte = strtol(digits, &end, 16);

			if (!*end && byte > 0) {
				c = (char)byte;
				i += 2;
			}
		}
		if (c != '/' || (out->len && out->data[out->len - 1] != '/'))
			buf_addc(out, c);
	}
	if (out->len && out->data[out->len - 1] == '/')
		buf_truncate(out, out->len - 1);
}

static void check_vault_path(struct match *m, bool is_kv)
{
	const struct given_option *mount = match_option(m, "", "mount");
	const struct arg *word = m->operands.items;
	struct buf path = {0};

	if (!m->operands.len)
		return;
	if (mount) {
		add_plain(&path, mount->value.text, strlen(mount->value.text));
		buf_addc(&path, '/');
	}
	add_plain(&path, word->text, strlen(word->text));

	const char *text = buf_str(&path);

	call_doubt(m->call, word, word->splits);
	if (vault_read_acts(text))
		call_blame(m->call, word, "create a credential");
	else if (word->computed && !vault_only_stores(text))
		call_doubt(m->call, word, verdict_max(arg_doubt(word), VERDICT_UNRECOGNIZED));
	else if (!is_kv && !vault_only_stores(text) && !fits(vault_stored, text))
		call_flag(m->call, VERDICT_UNRECOGNIZED, word->span,
		          "`%s` is not a known path, and reading some creates a credential",
		          arg_shown(m->judge, word));
	buf_free(&path);
}

void handle_vault_read(struct match *m)
{
	check_vault_path(m, false);
}

/* Given another engine's mount, "kv get" is a plain read. */
void handle_vault_kv(struct match *m)
{
	check_vault_path(m, true);
}

/* It grants nothing that the login lacks, and many read-only requests need one. */
void handle_own_token(struct match *m)
{
	call_flag(m->call, VERDICT_UNRECOGNIZED, m->path,
	          "`%s` may have a new token issued for its own login", m->call->name);
}

static bool mentions_vault(const struct match *m)
{
	for (size_t i = 1; i < m->call->args.len; i++) {
		const struct arg *word = &m->call->args.items[i];

		if (fits("*vault*|*:8200*", word->text))
			return true;
	}
	return false;
}

static bool asks_vault_to_act(struct match *m, const char *path)
{
	const char *api = strstr(path, "/v1/");

	if (!api)
		return false;
	api += strlen("/v1/");
	if (!vault_read_acts(api))
		return false;
	return fits(vault_leases, api) || mentions_vault(m);
}

void check_request_query(struct match *m, const struct arg *word, const char *query)
{
	struct buf parameter = {0};

	while (*query && !m->objected) {
		size_t len = strcspn(query, "&");

		buf_truncate(&parameter, 0);
		add_plain(&parameter, query, len);
		if (fits(acting_parameters, buf_str(&parameter))) {
			call_blame(m->call, word, "ask the server to act");
			m->objected = true;
		}
		query += len + (query[len] != '\0');
	}
	buf_free(&parameter);
}

static bool takes_from_azure_queue(const char *path, const char *query)
{
	return fits("*.queue.core.*/messages", path) && !fits("*peekonly=true*", query);
}

void check_request_url(struct match *m, const struct arg *url)
{
	size_t len = strcspn(url->text, "?#");
	const char *query = url->text + len + (url->text[len] != '\0');
	struct buf path = {0};

	add_plain(&path, url->text, len);
	if (asks_vault_to_act(m, buf_str(&path)))
		call_blame(m->call, url, "create a credential");
	else if (fits(acting_paths, buf_str(&path)) ||
	         takes_from_azure_queue(buf_str(&path), query))
		call_blame(m->call, url, "ask the server to act");
	else
		check_request_query(m, url, query);
	buf_free(&path);
}

void handle_urls(struct match *m)
{
	for (size_t i = 0; i < m->operands.len; i++)
		check_request_url(m, &m->operands.items[i]);
}
