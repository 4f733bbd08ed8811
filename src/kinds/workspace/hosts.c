#include "kinds/workspace/hosts.h"

#include <stdlib.h>

#include "base/text.h"
#include "core/inventory/accounts.h"
#include "core/store/keyring.h"
#include "kinds/box/egress/network.h"
#include "kinds/box/egress/reconnect.h"
#include "kinds/box/owner.h"
#include "protocol/web_address.h"

/*
 * Each cloud's own APIs. A wildcard such as *.amazonaws.com would also cover the buckets, machines
 * and functions that anyone can rent.
 */
static const char *const cloud_hosts[KEYRING_KIND_COUNT] = {
	[KEYRING_AWS] = ("SERVICE.amazonaws.com SERVICE.REGION.amazonaws.com "
                         "api.ecr.REGION.amazonaws.com"),
	[KEYRING_GCLOUD] = "SERVICE.googleapis.com",
	[KEYRING_AZ] = "login.microsoftonline.com management.azure.com graph.microsoft.com",
	[KEYRING_SCW] = "api.scaleway.com",
};

/* An address is passed over, since the proxy goes by name. */
static void add_host(struct strlist *hosts, const char *host, int port)
{
	char *text = port == EGRESS_HTTPS_PORT ? xstrdup(host) : xasprintf("%s:%d", host, port);
	struct error not_a_name;
	char *rule = egress_rule_parse(text, &not_a_name);

	if (rule)
		strlist_add_once(hosts, rule);
	free(rule);
	free(text);
}

static void add_url(struct strlist *hosts, const char *url)
{
	struct web_address address;

	if (web_address_parse(url, &address) && address.secure)
		add_host(hosts, address.host, address.port);
}

static void add_credentials(struct strlist *hosts, struct inventory *inventory,
                            const struct keyring *keyring, const struct box *box)
{
	struct actor actor = {.user = xstrdup(field_text(box_owner(box), "user"))};
	struct rights rights = accounts_rights_by(inventory, &actor, MEMBERSHIP_LIKELY);

	for (enum keyring_kind kind = 0; kind < KEYRING_KIND_COUNT; kind++) {
		const struct keyring_entry *entry = keyring_choose(keyring, &rights, kind, NULL);

		if (entry && cloud_hosts[kind])
			strlist_split(hosts, cloud_hosts[kind], " ");
		if (entry && entry->host)
			add_host(hosts, entry->host, EGRESS_HTTPS_PORT);
	}
	actor_clear(&actor);
}

static void refresh(struct sandboxes *sandboxes, struct box *box)
{
	const struct forges *forges = config_forges(sandboxes->config);
	struct strlist hosts = {0};

	field_list(box->options, "approved_hosts", &hosts);
	for (size_t i = 0; i < forges->len; i++) {
		add_url(&hosts, forges->items[i].url);
		add_url(&hosts, forges->items[i].api_url);
	}
	add_credentials(&hosts, sandboxes->inventory, &sandboxes->keyring, box);
	strlist_sort(&hosts);
	/* A host that was added can wait for the next command, which cuts no download short. */
	if (network_set_hosts(sandboxes, box, &hosts))
		reconnect_schedule(sandboxes, box);
	strlist_free(&hosts);
}

/* Credentials that can't be read give no hosts, and are tried again next time. */
static void load_keyring(struct sandboxes *sandboxes)
{
	struct error unreadable;

	keyring_free(&sandboxes->keyring);
	sandboxes->has_keyring =
		store_keyring_load(sandboxes->store, &sandboxes->keyring, &unreadable);
}

void hosts_refresh(struct sandboxes *sandboxes, struct box *box)
{
	if (!sandboxes->has_keyring)
		load_keyring(sandboxes);
	refresh(sandboxes, box);
}

void hosts_refresh_all(struct sandboxes *sandboxes)
{
	load_keyring(sandboxes);
	EACH_RECORD (struct box, box, sandboxes->boxes)
		if (box_owner(box))
			refresh(sandboxes, box);
}

void hosts_load(struct sandboxes *sandboxes)
{
	struct strlist users = {0};

	EACH_RECORD (struct box, box, sandboxes->boxes) {
		if (!box_owner(box))
			continue;
		strlist_add_once(&users, field_text(box_owner(box), "user"));
		/* One from before workspaces had such a list reaches every public host. */
		if (!network_hosts(box))
			reconnect_schedule(sandboxes, box);
	}
	for (size_t i = 0; i < users.len; i++)
		accounts_look_up_now(sandboxes->inventory, users.items[i]);
	strlist_free(&users);
	hosts_refresh_all(sandboxes);
}

bool hosts_approve(struct sandboxes *sandboxes, struct box *box, const char *host,
                   struct error *err)
{
	struct strlist before = {0};

	field_list(box->options, "approved_hosts", &before);

	struct strlist after = strlist_copy(&before);

	strlist_add_once(&after, host);
	set_list(box->options, "approved_hosts", &after);

	bool ok = box_save(sandboxes, box, NULL, err);

	if (ok)
		hosts_refresh(sandboxes, box);
	else
		set_list(box->options, "approved_hosts", &before);
	strlist_free(&before);
	strlist_free(&after);
	return ok;
}
