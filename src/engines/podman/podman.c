#include "engines/podman/podman.h"

#include <stdlib.h>

#include "base/script.h"
#include "engines/podman/network.h"

/* What podman exec gives when it is itself at fault. */
enum {
	PODMAN_FAILED = 125,
	CONTAINER_STATE_IMPROPER = 255
};

static const char podman_text[] =
#include "remote/podman/podman.sh.inc"
	;

static const char create_text[] =
#include "remote/podman/create.sh.inc"
	;

static const char halt_text[] =
#include "remote/podman/halt.sh.inc"
	;

static const char image_text[] =
#include "remote/podman/image.sh.inc"
	;

static const char inspect_text[] =
#include "remote/podman/inspect.sh.inc"
	;

static const char list_text[] =
#include "remote/podman/list.sh.inc"
	;

static const char probe_text[] =
#include "remote/podman/probe.sh.inc"
	;

static const char recycle_text[] =
#include "remote/podman/recycle.sh.inc"
	;

static const char remove_text[] =
#include "remote/podman/remove.sh.inc"
	;

static const char start_text[] =
#include "remote/podman/start.sh.inc"
	;

static const char suspend_text[] =
#include "remote/podman/suspend.sh.inc"
	;

static const char denials_text[] =
#include "remote/egress/denials.sh.inc"
	;

static const char unreported_text[] =
#include "remote/egress/unreported.sh.inc"
	;

static void begin(struct buf *script, struct engine_group group)
{
	script_set(script, "token", group.token);
	script_set(script, "handle_prefix", HANDLE_PREFIX);
	script_set(script, "runtime", group.runtime);
	script_set_flag(script, "gvisor", group.uses_gvisor);
	buf_adds(script, podman_text);
}

static void attach(struct buf *script, struct engine_box box)
{
	script_set(script, "box", box.handle);
	begin(script, box.group);
}

static void begin_creating(struct buf *script, struct engine_group group)
{
	begin(script, group);
	script_set_flag(script, "needs_ulimits", group.needs_ulimits);
	buf_adds(script, create_text);
}

static void set_handles(struct buf *script, const char *name, const struct strlist *handles)
{
	char *words = strlist_join(handles, " ");

	script_set(script, name, words);
	free(words);
}

static void set_things(struct buf *script, const struct engine_things *things)
{
	set_handles(script, "boxes", &things->boxes);
	set_handles(script, "images", &things->images);
	set_handles(script, "volumes", &things->volumes);
}

static void probe(struct buf *script, struct engine_group group)
{
	begin_creating(script, group);
	buf_adds(script, remove_text);
	buf_adds(script, probe_text);
	podman_probe_network(script);
}

static void list(struct buf *script, struct engine_group group, bool may_be_absent)
{
	begin(script, group);
	script_set_flag(script, "may_be_absent", may_be_absent);
	buf_adds(script, list_text);
}

static void inspect(struct buf *script, struct engine_group group,
                    const struct engine_things *things)
{
	begin(script, group);
	set_things(script, things);
	buf_adds(script, inspect_text);
}

static void remove_things(struct buf *script, struct engine_group group,
                          const struct engine_things *things)
{
	begin(script, group);
	set_things(script, things);
	buf_adds(script, remove_text);
	script_call(script, "remove_all", NULL);
}

static void add_volume(struct buf *script, struct engine_group group, const char *handle,
                       const char *record)
{
	begin_creating(script, group);
	script_call(script, "create_volume", handle, record, NULL);
}

static void check_directory(struct buf *script, struct engine_group group, const char *path)
{
	begin_creating(script, group);
	script_call(script, "check_directory", path, NULL);
}

static void add_image(struct buf *script, struct engine_group group,
                      const struct engine_new_image *image)
{
	static const char *const ways[] = {[IMAGE_PULLED] = "pull_image",
	                                   [IMAGE_IMPORTED] = "import_image",
	                                   [IMAGE_ADOPTED] = "adopt_image"};

	begin_creating(script, group);
	script_set(script, "asset", image->handle);
	script_set(script, "reference", image->reference);
	script_set_int(script, "bytes", image->bytes);
	script_set_flag(script, "limits_memory", group.can[CAN_LIMIT_MEMORY]);
	script_set_flag(script, "limits_processes", group.can[CAN_LIMIT_PROCESSES]);
	buf_adds(script, image_text);
	script_call(script, ways[image->way], NULL);
}

static bool is_own_failure(int exit_code)
{
	return exit_code == PODMAN_FAILED || exit_code == CONTAINER_STATE_IMPROPER;
}

/* Podman ignores some limits that it can't enforce, and fails on others. */
static void set_limit(struct buf *script, const char *name, bool is_enforced, int64_t value)
{
	if (is_enforced)
		script_set_int(script, name, value);
	else
		script_set(script, name, NULL);
}

static void create(struct buf *script, struct engine_box box, const struct engine_new_box *new)
{
	const bool *can = box.group.can;

	script_set(script, "box", box.handle);
	begin_creating(script, box.group);
	script_set(script, "hostname", new->hostname);
	script_set(script, "image", new->image);
	script_set(script, "record", new->record);
	set_limit(script, "millicores", can[CAN_LIMIT_CPU], new->millicores);
	set_limit(script, "memory_mib", can[CAN_LIMIT_MEMORY], new->memory_mib);
	set_limit(script, "processes", can[CAN_LIMIT_PROCESSES], new->processes);
	set_limit(script, "disk_gib", can[CAN_LIMIT_DISK], new->disk_gib);

	struct strlist mounts = {0};

	for (size_t i = 0; i < new->mount_count; i++) {
		const struct engine_mount *mount = &new->mounts[i];
		const char *source = mount->volume ? mount->volume : mount->directory;
		char *value =
			xasprintf("%s:%s:%s", source, mount->path, mount->read_only ? "ro" : "rw");

		strlist_add(&mounts, value);
		free(value);
	}
	script_call_with(script, "create_box", mounts.items);
	strlist_free(&mounts);
}

static void start(struct buf *script, struct engine_box box, enum engine_state likely,
                  const struct engine_network *network)
{
	static const char *const states[] = {[ENGINE_UNKNOWN] = "unknown",
	                                     [ENGINE_RUNNING] = "running",
	                                     [ENGINE_FROZEN] = "frozen",
	                                     [ENGINE_STOPPED] = "stopped"};

	attach(script, box);
	podman_define_network(script, network);
	if (likely == ENGINE_FROZEN)
		buf_adds(script, halt_text);
	script_set(script, "likely", states[likely]);
	buf_adds(script, start_text);
}

static void suspend(struct buf *script, struct engine_box box, struct engine_suspension how)
{
	attach(script, box);
	script_set_flag(script, "keep_memory", how.keep_memory);
	script_set_flag(script, "unless_busy", how.unless_busy);
	script_set_flag(script, "can_checkpoint", box.group.can[CAN_CHECKPOINT]);
	buf_adds(script, suspend_text);
	script_call(script, "suspend_box", NULL);
}

static void halt(struct buf *script, struct engine_box box)
{
	attach(script, box);
	podman_define_locating(script);
	buf_adds(script, halt_text);
	script_call(script, "halt_box", NULL);
}

static void snapshot(struct buf *script, struct engine_box box, const char *image,
                     const char *record)
{
	attach(script, box);
	buf_adds(script, suspend_text);
	script_call(script, "snapshot_box", image, record,
	            box.group.can[CAN_FREEZE] ? "true" : "false", NULL);
}

static void remove_if_unchanged(struct buf *script, struct engine_box box, char *const *ours)
{
	attach(script, box);
	script_set_arguments(script, ours);
	buf_adds(script, recycle_text);
}

static void renew_network(struct buf *script, struct engine_group group,
                          const struct engine_network *network)
{
	begin(script, group);
	podman_define_network(script, network);
	if (!network->is_running)
		script_set(script, "way", "none");
	script_call(script, "renew_network", network->handle, NULL);
}

static void renew_networks(struct buf *script, struct engine_group group,
                           const struct engine_network *networks, size_t count)
{
	begin(script, group);
	podman_connect_all(script, networks, count);
}

static void list_denials(struct buf *script, struct engine_box box)
{
	attach(script, box);
	podman_define_locating(script);
	buf_adds(script, denials_text);
}

static void report_denials(struct buf *script, const char *mark)
{
	script_set(script, "trailer_mark", mark);
	buf_adds(script, unreported_text);
}

const struct engine podman_engine = {
	.name = "podman",
	.title = "Podman",
	.probe = probe,
	.list = list,
	.inspect = inspect,
	.remove = remove_things,
	.add_volume = add_volume,
	.check_directory = check_directory,
	.add_image = add_image,
	.attach = attach,
	.is_own_failure = is_own_failure,
	.create = create,
	.start = start,
	.suspend = suspend,
	.halt = halt,
	.snapshot = snapshot,
	.remove_if_unchanged = remove_if_unchanged,
	.renew_network = renew_network,
	.renew_networks = renew_networks,
	.list_denials = list_denials,
	.report_denials = report_denials,
};
