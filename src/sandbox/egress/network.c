#include "sandbox/egress/network.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/encode.h"
#include "base/text.h"
#include "sandbox/egress/scripts.h"
#include "sandbox/owner.h"

/* What the probe prints, and where a group keeps the answer. */
static const struct way {
	const char *finding, *ability, *lacks;
} ways[] = {
	{"egress_direct", "network", "network_lacks"},
	{"egress_proxy", "proxy", "proxy_lacks"},
};

struct egress_policy network_group_policy(const struct box_group *group)
{
	struct egress_policy policy =
		egress_policy_from_json(json_object_get(group->options, "egress"));

	policy.private_network = group->private_network;
	return policy;
}

/* A workspace gets no more than its group, and of that only HTTPS to public addresses. */
static struct egress_policy policy_for(const struct box_group *group, bool workspace)
{
	struct egress_policy policy = network_group_policy(group);

	if (workspace) {
		policy.https_only = true;
		policy.private_network = false;
		strlist_free(&policy.secrets);
	}
	return policy;
}

struct egress_policy network_box_policy(const struct box *box)
{
	return policy_for(box->group, box_owner(box));
}

static int64_t stamp_of(const struct box_group *group)
{
	return field_int(group->options, "egress_stamp", 0);
}

void network_set_policy(struct box_group *group, const struct egress_policy *policy)
{
	/* A time, so that it also rises after the store was restored from a backup. */
	int64_t now = clock_wall_ms(), stamp = stamp_of(group);

	json_object_set_new(group->options, "egress", egress_policy_to_json(policy));
	set_int(group->options, "egress_stamp", now > stamp ? now : stamp + 1);
	group->private_network = policy->private_network;
}

char *network_secret_field(const char *name)
{
	return xasprintf("egress %s", name);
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
		struct error let_go;

		ok = store_group_secret_load(sandboxes->executor->store, group->id, field, &value,
		                             &let_go) &&
		     egress_secret_check(&value, &let_go);
		buf_add(lines, buf_str(&value), value.len);
		buf_addc(lines, '\n');
		buf_free(&value);
		free(field);
	}
	if (!ok)
		buf_free(lines);
	if (lines->len && sandboxes->executor->masks) {
		mask_rules_release(sandboxes->executor->masks);
		sandboxes->executor->masks = NULL;
	}
	egress_policy_free(&policy);
}

static void mask_header_value(struct mask_rules *rules, const char *value, size_t len)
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
		mask_rules_add_secret(rules, value, len);
		mask_rules_add_secret(rules, token, token_len);
	}
	buf_free(&plain);
}

void network_mask_secrets(void *context, struct mask_rules *rules)
{
	const struct sandboxes *sandboxes = context;

	EACH_RECORD (const struct box_group, group, sandboxes->groups)
		for (const char *line = buf_str(&group->egress_secrets); *line;) {
			size_t len = strcspn(line, "\n");

			mask_header_value(rules, line, len);
			line += len + 1;
		}
}

const char *network_exposure(const struct box *box)
{
	const json_t *policy = json_object_get(box->group->options, "egress");

	if (box_owner(box) || field_is(policy, "mode", egress_mode_names[EGRESS_NONE]))
		return NULL;
	if (box->group->private_network)
		return "it has the private network";
	return json_array_size(json_object_get(policy, "secrets")) ? "it has an injected secret"
	                                                           : NULL;
}

static char *obstacle_for(const struct box_group *group, bool workspace)
{
	struct egress_policy policy = policy_for(group, workspace);
	const struct way *way = &ways[egress_policy_needs_proxy(&policy)];
	char *obstacle = NULL;

	if (policy.mode != EGRESS_NONE && !field_bool(group->enforces, way->ability))
		obstacle = xasprintf(
			"Sandboxes in %s have no network, because %s lacks %s. Provide "
			"that, and run `sandboxvm group check %s`.",
			group->name, group->vm,
			field_text_or(group->options, way->lacks, "a probe"), group->name);
	else if (policy.mode != EGRESS_NONE && policy.secrets.len && !group->egress_secrets.len)
		obstacle =
			xasprintf("Sandboxes in %s have no network, because a secret header can't "
		                  "be unsealed. Give it again with `sandboxvm egress inject`.",
		                  group->name);
	egress_policy_free(&policy);
	return obstacle;
}

char *network_obstacle(const struct box_group *group)
{
	return obstacle_for(group, false);
}

static void define(struct buf *script, const struct box_group *group, bool workspace)
{
	struct egress_policy policy = policy_for(group, workspace);
	char *obstacle = obstacle_for(group, workspace);

	if (obstacle)
		policy.mode = EGRESS_NONE;
	egress_script_define(script, &policy, stamp_of(group),
	                     workspace ? &(struct buf){0} : &group->egress_secrets);
	free(obstacle);
	egress_policy_free(&policy);
}

void network_ensure(struct buf *script, const struct box *box)
{
	define(script, box->group, box_owner(box));
	egress_script_connect(script, box->handle);
	buf_adds(script, "[ $? -le 1 ] || exit 125\n");
}

/* Nothing has run yet in one that is being created, and it may have no container. */
static bool may_be_connected(const struct box *box)
{
	if (box->state == BOX_SUSPENDED)
		return box->suspend_mode == SUSPEND_FROZEN || box->tasks;
	return box->state != BOX_CREATING;
}

static const char check[] = "[ $? -eq 0 ] || failed=yes\n";

static void connect_all(struct buf *script, const struct sandboxes *sandboxes,
                        const struct box_group *group, bool workspaces)
{
	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box->group == group && box->state == BOX_READY &&
		    !box_owner(box) != workspaces) {
			egress_script_connect(script, box->handle);
			buf_adds(script, check);
		}
}

bool network_renew(struct buf *script, const struct sandboxes *sandboxes,
                   const struct box_group *group)
{
	bool any = false, any_workspace = false;

	define(script, group, false);
	/* All lose the old policy first, so that one that is slow can't prolong it for the rest. */
	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box->group == group && may_be_connected(box)) {
			egress_script_disconnect(script, box->handle);
			buf_adds(script, check);
			any = true;
			any_workspace |= box_owner(box) != NULL;
		}
	connect_all(script, sandboxes, group, false);
	if (any_workspace) {
		define(script, group, true);
		connect_all(script, sandboxes, group, true);
	}
	buf_adds(script, "[ -z \"$failed\" ]\n");
	return any;
}

void network_take_findings(const struct task *task, struct box_group *group)
{
	for (const struct way *way = ways; way < ways + ARRAY_LEN(ways); way++) {
		char *finding = task_finding(task, way->finding);
		bool works = text_equal(finding, "yes");

		set_bool(group->enforces, way->ability, works);
		set_text(group->options, way->lacks, works ? NULL : finding);
		free(finding);
	}
}
