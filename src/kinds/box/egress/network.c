#include "kinds/box/egress/network.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/encode.h"
#include "base/guess.h"
#include "base/text.h"
#include "kinds/box/describe.h"
#include "kinds/box/owner.h"

/* Without and with a proxy: what it takes, and where a group keeps what its VM lacks for that. */
static const struct way {
	enum ability ability;
	const char *lacks;
} ways[] = {
	{CAN_FILTER_ADDRESSES, "network_lacks"},
	{CAN_FILTER_HOSTS, "proxy_lacks"},
};

struct egress_policy network_group_policy(const struct box_group *group)
{
	struct egress_policy policy =
		egress_policy_from_json(json_object_get(group->options, "egress"));

	policy.private_network = group->private_network;
	return policy;
}

/* A workspace gets only HTTPS to public addresses, and by default only to listed hosts. */
static struct egress_policy policy_for(const struct box_group *group, bool workspace)
{
	struct egress_policy policy = network_group_policy(group);

	if (workspace) {
		if (policy.mode == EGRESS_OPEN && !policy.open_workspaces)
			policy.mode = EGRESS_ALLOWLIST;
		policy.https_only = true;
		policy.private_network = false;
		strlist_free(&policy.secrets);
	}
	return policy;
}

struct egress_policy network_box_policy(const struct box *box)
{
	struct egress_policy policy = policy_for(box->group, box_owner(box));

	field_list(box->options, "hosts", &policy.allow);
	return policy;
}

static int64_t stamp_of(const struct box_group *group)
{
	return field_int(group->options, "egress_stamp", 0);
}

int64_t network_stamp(const struct box *box)
{
	int64_t own = field_int(box->options, "egress_stamp", 0);

	return own > stamp_of(box->group) ? own : stamp_of(box->group);
}

/* A time, so that it also rises after the store was restored from a backup. */
static int64_t stamp_after(int64_t stamp)
{
	int64_t now = clock_wall_ms();

	return now > stamp ? now : stamp + 1;
}

void network_set_policy(const struct sandboxes *sandboxes, struct box_group *group,
                        const struct egress_policy *policy)
{
	int64_t latest = stamp_of(group);

	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box->group == group && network_stamp(box) > latest)
			latest = network_stamp(box);
	json_object_set_new(group->options, "egress", egress_policy_to_json(policy));
	set_int(group->options, "egress_stamp", stamp_after(latest));
	group->private_network = policy->private_network;
}

json_t *network_hosts(const struct box *box)
{
	return json_object_get(box->options, "hosts");
}

static bool is_disconnected(const struct box_group *group)
{
	return field_is(json_object_get(group->options, "egress"), "mode",
	                egress_mode_names[EGRESS_NONE]);
}

bool network_set_hosts(struct sandboxes *sandboxes, struct box *box, const struct strlist *hosts)
{
	struct strlist before = {0};
	struct error ignored; /* they are worked out again after a restart */
	bool narrower = false;

	field_list(box->options, "hosts", &before);
	for (size_t i = 0; i < before.len; i++)
		narrower |= !strlist_has(hosts, before.items[i]);
	if (narrower || hosts->len != before.len || !network_hosts(box)) {
		set_list(box->options, "hosts", hosts);
		set_int(box->options, "egress_stamp", stamp_after(network_stamp(box)));
		box_save(sandboxes, box, NULL, &ignored);
	}
	strlist_free(&before);
	return narrower && !is_disconnected(box->group);
}

char *network_secret_field(const char *name)
{
	return xasprintf("egress %s", name);
}

static void add_header_value(struct buf *secrets, const char *value, size_t len)
{
	/* What follows "Bearer " is the secret proper. */
	const char *space = memchr(value, ' ', len), *token = space ? space + 1 : value;
	size_t token_len = len - (size_t)(token - value);
	struct buf plain = SECRET_BUF;

	/* Base64 makes any password look random. */
	if (strncasecmp(value, "Basic ", 6) != 0 || !base64_decode(&plain, token, token_len)) {
		buf_truncate(&plain, 0);
		buf_add(&plain, token, token_len);
	}
	if (!secret_is_guessable(plain.data, plain.len)) {
		buf_add(secrets, value, len);
		buf_addc(secrets, '\n');
		buf_add(secrets, token, token_len);
		buf_addc(secrets, '\n');
	}
	buf_free(&plain);
}

static void mask_secrets(const struct sandboxes *sandboxes)
{
	struct buf secrets = SECRET_BUF;

	EACH_RECORD (const struct box_group, group, sandboxes->groups)
		for (const char *line = buf_str(&group->egress_secrets); *line;) {
			size_t len = strcspn(line, "\n");

			add_header_value(&secrets, line, len);
			line += len + 1;
		}
	masks_set_others(sandboxes->inventory->masks, &secrets);
	buf_free(&secrets);
}

void network_load_secrets(struct sandboxes *sandboxes, struct box_group *group)
{
	struct egress_policy policy = network_group_policy(group);
	struct buf *lines = &group->egress_secrets;
	bool ok = true;

	buf_free(lines);
	*lines = SECRET_BUF;
	for (size_t i = 0; ok && i < policy.secrets.len; i++) {
		char *field = network_secret_field(policy.secrets.items[i]);
		struct buf value = SECRET_BUF;
		struct error ignored;

		ok = store_group_secret_load(sandboxes->store, group->id, field, &value, &ignored);
		if (ok)
			ok = egress_secret_check(&value, &ignored);
		buf_add(lines, buf_str(&value), value.len);
		buf_addc(lines, '\n');
		buf_free(&value);
		free(field);
	}
	if (!ok)
		buf_free(lines);
	if (lines->len)
		mask_secrets(sandboxes);
	egress_policy_free(&policy);
}

const char *network_exposure(const struct box *box)
{
	const json_t *policy = json_object_get(box->group->options, "egress");

	if (box_owner(box) || is_disconnected(box->group))
		return NULL;
	if (box->group->private_network)
		return "it has the private network";
	if (json_array_size(json_object_get(policy, "secrets")))
		return "it has an injected secret";
	return NULL;
}

char *network_obstacle(const struct box_group *group, bool workspace)
{
	struct egress_policy policy = policy_for(group, workspace);
	const struct way *way = &ways[egress_policy_needs_proxy(&policy)];
	char *obstacle = NULL;

	if (policy.mode != EGRESS_NONE && !group_can(group, way->ability))
		obstacle = xasprintf(
			"%s in %s have no network, because %s lacks %s. An administrator must "
			"provide that, and run `sandboxvm group check %s`.",
			workspace ? "Workspaces" : "Sandboxes", group->name, group->vm,
			field_text_or(group->options, way->lacks, "a probe"), group->name);
	else if (policy.mode != EGRESS_NONE && policy.secrets.len && !group->egress_secrets.len)
		obstacle =
			xasprintf("Sandboxes in %s have no network, because a secret header can't "
		                  "be unsealed. Give it again with `sandboxvm egress inject`.",
		                  group->name);
	egress_policy_free(&policy);
	return obstacle;
}

struct engine_network network_for_engine(const struct box *box)
{
	const struct box_group *group = box->group;
	bool workspace = box_owner(box);
	bool only_443 = field_bool(json_object_get(group->options, "egress"), "https_only");
	const char *secrets = workspace ? "" : buf_str(&group->egress_secrets);
	struct engine_network network = {.handle = box->handle,
	                                 .is_running = box->state == BOX_READY,
	                                 .policy = policy_for(group, workspace),
	                                 .secrets = secrets,
	                                 .stamp = network_stamp(box)};
	char *obstacle = network_obstacle(group, workspace);
	struct strlist hosts = {0};

	if (obstacle)
		network.policy.mode = EGRESS_NONE;
	field_list(box->options, "hosts", &hosts);
	for (size_t i = 0; i < hosts.len; i++)
		if (!only_443 || !strchr(hosts.items[i], ':'))
			strlist_add(&network.hosts, hosts.items[i]);
	strlist_free(&hosts);
	free(obstacle);
	return network;
}

/* Nothing has run yet in one that is being created, and it may have no container. */
bool network_may_be_connected(const struct box *box)
{
	if (box->state == BOX_SUSPENDED)
		return box->suspend_mode == SUSPEND_FROZEN || box->tasks;
	return box->state != BOX_CREATING;
}

bool network_renew(struct buf *script, const struct sandboxes *sandboxes,
                   const struct box_group *group)
{
	struct engine_network *networks = xcalloc(sandboxes->boxes.len + 1, sizeof(*networks));
	size_t count = 0;

	/* Those with the same policy go together, so that the script gives it once. */
	for (int workspaces = 0; workspaces <= 1; workspaces++)
		EACH_RECORD (const struct box, box, sandboxes->boxes)
			if (box->group == group && network_may_be_connected(box) &&
			    (box_owner(box) != NULL) == workspaces)
				networks[count++] = network_for_engine(box);
	group_engine(group)->renew_networks(script, group_for_engine(group), networks, count);
	for (size_t i = 0; i < count; i++)
		engine_network_free(&networks[i]);
	free(networks);
	return count > 0;
}

void network_take_probe(struct box_group *group, const struct probe_reply *probe)
{
	for (const struct way *way = ways; way < ways + ARRAY_LEN(ways); way++)
		set_text(group->options, way->lacks, probe->lacks[way->ability]);
}
