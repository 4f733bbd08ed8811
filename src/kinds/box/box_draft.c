#include "kinds/box/box_draft.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "engines/engine.h"
#include "kinds/box/access.h"
#include "kinds/box/owner.h"
#include "protocol/tiers.h"

enum {
	MAX_MOUNTS = 16
};

bool draft_number(const json_t *params, const char *key, int64_t max, int64_t *value,
                  struct error *err)
{
	int64_t given = field_int(params, key, *value);

	if (given < 0 || given > max)
		return failure(err, REASON_INVALID,
		               "%s must be from 0 to %" PRId64 ", not %" PRId64 ".", key, max,
		               given);
	*value = given;
	return true;
}

static bool is_plain(const char *path)
{
	struct strlist parts = {0};
	size_t len = 0;

	strlist_split(&parts, path, "/");
	for (size_t i = 0; i < parts.len; i++)
		len += 1 + strlen(parts.items[i]);

	bool plain = len == strlen(path) && !strlist_has(&parts, ".") && !strlist_has(&parts, "..");

	strlist_free(&parts);
	for (const char *at = path; *at; at++)
		plain &= (unsigned char)*at >= ' ' && *at != ':' && *at != ',';
	return plain;
}

bool draft_path_check(const char *what, const char *path, struct error *err)
{
	if (path[0] == '/' && strlen(path) < PATH_MAX && is_plain(path))
		return true;
	return failure(err, REASON_INVALID,
	               "\"%s\" can't be %s. Give an absolute path such as /data, with no "
	               "colon, comma, . or .., and no slash at its end.",
	               clip(path, 200), what);
}

static const struct box_asset *find_ready(const struct sandboxes *sandboxes,
                                          const struct rights *rights,
                                          const struct box_group *group, enum asset_kind kind,
                                          const char *name, struct error *err)
{
	const struct box_asset *asset = asset_find(sandboxes, rights, group, kind, name, err);

	if (!asset || asset->state == BOX_READY)
		return asset;
	error_set(err, REASON_BUSY, "The %s %s is being %s. `sandboxvm %s list` shows its state.",
	          asset_kind_names[kind], name, asset->state == BOX_CREATING ? "made" : "deleted",
	          asset_kind_names[kind]);
	return NULL;
}

static const struct box_asset *find_origin(const struct sandboxes *sandboxes,
                                           const struct rights *rights, const struct box *box,
                                           struct error *err)
{
	if (box->image && !box->snapshot)
		return find_ready(sandboxes, rights, box->group, ASSET_IMAGE, box->image, err);
	if (box->snapshot && !box->image)
		return find_ready(sandboxes, rights, box->group, ASSET_SNAPSHOT, box->snapshot,
		                  err);
	error_set(err, REASON_INVALID, "Give either --image or --snapshot.");
	return NULL;
}

static bool is_within(const char *path, const char *directory)
{
	return text_starts_with(path, directory) && strchr("/", path[strlen(directory)]);
}

static bool may_mount(const struct sandboxes *sandboxes, const struct box *box,
                      const struct box_asset *volume, const char *path, struct error *err)
{
	static const char *const reserved[] = {"/proc", "/sys", "/dev"};
	const json_t *mount;
	size_t i;

	if (!draft_path_check("a mount point", path, err))
		return false;
	for (i = 0; i < ARRAY_LEN(reserved); i++)
		if (is_within(path, reserved[i]))
			return failure(err, REASON_INVALID,
			               "Nothing can be mounted in %s. Choose a path such as /data.",
			               reserved[i]);
	json_array_foreach (box->mounts, i, mount)
		if (field_is(mount, "path", path))
			return failure(err, REASON_INVALID,
			               "Two volumes are to be at %s. Give each its own path.",
			               path);
	EACH_RECORD (const struct box, other, sandboxes->boxes)
		if (volume->mode == VOLUME_EXCLUSIVE && box_uses(other, volume))
			return failure(err, REASON_BUSY,
			               "The volume %s is exclusive, and %s has it. Delete that "
			               "sandbox first, or use a shared volume.",
			               volume->name, other->name);
	return true;
}

void draft_mount(struct box *box, const struct box_asset *volume, const char *path, bool read_only)
{
	json_array_append_new(box->mounts, json_pack("{ss ss sb}", "volume", volume->name, "path",
	                                             path, "read_only", read_only));
}

static bool add_mount(const struct sandboxes *sandboxes, const struct rights *rights,
                      struct box *box, const char *text, const struct strlist *parts,
                      struct error *err)
{
	bool read_only = parts->len == 3 && strcmp(parts->items[2], "ro") == 0;

	if (parts->len != 2 && !read_only)
		return failure(err, REASON_INVALID,
		               "\"%s\" is not a mount. Write VOLUME:/PATH or VOLUME:/PATH:ro.",
		               clip(text, 200));

	const char *path = parts->items[1];
	const struct box_asset *volume =
		find_ready(sandboxes, rights, box->group, ASSET_VOLUME, parts->items[0], err);

	if (!volume)
		return false;
	if (!may_mount(sandboxes, box, volume, path, err))
		return false;
	draft_mount(box, volume, path, read_only || volume->read_only);
	return true;
}

static bool add_mounts(const struct sandboxes *sandboxes, const struct rights *rights,
                       struct box *box, const json_t *params, struct error *err)
{
	struct strlist texts = {0};
	bool ok = true;

	field_list(params, "volumes", &texts);
	if (texts.len > MAX_MOUNTS)
		ok = failure(err, REASON_INVALID, "A sandbox can have at most %d volumes.",
		             MAX_MOUNTS);
	for (size_t i = 0; ok && i < texts.len; i++) {
		struct strlist parts = {0};

		strlist_split(&parts, texts.items[i], ":");
		ok = add_mount(sandboxes, rights, box, texts.items[i], &parts, err);
		strlist_free(&parts);
	}
	strlist_free(&texts);
	return ok;
}

static bool choose_tier(struct box *box, const json_t *params, struct error *err)
{
	const char *name = field_text_or(params, "tier", DEFAULT_TIER);

	if (!tier_check(name, err))
		return false;
	box->tier = xstrdup(tier_named(name)->name);
	return true;
}

/* Suspended sandboxes count too, so that resuming is never refused. */
static bool fits_quotas(const struct sandboxes *sandboxes, const struct box *box, struct error *err)
{
	const struct box_group *group = box->group;
	struct tier sum = *tier_named(box->tier);
	int64_t count = 1;

	EACH_RECORD (const struct box, other, sandboxes->boxes) {
		const struct tier *tier = other->group == group ? tier_named(other->tier) : NULL;

		if (!tier)
			continue;
		count++;
		sum.millicores += tier->millicores;
		sum.memory_mib += tier->memory_mib;
	}

	const struct {
		const char *option;
		int64_t limit, unit, wanted;
	} quotas[] = {
		{"max-boxes", group->max_boxes, 1, count},
		{"max-cores", group->max_cores, 1000, sum.millicores},
		{"max-memory", group->max_memory_gib, 1024, sum.memory_mib},
	};

	for (size_t i = 0; i < ARRAY_LEN(quotas); i++)
		if (quotas[i].limit && quotas[i].wanted > quotas[i].limit * quotas[i].unit)
			return failure(
				err, REASON_QUOTA_EXCEEDED,
				"Another sandbox of tier %s would pass the quota of the group "
				"%s (--%s %" PRId64
				"). Delete one, or ask an administrator to raise it.",
				box->tier, group->name, quotas[i].option, quotas[i].limit);
	return true;
}

/* The first mount point where programs, their libraries or their settings are looked for. */
static const char *system_mount(const struct box *box)
{
	static const char *const system[] = {"/bin", "/etc",  "/lib",  "/lib32", "/lib64",
	                                     "/opt", "/root", "/sbin", "/usr"};
	const json_t *mount;
	size_t i;

	json_array_foreach (box->mounts, i, mount)
		for (size_t j = 0; j < ARRAY_LEN(system); j++)
			if (is_within(field_text(mount, "path"), system[j]))
				return field_text(mount, "path");
	return NULL;
}

/* The gate judges a line by the names of its programs, which an image or a volume could fake. */
static bool may_be_exposed(const struct sandboxes *sandboxes, const struct rights *rights,
                           const struct box *box, struct error *err)
{
	const char *exposure = box_exposure(sandboxes, box);

	if (!exposure || group_is_administered(sandboxes, rights, box->group))
		return true;
	if (!box->admin_image)
		return failure(err, REASON_PERMISSION_DENIED,
		               "This sandbox needs an image that an administrator added, since %s. "
		               "Choose such an image, or ask an administrator to create it.",
		               exposure);
	if (!system_mount(box))
		return true;
	return failure(err, REASON_PERMISSION_DENIED,
	               "Only an administrator can mount a volume at %s in this sandbox, since "
	               "%s. Choose a path such as /data.",
	               clip(system_mount(box), 200), exposure);
}

static bool name_is_free(const struct sandboxes *sandboxes, const char *name, struct error *err)
{
	if (!name_check("sandbox name", name, err))
		return false;
	if (!box_named(sandboxes, name))
		return true;
	return failure(err, REASON_INVALID,
	               "There is a sandbox %s already. Choose another name, or delete that one.",
	               name);
}

static struct box *box_new(const struct actor *actor, struct box_group *group, const json_t *params)
{
	struct box *box = xmalloc(sizeof(*box));

	*box = (struct box){
		.group = group,
		.group_id = group->id,
		.name = xstrdup(field_text(params, "name")),
		.handle = engine_new_handle(group->token),
		.state = BOX_CREATING,
		.image = xstrdup(field_text(params, "image")),
		.snapshot = xstrdup(field_text(params, "snapshot")),
		.mounts = json_array(),
		.created_by = xstrdup(actor->user),
		.is_private = !field_bool(params, "shared"),
		.idle_seconds = group->idle_seconds,
		.delete_after_seconds = group->delete_after_seconds,
		.options = json_object(),
		.created_at = clock_wall_ms(),
	};
	box->used_at = box->created_at;
	json_object_set(box->options, "enforces", group->enforces);
	if (field_given(params, "workspace"))
		json_object_set(box->options, "workspace", json_object_get(params, "workspace"));
	return box;
}

static bool choose_timers(struct box *box, const json_t *params, struct error *err)
{
	if (!draft_number(params, "idle_seconds", MAX_TIMER_SECONDS, &box->idle_seconds, err))
		return false;
	return draft_number(params, "delete_after_seconds", MAX_TIMER_SECONDS,
	                    &box->delete_after_seconds, err);
}

struct box *box_draft(const struct sandboxes *sandboxes, const struct rights *rights,
                      struct box_group *group, const json_t *params,
                      const struct box_asset **origin, struct error *err)
{
	struct box *box = box_new(rights->actor, group, params);

	if (!name_is_free(sandboxes, box->name, err))
		goto fail;
	*origin = find_origin(sandboxes, rights, box, err);
	if (!*origin)
		goto fail;
	box->has_bash = (*origin)->has_bash;
	box->admin_image = (*origin)->by_admin;
	if (!choose_tier(box, params, err))
		goto fail;
	if (!choose_timers(box, params, err))
		goto fail;
	if (!add_mounts(sandboxes, rights, box, params, err))
		goto fail;
	if (!may_be_exposed(sandboxes, rights, box, err))
		goto fail;
	if (!fits_quotas(sandboxes, box, err))
		goto fail;
	return box;
fail:
	box_record_free(TABLE_BOXES, box);
	return NULL;
}
