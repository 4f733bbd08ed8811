#include "kinds/box/egress/egress.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/approvals/approvals.h"
#include "core/inventory/accounts.h"
#include "kinds/box/access.h"
#include "kinds/box/describe.h"
#include "kinds/box/egress/network.h"
#include "kinds/box/egress/reconnect.h"
#include "kinds/box/groups.h"

struct change {
	struct egress_policy policy;
	char *secret_name; /* of one to seal, or to erase if secret is empty */
	struct buf secret;
};

typedef bool policy_editor(struct change *change, const json_t *params, struct error *err);

static json_t *describe(const struct sandboxes *sandboxes, const struct box_group *group)
{
	const char *for_workspaces = config_text(sandboxes->config, SETTING_WORKSPACE_GROUP);
	struct egress_policy policy = network_group_policy(group);
	json_t *object = egress_policy_to_json(&policy), *warnings = json_array();
	char *obstacle = network_obstacle(group, false);

	if (!obstacle && text_equal(for_workspaces, group->name))
		obstacle = network_obstacle(group, true);
	set_text(object, "group", group->name);
	set_bool(object, "proxy", egress_policy_needs_proxy(&policy));
	set_bool(object, "enforced", !obstacle);
	if (obstacle)
		json_array_append_new(warnings, json_text(obstacle));
	if (policy.mode == EGRESS_ALLOWLIST && !policy.allow.len)
		json_array_append_new(
			warnings, json_sprintf("No host is allowed. Add one with `sandboxvm egress "
		                               "allow %s HOST`, or use --mode open.",
		                               group->name));
	if (policy.mode == EGRESS_NONE && policy.allow.len)
		json_array_append_new(warnings,
		                      json_string("The mode is none, so the allowed hosts "
		                                  "wait for --mode allowlist."));
	for (size_t i = 0; policy.mode != EGRESS_NONE && i < policy.secrets.len; i++) {
		char *host =
			xmemdup(policy.secrets.items[i], strcspn(policy.secrets.items[i], " "));

		if (!egress_policy_admits(&policy, host, EGRESS_HTTPS_PORT))
			json_array_append_new(
				warnings,
				json_sprintf("%s has a secret header, but the rules deny that "
			                     "host. See `sandboxvm help egress allow`.",
			                     host));
		free(host);
	}
	json_object_set_new(object, "warnings", warnings);
	free(obstacle);
	egress_policy_free(&policy);
	return object;
}

void egress_get(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	struct rights rights = accounts_rights(sandboxes->inventory, asker->actor);
	struct error err;
	const struct box_group *group =
		group_find(sandboxes, &rights, field_text(params, "group"), &err);
	json_t *result = NULL;

	if (group && group_is_visible(sandboxes, &rights, group))
		result = describe(sandboxes, group);
	else if (group)
		error_set(&err, REASON_PERMISSION_DENIED,
		          "You have no grant on the group %s. Ask an admin for one.", group->name);
	asker_answer(asker, result, &err);
}

static bool save_change(struct sandboxes *sandboxes, struct box_group *group, const char *user,
                        const char *action, const struct change *change, struct error *err)
{
	struct store *store = sandboxes->store;
	struct egress_policy old = network_group_policy(group);
	struct box_group before = *group;
	char *target = xasprintf(GROUP_PREFIX "%s", group->name);
	char *field = change->secret_name ? network_secret_field(change->secret_name) : NULL;

	group->options = json_deep_copy(before.options);
	group->revision++;
	network_set_policy(sandboxes, group, &change->policy);

	bool ok = store_begin(store, err);

	if (ok)
		ok = store_box_save(store, TABLE_GROUPS, group, err);
	if (ok && field)
		ok = store_group_secret_save(store, group->id, field,
		                             change->secret.len ? &change->secret : NULL, err);
	if (ok)
		ok = store_audit_add(store, user, action, target, egress_policy_to_json(&old),
		                     egress_policy_to_json(&change->policy), err);
	ok = store_end(store, ok, err);
	json_decref(ok ? before.options : group->options);
	if (!ok)
		*group = before;
	free(field);
	free(target);
	egress_policy_free(&old);
	return ok;
}

static void settle_renewal(struct task *task, const struct error *failed)
{
	const struct box_group *group = task_group(task);
	struct error err;

	EACH_RECORD (struct box, box, task->sandboxes->boxes)
		if (failed && box->group == group)
			reconnect_schedule(task->sandboxes, box);
	if (failed && group) {
		error_set(&err, failed->reason,
		          "%s The policy is saved. The service keeps trying to apply it, and no "
		          "command starts without it.",
		          clip(failed->message, 700));
		failed = &err;
	}
	asker_answer(&task->asker, failed ? NULL : describe(task->sandboxes, group), failed);
}

static void put_in_force(struct sandboxes *sandboxes, const struct asker *asker,
                         struct box_group *group)
{
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "apply the egress policy");

	network_load_secrets(sandboxes, group);
	approvals_void_outdated(sandboxes->approvals);
	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box->group == group)
			sandboxes->box_changed(sandboxes->context, box, false);
	if (!network_renew(&task->script, sandboxes, group)) {
		task_skip(task, describe(sandboxes, group));
		return;
	}
	task->group_id = group->id;
	task->order->timeout_seconds = LONG_TASK_SECONDS;
	task->settle = settle_renewal;
	task_start(task);
}

static void change_policy(struct sandboxes *sandboxes, const struct asker *asker,
                          const json_t *params, const char *action, policy_editor *edit)
{
	struct box_group *group = group_admit_admin(sandboxes, asker, field_text(params, "group"));
	struct error err;

	if (!group)
		return;

	struct change change = {.policy = network_group_policy(group), .secret = SECRET_BUF};
	bool ok = edit(&change, params, &err);

	if (ok)
		ok = save_change(sandboxes, group, asker->actor->user, action, &change, &err);
	if (ok)
		put_in_force(sandboxes, asker, group);
	else
		asker_answer(asker, NULL, &err);
	egress_policy_free(&change.policy);
	free(change.secret_name);
	buf_free(&change.secret);
}

static bool edit_switches(struct change *change, const json_t *params, struct error *err)
{
	struct egress_policy *policy = &change->policy;
	const char *name = field_text_or(params, "mode", egress_mode_names[policy->mode]);
	int mode = text_index(name, egress_mode_names, ARRAY_LEN(egress_mode_names));

	if (mode < 0)
		return failure(err, REASON_INVALID, "The mode is open, allowlist or none, not %s.",
		               clip(name, 40));
	policy->mode = (enum egress_mode)mode;
	if (field_given(params, "open_workspaces"))
		policy->open_workspaces = field_bool(params, "open_workspaces");
	else if (field_given(params, "mode"))
		policy->open_workspaces = policy->mode == EGRESS_OPEN;
	if (policy->open_workspaces && policy->mode != EGRESS_OPEN)
		return failure(err, REASON_INVALID,
		               "Workspaces can be open only if their group is. Give --mode open.");
	if (field_given(params, "https_only"))
		policy->https_only = field_bool(params, "https_only");
	if (field_given(params, "private_network"))
		policy->private_network = field_bool(params, "private_network");
	return true;
}

static bool take_out(struct strlist *list, const char *text)
{
	struct strlist before = *list;

	*list = strlist_without(&before, text);

	bool was_there = list->len < before.len;

	strlist_free(&before);
	return was_there;
}

/* Moves each of the hosts to list, or drops it if that is NULL. */
static bool move_rules(struct egress_policy *policy, struct strlist *list, const json_t *params,
                       struct error *err)
{
	const json_t *hosts = json_object_get(params, "hosts");
	bool ok = true;

	if (!json_array_size(hosts))
		return failure(err, REASON_INVALID, "Name at least one host, such as example.com.");
	for (size_t i = 0; ok && i < json_array_size(hosts); i++) {
		char *rule = egress_rule_parse(json_string_value(json_array_get(hosts, i)), err);

		if (!rule)
			return false;

		bool was_there = take_out(&policy->allow, rule);

		was_there |= take_out(&policy->block, rule);
		if (list)
			strlist_add(list, rule);
		else if (!was_there)
			ok = failure(err, REASON_NOT_FOUND,
			             "There is no rule for %s. `sandboxvm egress show` lists them.",
			             rule);
		if (policy->allow.len + policy->block.len > MAX_EGRESS_RULES)
			ok = failure(
				err, REASON_TOO_LARGE,
				"A group can have %d rules. Cover several hosts with *.DOMAIN.",
				MAX_EGRESS_RULES);
		free(rule);
	}
	if (list)
		strlist_sort(list);
	return ok;
}

static bool edit_allowed(struct change *change, const json_t *params, struct error *err)
{
	if (change->policy.mode == EGRESS_OPEN)
		change->policy.mode = EGRESS_ALLOWLIST;
	change->policy.open_workspaces = false;
	return move_rules(&change->policy, &change->policy.allow, params, err);
}

static bool edit_blocked(struct change *change, const json_t *params, struct error *err)
{
	return move_rules(&change->policy, &change->policy.block, params, err);
}

static bool edit_forgotten(struct change *change, const json_t *params, struct error *err)
{
	return move_rules(&change->policy, NULL, params, err);
}

static bool name_secret(struct change *change, const json_t *params, struct error *err)
{
	change->secret_name =
		egress_secret_name(field_text(params, "host"), field_text(params, "header"), err);
	return change->secret_name != NULL;
}

static bool edit_injected(struct change *change, const json_t *params, struct error *err)
{
	struct strlist *secrets = &change->policy.secrets;

	field_bytes(params, "value", &change->secret);
	if (!name_secret(change, params, err))
		return false;
	if (!egress_secret_check(&change->secret, err))
		return false;
	strlist_add_once(secrets, change->secret_name);
	strlist_sort(secrets);
	if (secrets->len <= MAX_EGRESS_SECRETS)
		return true;
	return failure(err, REASON_TOO_LARGE,
	               "A group can have %d secret headers. Revoke one, or make another group.",
	               MAX_EGRESS_SECRETS);
}

static bool edit_revoked(struct change *change, const json_t *params, struct error *err)
{
	if (!name_secret(change, params, err))
		return false;
	if (take_out(&change->policy.secrets, change->secret_name))
		return true;
	return failure(err, REASON_NOT_FOUND,
	               "There is no such secret header. `sandboxvm egress show` lists them.");
}

void egress_set(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	change_policy(sandboxes, asker, params, "egress.set", edit_switches);
}

void egress_allow(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	change_policy(sandboxes, asker, params, "egress.allow", edit_allowed);
}

void egress_block(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	change_policy(sandboxes, asker, params, "egress.block", edit_blocked);
}

void egress_forget(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	change_policy(sandboxes, asker, params, "egress.forget", edit_forgotten);
}

void egress_inject(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	change_policy(sandboxes, asker, params, "egress.inject", edit_injected);
}

void egress_revoke(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	change_policy(sandboxes, asker, params, "egress.revoke", edit_revoked);
}

static void settle_denials(struct task *task, const struct error *failed)
{
	json_t *denials = NULL;

	if (!failed) {
		struct egress_policy policy = network_box_policy(task_box(task));

		denials = reply_denials(buf_str(&task->printed), &policy, clock_wall_ms());
		egress_policy_free(&policy);
	}
	asker_answer(&task->asker, denials, failed);
}

void egress_denials(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	struct task *task =
		task_new(sandboxes, asker, &box_look_kind, "list the denied connections");
	const struct box *box = task_admit_box(task, field_text(params, "name"));

	if (!box)
		return;
	task_engine(task)->list_denials(&task->script, box_for_engine(box));
	task->settle = settle_denials;
	task_start(task);
}
