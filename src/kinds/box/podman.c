#include "kinds/box/podman.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "base/io.h"
#include "base/json.h"
#include "base/quote.h"
#include "base/script.h"
#include "base/text.h"
#include "core/policy/tiers.h"
#include "kinds/box/egress/network.h"
#include "kinds/box/halt.h"
#include "kinds/box/owner.h"
#include "kinds/box/recover.h"

#define HANDLE_PREFIX "sandboxvm-"

enum {
	MAX_PROCESSES = 2048
};

static const char shared_text[] =
#include "remote/podman/podman.sh.inc"
	;

static const char halt_text[] =
#include "remote/podman/halt.sh.inc"
	;

static const char furnish_text[] =
#include "remote/box/furnish.sh.inc"
	;

/* As process 1 it takes no signal from inside but TERM, and its wait reaps orphans. */
static const char first_process[] =
	"trap exit TERM; while :; do sleep 2000000 & wait $!; [ $? -ne 127 ] || exit; done";

char *podman_new_handle(const struct box_group *group)
{
	char *token = random_hex(5);
	char *handle = xasprintf(HANDLE_PREFIX "%s-%s", group->token, token);

	free(token);
	return handle;
}

bool podman_handle_is_ours(const struct box_group *group, const char *handle)
{
	char *prefix = xasprintf(HANDLE_PREFIX "%s-", group->token);
	struct error unusable;
	bool ours = text_starts_with(handle, prefix) && name_check("name", handle, &unusable);

	free(prefix);
	return ours;
}

/* For a group that no probe has asked, the runtime's name must tell. */
static bool uses_gvisor(const struct box_group *group)
{
	if (field_given(group->options, "gvisor"))
		return field_bool(group->options, "gvisor");
	return group->engine && (strstr(group->engine, "runsc") || strstr(group->engine, "gvisor"));
}

void podman_begin(struct buf *script, const struct box_group *group)
{
	char *prefix = xasprintf(HANDLE_PREFIX "%s", group->token);
	char *label = xasprintf("sandboxvm.group=%s", group->token);

	script_set(script, "prefix", prefix);
	script_set(script, "label", label);
	script_set(script, "runtime", group->runtime);
	script_set(script, "gvisor", uses_gvisor(group) ? "yes" : "");
	script_set(script, "low_ulimits", "--ulimit nofile=4096:4096 --ulimit nproc=4096:4096");
	buf_adds(script, group->needs_ulimits ? "ulimits=$low_ulimits\n" : "ulimits=\n");
	buf_adds(script, shared_text);
	free(prefix);
	free(label);
}

/* What most likely leaves the sandbox running, at less cost than asking about its state. */
static const char *shortcut(const struct box *box)
{
	if (box->tasks)
		return "false";
	if (box->state != BOX_SUSPENDED)
		return box->awake ? "is_up" : "false";
	if (box->suspend_mode == SUSPEND_DISK)
		return "start_box";
	return "false";
}

void podman_wake(struct buf *script, const struct box *box)
{
	bool is_frozen = box->state == BOX_SUSPENDED && box->suspend_mode == SUSPEND_FROZEN;
	bool may_be_halted = is_frozen || halt_was_sent(box);

	script_set(script, "box", box->handle);
	if (may_be_halted)
		buf_adds(script, halt_text);
	network_prepare(script, box, may_be_halted);
	buf_addf(script, "{ %s 2>/dev/null || wake; } </dev/null >/dev/null || exit 125\n",
	         may_be_halted ? "go_on" : shortcut(box));
	network_ensure(script, box);
}

void podman_halt(struct buf *script, const struct box *box)
{
	script_set(script, "box", box->handle);
	buf_addf(script, "%shalt_box\n", halt_text);
}

static void add_option(struct buf *script, const char *option, const char *value)
{
	buf_addf(script, " %s ", option);
	shell_quote(script, value);
}

/* Podman ignores some limits that it can't enforce, and fails on others. */
static void add_limits(struct buf *script, const struct box *box)
{
	const json_t *enforces = box->group->enforces;
	const struct tier *tier = tier_named(box->tier);

	if (field_bool(enforces, "cpu"))
		buf_addf(script, " --cpus %" PRId64 ".%03" PRId64, tier->millicores / 1000,
		         tier->millicores % 1000);
	if (field_bool(enforces, "memory"))
		buf_addf(script, " --memory %" PRId64 "m --memory-swap %" PRId64 "m",
		         tier->memory_mib, tier->memory_mib);
	if (field_bool(enforces, "processes"))
		buf_addf(script, " --pids-limit %d", MAX_PROCESSES);
	if (field_bool(enforces, "disk"))
		buf_addf(script, " --storage-opt size=%" PRId64 "G", tier->disk_gib);
}

static void add_mounts(struct buf *script, const struct sandboxes *sandboxes, const struct box *box)
{
	const json_t *mount;
	size_t i;

	json_array_foreach (box->mounts, i, mount) {
		const struct box_asset *volume = asset_named(sandboxes, box->group, ASSET_VOLUME,
		                                             field_text(mount, "volume"));
		char *value = xasprintf(
			"%s:%s:%s,nosuid,nodev", volume->handle ? volume->handle : volume->source,
			field_text(mount, "path"), field_bool(mount, "read_only") ? "ro" : "rw");

		add_option(script, "--volume", value);
		free(value);
	}
}

void podman_create(struct buf *script, const struct sandboxes *sandboxes, const struct box *box,
                   const struct box_asset *origin)
{
	script_set(script, "box", box->handle);
	script_set(script, "image", origin->handle);
	recover_label_box(script, box);
	buf_adds(script,
	         "run_box --name \"$box\" --label \"$record\" $confined $ulimits --network none");
	add_option(script, "--hostname", box->name);
	add_limits(script, box);
	add_mounts(script, sandboxes, box);
	buf_adds(script, " \"localhost/$image\"");
	add_option(script, "-c", first_process);
	buf_adds(script, " \"first-process-of-$box\" >/dev/null || exit\n");
	if (!box_owner(box))
		return;
	script_set(script, "text", furnish_text);
	buf_adds(script, "pm exec --workdir / \"$box\" /bin/sh -c \"$text\" sh " WORKSPACE_USER
	                 " " WORKSPACE_ROOT " " WORKSPACE_HOME " " WORKSPACE_EXPORTS "\n");
}

static void add_removal(struct buf *script, const char *function, const char *handle)
{
	buf_addf(script, "%s ", function);
	shell_quote(script, handle);
	buf_addc(script, '\n');
}

void podman_remove_box(struct buf *script, const char *handle)
{
	add_removal(script, "remove_box", handle);
}

void podman_remove_asset(struct buf *script, enum asset_kind kind, const char *handle)
{
	add_removal(script, kind == ASSET_VOLUME ? "remove_volume" : "remove_image", handle);
}

void podman_end_removals(struct buf *script)
{
	buf_adds(script, "[ -z \"$failed\" ]\n");
}
