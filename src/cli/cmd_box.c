#include <stdlib.h>

#include "base/text.h"
#include "cli/cmd_exec.h"
#include "cli/sandbox_view.h"
#include "cli/table.h"

static void show_created(const json_t *box)
{
	const char *name = field_text_or(box, "name", "");
	struct buf tier = {0}, unenforced = {0};

	format_tier(&tier, box, "tier");
	format_unenforced(&unenforced, box, "enforces");
	say("Created %s, tier %s.", name, tier.data);
	if (field_bool(box, "shared"))
		say_about(box, "Every member of {group} can use and delete it.");
	if (unenforced.len)
		say("Not enforced on %s: %s.", field_text_or(box, "vm", ""), unenforced.data);
	if (field_given(box, "exposure"))
		say_about(box, "Its commands take the VM's gate, since {exposure}.");
	say_about(box, "Next: sandboxvm box exec {name} -- COMMAND");
	buf_free(&tier);
	buf_free(&unenforced);
}

static bool prepare_create(struct cli *cli)
{
	if (!cli_text(cli, "--group"))
		return cli_invalid(
			cli, "Name a group with --group. `sandboxvm group list` shows yours.");
	if (!cli_text(cli, "--image") == !cli_text(cli, "--snapshot"))
		return cli_invalid(cli, "Give either --image or --snapshot.");
	return timers_read(cli);
}

static bool run_exec(struct cli *cli)
{
	const char *name = cli_text(cli, "NAME");

	if (text_starts_with(name, "box:"))
		name += sizeof("box:") - 1;
	if (!name_check("sandbox name", name, &cli->error))
		return false;

	char *target = xasprintf("box:%s", name);

	set_text(cli->params, "targets", target);
	free(target);
	return exec_run(cli);
}

static const struct field list_columns[] = {
	{"NAME", .key = "name"},
	{"GROUP", .key = "group"},
	{"STATE", .key = "state", .format = format_box_state},
	{"TIER", .key = "tier"},
	{"BY", .key = "created_by", .spare = 2},
	{"SHARED", .key = "shared", .format = format_if_true, .spare = 2},
	{"CREATED", .key = "created_at", .format = format_when, .spare = 3},
	{"USED", .key = "used_at", .format = format_when, .spare = 1},
	{"FROM", .key = "image", .format = format_box_origin, .elastic = true},
	{0},
};

static void show_suspended(const json_t *box)
{
	if (field_is(box, "suspend_mode", "frozen"))
		say_about(box, "Froze {name} in place, without a checkpoint: it keeps its memory "
		               "on the VM, and loses that in a reboot.");
	else if (field_is(box, "suspend_mode", "memory"))
		say_about(box, "Suspended {name}, with its processes in a checkpoint.");
	else
		say_about(box,
		          "Suspended {name}. Its files are kept, and its processes have ended.");
	if (field_given(box, "delete_at"))
		say_about(box, "Any use resumes it. Otherwise it is deleted at {delete_at}.");
}

static const struct argument create_options[] = {
	{"--group", "GROUP", ARG_TEXT, "group", .help = "The group that it belongs to",
         .complete = COMPLETE_GROUP},
	{"--image", "IMAGE", ARG_TEXT, "image", .help = "Start from this image of the group",
         .complete = COMPLETE_IMAGE},
	{"--snapshot", "SNAPSHOT", ARG_TEXT, "snapshot", .help = "Start from this snapshot instead",
         .complete = COMPLETE_SNAPSHOT},
	{"--tier", "XS|S|M|L|XL|2XL|3XL", ARG_CHOICE, "tier",
         .help = "Its size (default M: 1 core, 2 GiB of memory, 20 GiB of disk). Each step "
                 "doubles"},
	{"--volume", "NAME:PATH", ARG_LIST, "volumes",
         .help = "Mount a volume of the group; add :ro for read-only. May be repeated"},
	{"--shared", NULL, ARG_FLAG, "shared",
         .help = "Open it to every member of the group, and not only to you and admins"},
	{0},
};

static const struct argument suspend_options[] = {
	{"--mode", "disk|memory", ARG_CHOICE, "mode",
         .help = "Keep only its files, or its processes too (default: the group's)"},
	{0},
};

static const struct argument ticket_options[] = {{TICKET_OPTION}, {0}};

const struct command box_commands[] = {
	{
		.name = "box create",
		.summary = "Create a disposable sandbox",
		.details = "The timers are the group's unless given here. As a target, a sandbox "
			   "is box:NAME.",
		.example = "box create try --group lab --image debian\nbox create copy --group lab "
			   "--snapshot built --tier L --volume cache:/cache",
		.operands = {{"NAME", .param = "name"}},
		.options = {create_options, timer_options, ticket_options},
		.prepare = prepare_create,
		.show = show_created,
		.request = "box.create",
	},
	{
		.name = "box exec",
		.summary = "Run a command in a sandbox",
		.details = "The same as exec box:NAME. A suspended sandbox is resumed first.",
		.example = "box exec try -- make test",
		.operands = {{"NAME", .complete = COMPLETE_BOX}, {"COMMAND", .type = ARG_COMMAND}},
		.options = {exec_line_options, exec_input_options, exec_gate_options},
		.run = run_exec,
		.request = "exec",
		.passes_exit_code = true,
	},
	{
		.name = "box list",
		.alias = "ls",
		.summary = "List the sandboxes that you may see",
		.example = "box list --group lab",
		.options = {group_filter_options},
		.columns = list_columns,
		.when_empty = "There are no sandboxes. Make one with `sandboxvm box create`.",
		.request = "box.list",
	},
	{
		.name = "box show",
		.summary = "Show one sandbox",
		.example = "box show try",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)}},
		.fields = box_fields,
		.request = "box.get",
	},
	{
		.name = "box suspend",
		.summary = "Stop a sandbox until its next use",
		.details = "Memory mode makes a checkpoint where the VM can, and otherwise freezes "
			   "the sandbox in place.",
		.example = "box suspend try\nbox suspend try --mode memory",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)}},
		.options = {suspend_options, ticket_options},
		.show = show_suspended,
		.request = "box.suspend",
	},
	{
		.name = "box resume",
		.summary = "Start a suspended sandbox again",
		.example = "box resume try",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)}},
		.options = {ticket_options},
		.says = "{name} is running.",
		.request = "box.resume",
	},
	{
		.name = "box snapshot",
		.summary = "Save a sandbox's files, to clone it later",
		.details = "Volumes and processes are not part of a snapshot.",
		.example = "box snapshot try built",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)}, {"SNAPSHOT", .param = "snapshot"}},
		.options = {ticket_options},
		.says = "Took the snapshot {name}. To clone it: sandboxvm box create NAME --group "
			"{group} --snapshot {name}",
		.request = "box.snapshot",
	},
	{
		.name = "box rm",
		.alias = "remove",
		.summary = "Delete a sandbox and its files",
		.example = "box rm try",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)}},
		.options = {ticket_options},
		.says = "Deleted {name}. Its history, snapshots and volumes are kept.",
		.request = "box.delete",
	},
	{0},
};
