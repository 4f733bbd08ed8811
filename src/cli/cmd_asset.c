/* The commands about a group's images, snapshots and volumes. */
#include "cli/relay.h"
#include "cli/sandbox_view.h"
#include "cli/table.h"

static enum tone format_mebibytes(struct buf *out, const json_t *asset, const char *key)
{
	if (field_given(asset, key))
		buf_addf(out, "%.1f MiB", (double)field_int(asset, key, 0) / (1024 * 1024));
	return TONE_PLAIN;
}

static const struct field image_columns[] = {
	{"NAME", .key = "name"},
	{"GROUP", .key = "group"},
	{"STATE", .key = "state", .format = format_state},
	{"SIZE", .key = "bytes", .format = format_mebibytes},
	{"SANDBOXES", .key = "boxes", .spare = 1},
	{"CREATED", .key = "created_at", .format = format_when, .spare = 2},
	{"FROM", .key = "source", .elastic = true},
	{0},
};

static const struct field volume_columns[] = {
	{"NAME", .key = "name"},
	{"GROUP", .key = "group"},
	{"STATE", .key = "state", .format = format_state},
	{"MODE", .key = "mode"},
	{"SANDBOXES", .key = "boxes", .spare = 1},
	{"SHARED", .key = "shared", .format = format_if_true},
	{"READ-ONLY", .key = "read_only", .format = format_if_true, .spare = 2},
	{"DIRECTORY", .key = "source", .elastic = true},
	{0},
};

static bool pass_progress(struct cli *cli UNUSED, void *relay, const struct message *message)
{
	relay_write(relay, message->data, message->len);
	return true;
}

static bool run_pull(struct cli *cli)
{
	struct relay relay = {.stream = STREAM_ERR};
	json_t *image =
		cli_request(cli, &(struct listener){.output = pass_progress, .context = &relay});

	relay_finish(&relay);
	return cli_present_reply(cli, image, NULL);
}

static const char image_added[] = "The group {group} has the image {name}.\n"
				  "Next: sandboxvm box create NAME --group {group} --image {name}";

static bool ask_for_login(struct cli *cli)
{
	if (!cli_text(cli, "--user"))
		return cli_invalid(cli, "Say whose login it is: --user USER");
	if (!cli_connect(cli))
		return false;
	return cli_ask_secret(cli, "password", "Password or token");
}

static void show_volume(const json_t *volume)
{
	const char *name = field_text_or(volume, "name", "");

	say("Added the volume %s, for %s.", name,
	    field_bool(volume, "shared") ? "the whole group" : "you and admins");
	say_about(volume, "To mount it, give `box create` --volume {name}:/PATH.");
}

static void show_deleted(const json_t *asset)
{
	if (field_is(asset, "mode", "directory"))
		say_about(asset, "Removed the volume {name}. Its directory is untouched.");
	else
		say_about(asset, "Deleted the {kind} {name}.");
}

static const struct argument login_options[] = {
	{"--user", "USER", ARG_TEXT, "user", .help = "The account at the registry"},
	{0},
};

static const struct argument volume_options[] = {
	{"--exclusive", NULL, ARG_FLAG, "exclusive",
         .help = "Only one sandbox at a time may have it"},
	{"--directory", "PATH", ARG_TEXT, "directory",
         .help = "For an admin: a directory of the VM. Sandboxes that mount it take the VM's gate"},
	{"--read-only", NULL, ARG_FLAG, "read_only",
         .help = "That directory can only be mounted read-only"},
	{"--shared", NULL, ARG_FLAG, "shared",
         .help = "Every member of the group may mount it (default for an admin)"},
	{"--private", NULL, ARG_FLAG, "private",
         .help = "Only you and admins may mount it (default for anyone else)"},
	{0},
};

const struct command asset_commands[] = {
	{
		.name = "image pull",
		.summary = "Add an image from a registry to a group",
		.details = "The VM fetches it, with the group's login for that registry if it has "
			   "one. An image needs /bin/sh and sleep.",
		.example = "image pull lab debian debian:12\nimage pull lab tools "
			   "registry.example.com/ops/tools:3",
		.operands = {{GROUP_OPERAND},
                             {NAME_OPERAND(COMPLETE_NOTHING)},
                             {"REFERENCE", .param = "reference"}},
		.run = run_pull,
		.says = image_added,
		.request = "image.pull",
	},
	{
		.name = "image adopt",
		.summary = "Add an image that the VM's Podman already has",
		.example = "image adopt lab tools localhost/tools:latest",
		.operands = {{GROUP_OPERAND},
                             {NAME_OPERAND(COMPLETE_NOTHING)},
                             {"REFERENCE", .param = "reference"}},
		.says = image_added,
		.request = "image.adopt",
	},
	{
		.name = "image list",
		.alias = "ls",
		.summary = "List images",
		.example = "image list --group lab",
		.options = {group_filter_options},
		.columns = image_columns,
		.when_empty = "There are no images. Add one with `sandboxvm image pull` or `image "
			      "import`.",
		.request = "image.list",
	},
	{
		.name = "image rm",
		.alias = "remove",
		.summary = "Delete an image that no sandbox uses",
		.example = "image rm lab debian",
		.operands = {{GROUP_OPERAND}, {NAME_OPERAND(COMPLETE_IMAGE)}},
		.show = show_deleted,
		.request = "image.delete",
	},
	{
		.name = "image login",
		.summary = "Seal a group's login for a registry",
		.details = "The password is asked for, or read from standard input.",
		.example = "image login lab registry.example.com --user robot",
		.operands = {{GROUP_OPERAND}, {"REGISTRY", .param = "registry"}},
		.options = {login_options},
		.prepare = ask_for_login,
		.says = "Sealed the login. Members of {name} can pull with it, and nobody can read "
			"it back.",
		.request = "image.login",
	},
	{
		.name = "image logout",
		.summary = "Remove a group's login for a registry",
		.example = "image logout lab registry.example.com",
		.operands = {{GROUP_OPERAND}, {"REGISTRY", .param = "registry"}},
		.says = "Removed the login from {name}. This revokes nothing at the registry.",
		.request = "image.logout",
	},
	{
		.name = "snapshot list",
		.alias = "ls",
		.summary = "List snapshots",
		.example = "snapshot list --group lab",
		.options = {group_filter_options},
		.columns = image_columns,
		.when_empty = "There are no snapshots. Take one with `sandboxvm box snapshot`.",
		.request = "snapshot.list",
	},
	{
		.name = "snapshot rm",
		.alias = "remove",
		.summary = "Delete a snapshot that no sandbox uses",
		.example = "snapshot rm lab before-upgrade",
		.operands = {{GROUP_OPERAND}, {NAME_OPERAND(COMPLETE_SNAPSHOT)}},
		.show = show_deleted,
		.request = "snapshot.delete",
	},
	{
		.name = "volume add",
		.summary = "Add storage that outlives a sandbox",
		.details = "Without options, any number of sandboxes may mount it at once.",
		.example = "volume add lab cache\nvolume add lab logs --directory /var/log "
			   "--read-only",
		.operands = {{GROUP_OPERAND}, {NAME_OPERAND(COMPLETE_NOTHING)}},
		.options = {volume_options},
		.show = show_volume,
		.request = "volume.add",
	},
	{
		.name = "volume list",
		.alias = "ls",
		.summary = "List volumes",
		.example = "volume list --group lab",
		.options = {group_filter_options},
		.columns = volume_columns,
		.when_empty = "There are no volumes. Add one with `sandboxvm volume add`.",
		.request = "volume.list",
	},
	{
		.name = "volume rm",
		.alias = "remove",
		.summary = "Delete a volume that no sandbox mounts",
		.example = "volume rm lab cache",
		.operands = {{GROUP_OPERAND}, {NAME_OPERAND(COMPLETE_VOLUME)}},
		.show = show_deleted,
		.request = "volume.delete",
	},
	{0},
};
