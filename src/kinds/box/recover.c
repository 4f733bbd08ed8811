#include "kinds/box/recover.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/encode.h"
#include "base/io.h"
#include "base/json.h"
#include "base/text.h"
#include "kinds/box/access.h"
#include "kinds/box/box_draft.h"
#include "kinds/box/owner.h"
#include "protocol/tiers.h"

/* No account can have this name, so what is private to it is for administrators alone. */
#define UNKNOWN "(unknown)"

/* Takes over record. */
static char *encode_record(const char *handle, json_t *record)
{
	struct buf text = {0}, label = {0};

	set_text(record, "handle", handle);
	json_append(&text, record);
	base64_encode(&label, text.data, text.len);
	buf_free(&text);
	json_decref(record);
	return buf_take(&label);
}

char *recover_record_of_box(const struct box *box)
{
	json_t *record = json_object();

	set_text(record, "created_by", box->created_by);
	set_time(record, "created_at", box->created_at);
	set_text(record, "tier", box->tier);
	set_bool(record, "has_bash", box->has_bash);
	set_bool(record, "admin_image", box->admin_image);
	if (box_owner(box))
		json_object_set_new(record, "workspace", json_deep_copy(box_owner(box)));
	return encode_record(box->handle, record);
}

char *recover_record_of_asset(const struct box_asset *asset)
{
	json_t *record = json_object();

	set_text(record, "name", asset->name);
	set_text(record, "created_by", asset->created_by);
	set_time(record, "created_at", asset->created_at);
	set_text(record, "source", asset->source);
	set_bool(record, "has_bash", asset->has_bash);
	set_bool(record, "exclusive", asset->mode == VOLUME_EXCLUSIVE);
	return encode_record(asset->handle, record);
}

/* One stray, and what the VM says of it. */
struct stray {
	struct sandboxes *sandboxes;
	struct box_group *group;
	const char *user, *handle;
	struct description_reply facts;
	json_t *record; /* from our label; NULL if it has none */
};

/* Labels are inherited, and an imported image can bring any. Ours names the random handle. */
static json_t *read_label(const struct stray *stray)
{
	const char *label = stray->facts.record ? stray->facts.record : "";
	struct buf text = {0};
	json_t *record = NULL;

	if (base64_decode(&text, label, strlen(label)))
		record = json_loadb(buf_str(&text), text.len, 0, NULL);
	buf_free(&text);
	if (field_is(record, "handle", stray->handle))
		return record;
	json_decref(record);
	return NULL;
}

static int64_t creation_time(const struct stray *stray)
{
	int64_t labelled = field_time(stray->record, "created_at");

	return labelled ? labelled : clock_wall_ms();
}

static bool is_name(const char *text)
{
	struct error ignored;

	return text && name_check("name", text, &ignored);
}

static char *spare_name(void)
{
	char *token = random_hex(4), *name = xasprintf("recovered-%s", token);

	free(token);
	return name;
}

static struct box_asset *asset_with_handle(const struct stray *stray, const char *handle)
{
	EACH_RECORD (struct box_asset, asset, stray->sandboxes->assets)
		if (handle && asset->group_id == stray->group->id &&
		    text_equal(asset->handle, handle))
			return asset;
	return NULL;
}

static struct box_asset *asset_new(const struct stray *stray, enum asset_kind kind,
                                   const json_t *record)
{
	struct box_asset *asset = xmalloc(sizeof(*asset));
	const char *name = field_text(record, "name");
	bool is_free = is_name(name) && !asset_named(stray->sandboxes, stray->group, kind, name);

	*asset = (struct box_asset){
		.group_id = stray->group->id,
		.kind = kind,
		.name = is_free ? xstrdup(name) : spare_name(),
		.state = BOX_READY,
		.source = xstrdup(field_text(record, "source")),
		.has_bash = field_bool(record, "has_bash"),
		.mode = field_bool(record, "exclusive") ? VOLUME_EXCLUSIVE : VOLUME_SHARED,
		.created_by = xstrdup(field_text_or(record, "created_by", UNKNOWN)),
		.is_private = true,
		.created_at = creation_time(stray),
	};
	return asset;
}

/* A failure frees the asset, and the next check tries again. */
static bool save_asset(const struct stray *stray, struct box_asset *asset)
{
	char *action = xasprintf("%s.recover", asset_kind_names[asset->kind]);
	struct audit_note note = {stray->user, action, NULL,
	                          asset_to_json(stray->sandboxes, asset)};
	struct error ignored;
	bool saved = asset_save(stray->sandboxes, asset, &note, &ignored);

	free(action);
	return saved;
}

static bool recover_asset(const struct stray *stray, enum asset_kind kind)
{
	struct box_asset *asset = asset_new(stray, kind, stray->record);

	asset->handle = xstrdup(stray->handle);
	asset->bytes = stray->facts.bytes;
	return save_asset(stray, asset);
}

static bool recover_volume(const struct stray *stray)
{
	return recover_asset(stray, ASSET_VOLUME);
}

/* A snapshot has the group's label from its sandbox. */
static bool recover_image(const struct stray *stray)
{
	bool is_snapshot = text_equal(stray->facts.group, stray->group->token);

	return recover_asset(stray, is_snapshot ? ASSET_SNAPSHOT : ASSET_IMAGE);
}

static const struct box_asset *directory_volume(const struct stray *stray,
                                                const struct engine_mount *mount)
{
	const char *directory = mount->directory ? mount->directory : "";

	EACH_RECORD (const struct box_asset, known, stray->sandboxes->assets)
		if (known->group_id == stray->group->id && known->mode == VOLUME_DIRECTORY &&
		    text_equal(known->source, directory))
			return known;

	struct box_asset *volume = asset_new(stray, ASSET_VOLUME, NULL);

	volume->mode = VOLUME_DIRECTORY;
	volume->source = xstrdup(directory);
	volume->read_only = mount->read_only;
	if (!save_asset(stray, volume))
		return NULL;
	return volume;
}

/* What isn't a volume of the group's counts as a directory of the VM, and so takes its gate. */
static bool add_mounts(const struct stray *stray, struct box *box)
{
	for (size_t i = 0; i < stray->facts.mount_count; i++) {
		const struct engine_mount *mount = &stray->facts.mounts[i];
		const struct box_asset *volume = asset_with_handle(stray, mount->volume);

		if (!volume)
			volume = directory_volume(stray, mount);
		if (!volume)
			return false;
		draft_mount(box, volume, mount->path ? mount->path : "", mount->read_only);
	}
	return true;
}

static void set_origin(const struct stray *stray, struct box *box)
{
	const struct box_asset *origin = asset_with_handle(stray, stray->facts.image);

	if (origin && origin->kind == ASSET_SNAPSHOT)
		box->snapshot = xstrdup(origin->name);
	else
		box->image = xstrdup(origin ? origin->name : UNKNOWN);
}

/* No timer deletes it. The listing that follows finds its state. */
static bool recover_box(const struct stray *stray)
{
	const char *name = stray->facts.hostname;
	const struct tier *tier = tier_named(field_text_or(stray->record, "tier", ""));
	json_t *owner = json_object_get(stray->record, "workspace");
	bool is_free = is_name(name) && !box_named(stray->sandboxes, name);
	struct box *box = xmalloc(sizeof(*box));
	struct error ignored;

	*box = (struct box){
		.group = stray->group,
		.group_id = stray->group->id,
		.name = is_free ? xstrdup(name) : spare_name(),
		.handle = xstrdup(stray->handle),
		.state = BOX_READY,
		.tier = xstrdup(tier ? tier->name : DEFAULT_TIER),
		.has_bash = field_bool(stray->record, "has_bash"),
		.admin_image = field_bool(stray->record, "admin_image"),
		.mounts = json_array(),
		.created_by = xstrdup(field_text_or(stray->record, "created_by", UNKNOWN)),
		.is_private = true,
		.idle_seconds = stray->group->idle_seconds,
		.options = json_object(),
		.created_at = creation_time(stray),
		.used_at = clock_wall_ms(),
	};
	json_object_set(box->options, "enforces", stray->group->enforces);
	if (field_text(owner, "user") && field_text(owner, "chat"))
		json_object_set(box->options, "workspace", owner);
	set_origin(stray, box);
	if (!add_mounts(stray, box)) {
		box_record_free(TABLE_BOXES, box);
		return false;
	}

	struct audit_note note = {stray->user, "box.recover", NULL,
	                          box_to_json(stray->sandboxes, box)};

	return box_save(stray->sandboxes, box, &note, &ignored);
}

static int64_t recover_each(const struct task *task, const struct strlist *handles,
                            bool (*recover)(const struct stray *stray))
{
	int64_t count = 0;

	for (size_t i = 0; i < handles->len; i++) {
		struct stray stray = {.sandboxes = task->sandboxes,
		                      .group = task_group(task),
		                      .user = task->actor.user,
		                      .handle = handles->items[i]};

		if (!reply_description(buf_str(&task->printed), stray.handle, &stray.facts))
			continue;
		stray.record = read_label(&stray);
		count += recover(&stray);
		json_decref(stray.record);
		description_reply_free(&stray.facts);
	}
	return count;
}

int64_t recover_strays(const struct task *task, const struct engine_things *strays)
{
	/* Sandboxes come last, as they refer to the rest. */
	int64_t count = recover_each(task, &strays->volumes, recover_volume);

	count += recover_each(task, &strays->images, recover_image);
	return count + recover_each(task, &strays->boxes, recover_box);
}
