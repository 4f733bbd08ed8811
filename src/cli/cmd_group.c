#include <stdlib.h>

#include "cli/sandbox_view.h"
#include "cli/table.h"

static enum tone format_quota(struct buf *out, const json_t *group, const char *key)
{
	if (field_int(group, key, 0))
		return format_value(out, group, key);
	buf_adds(out, "no limit");
	return TONE_PLAIN;
}

static enum tone format_memory_mode(struct buf *out, const json_t *group, const char *key)
{
	const json_t *enforces = json_object_get(group, key);

	if (field_bool(enforces, "checkpoint"))
		buf_adds(out, "by checkpoint");
	else if (field_bool(enforces, "freeze"))
		buf_adds(out, "frozen in place (no checkpoint here)");
	else
		buf_adds(out, "not possible here");
	return TONE_PLAIN;
}

static enum tone format_network(struct buf *out, const json_t *group, const char *key)
{
	const json_t *enforces = json_object_get(group, key);
	bool direct = field_bool(enforces, "network"), proxy = field_bool(enforces, "proxy");

	if (direct)
		buf_adds(out,
		         proxy ? "by firewall or proxy" : "by firewall, but no rules about hosts");
	else
		buf_addf(out, "%s (see `sandboxvm egress show %s`)",
		         proxy ? "only by proxy" : "none", field_text_or(group, "name", ""));
	return direct && proxy ? TONE_PLAIN : TONE_WARNING;
}

static const struct field group_fields[] = {
	{"Group", .key = "name"},
	{"VM", .key = "vm"},
	{"Engine", .key = "engine"},
	{"Enforced", .key = "enforces", .format = format_enforced},
	{"Not enforced", .key = "enforces", .format = format_unenforced},
	{"Memory suspend", .key = "enforces", .format = format_memory_mode},
	{"Egress", .key = "enforces", .format = format_network},
	{"Members", .key = "members"},
	{"Logins", .key = "registries"},
	{"Private net", .key = "private_network", .format = format_if_true},
	{"Sandboxes", .key = "boxes"},
	{"Max sandboxes", .key = "max_boxes", .format = format_quota},
	{"Max cores", .key = "max_cores", .format = format_quota},
	{"Max memory GiB", .key = "max_memory_gib", .format = format_quota},
	{"Max images", .key = "max_images", .format = format_quota},
	{"Max snapshots", .key = "max_snapshots", .format = format_quota},
	{"Max volumes", .key = "max_volumes", .format = format_quota},
	{"Suspend mode", .key = "suspend_mode"},
	{"Suspend after", .key = "idle_seconds", .format = format_timer},
	{"Delete after", .key = "delete_after_seconds", .format = format_timer},
	{0},
};

static bool prepare_add(struct cli *cli)
{
	if (!cli_text(cli, "--vm"))
		return cli_invalid(cli, "Say which VM is to hold the group: --vm VM");
	return timers_read(cli);
}

static bool prepare_edit(struct cli *cli)
{
	if (!timers_read(cli))
		return false;
	if (json_object_size(cli->params) == 1)
		return cli_invalid(
			cli, "Nothing to change. `sandboxvm group edit --help` lists the options.");
	return true;
}

static const struct field list_columns[] = {
	{"NAME", .key = "name"},
	{"VM", .key = "vm"},
	{"STATE", .key = "state", .format = format_state},
	{"SANDBOXES", .key = "boxes"},
	{"NOT ENFORCED", .key = "enforces", .format = format_unenforced, .spare = 1},
	{"MEMBERS", .key = "members", .elastic = true},
	{0},
};

static void show_members(const json_t *group)
{
	char *members = format_text(format_value, group, "members");

	say("The group %s is open to administrators%s%s.", field_text_or(group, "name", ""),
	    members[0] ? ", and to " : " only", members);
	free(members);
}

static void show_removed(const json_t *group)
{
	if (field_given(group, "removed"))
		say_about(group, "Deleted the group {name}, and all that it had on {vm}.");
	else
		say_about(group,
		          "Forgot the group {name}. Whatever it had on {vm} is still there.");
}

static const struct argument place_options[] = {
	{"--vm", "VM", ARG_TEXT, "vm", .help = "The VM whose Podman runs its sandboxes",
         .complete = COMPLETE_VM},
	{"--runtime", "NAME", ARG_TEXT, "runtime",
         .help = "An OCI runtime such as runsc or kata, in place of the VM's usual one"},
	{0},
};

static const struct argument setting_options[] = {
	{"--max-boxes", "N", ARG_NUMBER, "max_boxes",
         .help = "The most sandboxes (default 200). For each quota, 0 means no limit"},
	{"--max-cores", "N", ARG_NUMBER, "max_cores",
         .help = "The most cores of all tiers together"},
	{"--max-memory", "GIB", ARG_NUMBER, "max_memory_gib",
         .help = "The most memory of all tiers together"},
	{"--max-images", "N", ARG_NUMBER, "max_images", .help = "The most images (default 50)"},
	{"--max-snapshots", "N", ARG_NUMBER, "max_snapshots",
         .help = "The most snapshots (default 100)"},
	{"--max-volumes", "N", ARG_NUMBER, "max_volumes", .help = "The most volumes (default 100)"},
	{"--suspend-mode", "disk|memory", ARG_CHOICE, "suspend_mode",
         .help = "How to suspend unless told otherwise (default disk)"},
	{0},
};

static const struct argument remove_options[] = {
	{"--force", NULL, ARG_FLAG, "force",
         .help = "Delete its sandboxes, images, snapshots and volumes too"},
	{"--forget", NULL, ARG_FLAG, "forget",
         .help = "Only drop the records, for a VM that is gone for good"},
	{0},
};

const struct command group_commands[] = {
	{
		.name = "group add",
		.summary = "Permit sandboxes on a VM, and learn what it can enforce",
		.details = "A group holds sandboxes, images, snapshots, volumes and quotas. The "
			   "VM's account needs Podman. By default sandboxes share the VM's kernel; "
			   "--runtime chooses a stronger boundary.",
		.example = "group add lab --vm build1\ngroup add ci --vm build1 --max-cores 8 "
			   "--idle 10m",
		.operands = {{"NAME", .param = "name"}},
		.options = {place_options, setting_options, timer_options},
		.prepare = prepare_add,
		.fields = group_fields,
		.says = "Next, give it an image: sandboxvm image pull {name} debian debian:12",
		.request = "group.add",
	},
	{
		.name = "group list",
		.alias = "ls",
		.summary = "List the groups that you may see",
		.example = "group list",
		.columns = list_columns,
		.when_empty = "You have no groups. An administrator adds one: sandboxvm group add "
			      "NAME --vm VM",
		.request = "group.list",
	},
	{
		.name = "group show",
		.summary = "Show a group's members, quotas, and what its VM enforces",
		.example = "group show lab",
		.operands = {{NAME_OPERAND(COMPLETE_GROUP)}},
		.fields = group_fields,
		.request = "group.get",
	},
	{
		.name = "group edit",
		.summary = "Change a group's quotas, and the timers of new sandboxes",
		.example = "group edit lab --max-boxes 20 --delete-after never",
		.operands = {{NAME_OPERAND(COMPLETE_GROUP)}},
		.options = {setting_options, timer_options},
		.prepare = prepare_edit,
		.fields = group_fields,
		.request = "group.edit",
	},
	{
		.name = "group grant",
		.summary = "Let a user, or a Unix group, use a group's sandboxes",
		.details = "They also need a role that may run commands on the group's VM.",
		.example = "group grant lab alice\ngroup grant lab %developers",
		.operands = {{NAME_OPERAND(COMPLETE_GROUP)}, {SUBJECT_OPERAND}},
		.show = show_members,
		.request = "group.grant",
	},
	{
		.name = "group revoke",
		.summary = "Take a grant on a group back",
		.example = "group revoke lab alice",
		.operands = {{NAME_OPERAND(COMPLETE_GROUP)}, {SUBJECT_OPERAND}},
		.show = show_members,
		.request = "group.revoke",
	},
	{
		.name = "group check",
		.summary = "Probe the VM again, and make it agree with the records",
		.example = "group check lab",
		.operands = {{NAME_OPERAND(COMPLETE_GROUP)}},
		.fields = group_fields,
		.says = "Gone from the VM: {lost}. States corrected: {corrected}. Recovered: "
			"{recovered}. Leftovers removed: {removed}.",
		.request = "group.check",
	},
	{
		.name = "group rm",
		.alias = "remove",
		.summary = "Delete a group",
		.example = "group rm lab --force",
		.operands = {{NAME_OPERAND(COMPLETE_GROUP)}},
		.options = {remove_options},
		.show = show_removed,
		.request = "group.delete",
	},
	{0},
};
