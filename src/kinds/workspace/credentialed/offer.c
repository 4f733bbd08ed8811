#include "kinds/workspace/credentialed/offer.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/io.h"
#include "base/text.h"
#include "core/store/keyring.h"
#include "kinds/workspace/credentialed/credentialed.h"

/* No CLI leads to the write credential. */
static const enum keyring_kind kinds[CLI_COUNT] = {
	[CLI_GIT] = KEYRING_FORGE_READ,
	[CLI_GH] = KEYRING_FORGE_READ,
	[CLI_AWS] = KEYRING_AWS,
	[CLI_GCLOUD] = KEYRING_GCLOUD,
	[CLI_AZ] = KEYRING_AZ,
	[CLI_SCW] = KEYRING_SCW,
	[CLI_DATABRICKS] = KEYRING_DATABRICKS,
};

static bool is_for_forge(const struct workspace_line *line)
{
	return kinds[line->cli] == KEYRING_FORGE_READ;
}

/* A remote's URL is known only in the workspace, so a line that names a remote may mean any. */
static bool may_mean(const struct workspace_line *line, const struct forge *forge)
{
	const char *url = line->url;

	if (!text_starts_with(forge->url, "https://"))
		return false;
	if (line->cli == CLI_GH)
		return forge->kind == FORGE_GITHUB;
	return !url || (text_starts_with(url, forge->url) && url[strlen(forge->url)] == '/');
}

/* Fills logins, which has room for every forge and one more, but for their secrets. */
static size_t choose(const struct keyring *keyring, const struct forges *forges,
                     const struct rights *rights, const struct workspace_line *line,
                     struct login *logins)
{
	size_t count = 0, places = is_for_forge(line) ? forges->len : 1;

	for (size_t i = 0; i < places && (!count || line->cli == CLI_GIT); i++) {
		const struct forge *forge = is_for_forge(line) ? &forges->items[i] : NULL;
		const struct keyring_entry *entry = keyring_choose(
			keyring, rights, kinds[line->cli], forge ? forge->name : NULL);

		if (entry && (!forge || may_mean(line, forge)))
			logins[count++] = (struct login){entry, SECRET_BUF, forge, {0}};
	}
	return count;
}

static char *hint_for(const struct forges *forges, const struct rights *rights,
                      const struct workspace_line *line)
{
	const struct forge *forge = NULL;

	for (size_t i = 0; is_for_forge(line) && !forge && i < forges->len; i++)
		if (may_mean(line, &forges->items[i]))
			forge = &forges->items[i];
	if (is_for_forge(line) && !forge)
		return xasprintf("%s ran without a credential: for a private repository, an "
		                 "administrator must list its %s under the setting forges, and add "
		                 "a credential of kind forge-read.",
		                 cli_name(line->cli),
		                 line->cli == CLI_GH ? "GitHub server" : "server's https:// URL");
	return xasprintf("%s ran without a credential: an administrator must add one of kind "
	                 "%s%s%s, or grant one to %s. See `sandboxvm credential --help`.",
	                 cli_name(line->cli), keyring_kind_names[kinds[line->cli]],
	                 forge ? " for the forge " : "", forge ? forge->name : "",
	                 rights->actor->user);
}

static bool unseal(struct store *store, struct login *login, struct error *err)
{
	const struct forge *forge = login->forge;

	if (!store_keyring_unseal(store, login->entry, &login->secret, err))
		return false;
	if (!forge || !forge->ca_file)
		return true;
	if (read_file(forge->ca_file, MAX_INPUT_BYTES, &login->authority, err))
		return true;
	return failure(err, REASON_FAILED,
	               "An administrator must correct ca_file of the forge %s: %s", forge->name,
	               err->message);
}

bool credential_offer(struct inventory *inventory, const struct rights *rights,
                      const struct workspace_line *line, struct order *order, struct error *err)
{
	const struct forges *forges = config_forges(inventory->config);
	struct login *logins = xcalloc(forges->len + 1, sizeof(*logins));
	struct workspace_command *command = order->own;
	struct keyring keyring;
	bool ok = store_keyring_load(inventory->store, &keyring, err);
	size_t count = choose(&keyring, forges, rights, line, logins);

	for (size_t i = 0; ok && i < count; i++)
		ok = unseal(inventory->store, &logins[i], err);
	if (ok && count)
		credentialed_adapt(order, line, logins, count);
	else if (ok)
		command->hint = hint_for(forges, rights, line);
	for (size_t i = 0; i < count; i++) {
		buf_free(&logins[i].secret);
		buf_free(&logins[i].authority);
	}
	free(logins);
	keyring_free(&keyring);
	return ok;
}
