/* The commands about a group's images, snapshots and volumes. */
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

static bool run_image_list(struct cli *cli)
{
	return table_list(
		cli, image_columns,
		"There are no images. Add one with `sandboxvm image pull` or `image import`.");
}

static bool run_snapshot_list(struct cli *cli)
{
	return table_list(cli, image_columns,
	                  "There are no snapshots. Take one with `sandboxvm box snapshot`.");
}

static bool run_volume_list(struct cli *cli)
{
	static const struct field columns[] = {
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

	return table_list(cli, columns,
	                  "There are no volumes. Add one with `sandboxvm volume add`.");
}

static bool run_pull(struct cli *cli)
{
	return request_with_progress(cli, show_image_added);
}

static void show_logged_in(const json_t *group)
{
	say("Sealed the login. Members of %s can pull with it, and nobody can read it back.",
	    field_text_or(group, "name", ""));
}

static bool run_login(struct cli *cli)
{
	if (!cli_text(cli, "--user"))
		return cli_invalid(cli, "Say whose login it is: --user USER");
	return cli_connect(cli) && cli_ask_secret(cli, "password", "Password or token") &&
	       cli_request_and_present(cli, show_logged_in);
}

static void show_logged_out(const json_t *group)
{
	say("Removed the login from %s. This revokes nothing at the registry.",
	    field_text_or(group, "name", ""));
}

static void show_volume(const json_t *volume)
{
	const char *name = field_text_or(volume, "name", "");

	say("Added the volume %s, for %s.", name,
	    field_bool(volume, "shared") ? "the whole group" : "you and admins");
	say("To mount it, give `box create` --volume %s:/PATH.", name);
}

static void show_deleted(const json_t *asset)
{
	if (field_is(asset, "mode", "directory"))
		say("Removed the volume %s. Its directory is untouched.",
		    field_text_or(asset, "name", ""));
	else
		say("Deleted the %s %s.", field_text_or(asset, "kind", ""),
		    field_text_or(asset, "name", ""));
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

#define GROUP \
	{ \
		"GROUP", .param = "group", .complete = COMPLETE_GROUP \
	}
#define NAME(completion) \
	{ \
		"NAME", .param = "name", .complete = (completion) \
	}

const struct command asset_commands[] = {
	{
		.name = "image pull",
		.summary = "Add an image from a registry to a group",
		.details = "The VM fetches it, with the group's login for that registry if it has "
			   "one. An image needs /bin/sh and sleep.",
		.example = "image pull lab debian debian:12\nimage pull lab tools "
			   "registry.example.com/ops/tools:3",
		.operands = {GROUP, NAME(COMPLETE_NOTHING), {"REFERENCE", .param = "reference"}},
		.run = run_pull,
		.request = "image.pull",
	},
	{
		.name = "image adopt",
		.summary = "Add an image that the VM's Podman already has",
		.example = "image adopt lab tools localhost/tools:latest",
		.operands = {GROUP, NAME(COMPLETE_NOTHING), {"REFERENCE", .param = "reference"}},
		.show = show_image_added,
		.request = "image.adopt",
	},
	{
		.name = "image list",
		.alias = "ls",
		.summary = "List images",
		.example = "image list --group lab",
		.options = {group_filter_options},
		.run = run_image_list,
		.request = "image.list",
	},
	{
		.name = "image rm",
		.alias = "remove",
		.summary = "Delete an image that no sandbox uses",
		.example = "image rm lab debian",
		.operands = {GROUP, NAME(COMPLETE_IMAGE)},
		.show = show_deleted,
		.request = "image.delete",
	},
	{
		.name = "image login",
		.summary = "Seal a group's login for a registry",
		.details = "The password is asked for, or read from standard input.",
		.example = "image login lab registry.example.com --user robot",
		.operands = {GROUP, {"REGISTRY", .param = "registry"}},
		.options = {login_options},
		.run = run_login,
		.request = "image.login",
	},
	{
		.name = "image logout",
		.summary = "Remove a group's login for a registry",
		.example = "image logout lab registry.example.com",
		.operands = {GROUP, {"REGISTRY", .param = "registry"}},
		.show = show_logged_out,
		.request = "image.logout",
	},
	{
		.name = "snapshot list",
		.alias = "ls",
		.summary = "List snapshots",
		.example = "snapshot list --group lab",
		.options = {group_filter_options},
		.run = run_snapshot_list,
		.request = "snapshot.list",
	},
	{
		.name = "snapshot rm",
		.alias = "remove",
		.summary = "Delete a snapshot that no sandbox uses",
		.example = "snapshot rm lab before-upgrade",
		.operands = {GROUP, NAME(COMPLETE_SNAPSHOT)},
		.show = show_deleted,
		.request = "snapshot.delete",
	},
	{
		.name = "volume add",
		.summary = "Add storage that outlives a sandbox",
		.details = "Without options, any number of sandboxes may mount it at once.",
		.example = "volume add lab cache\nvolume add lab logs --directory /var/log "
			   "--read-only",
		.operands = {GROUP, NAME(COMPLETE_NOTHING)},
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
		.run = run_volume_list,
		.request = "volume.list",
	},
	{
		.name = "volume rm",
		.alias = "remove",
		.summary = "Delete a volume that no sandbox mounts",
		.example = "volume rm lab cache",
		.operands = {GROUP, NAME(COMPLETE_VOLUME)},
		.show = show_deleted,
		.request = "volume.delete",
	},
	{0},
};
