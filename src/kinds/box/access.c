#include "kinds/box/access.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "kinds/box/box_timers.h"
#include "kinds/box/egress/network.h"
#include "kinds/box/halt.h"
#include "protocol/tiers.h"

static unsigned held_on_vm(const struct sandboxes *sandboxes, const struct rights *rights,
                           const struct box_group *group)
{
	const struct vm *vm = group_vm(sandboxes, group);

	return vm ? rights_on(rights, vm) : 0;
}

bool group_is_administered(const struct sandboxes *sandboxes, const struct rights *rights,
                           const struct box_group *group)
{
	return held_on_vm(sandboxes, rights, group) & PERM_ADMIN;
}

bool group_admits(const struct sandboxes *sandboxes, const struct rights *rights,
                  const struct box_group *group)
{
	struct rights person = *rights;

	/* What an admin may use, so may an agent that runs under that admin's account. */
	person.agent = false;
	if (!(held_on_vm(sandboxes, rights, group) & PERM_EXEC))
		return false;
	for (size_t i = 0; i < group->members.len; i++)
		if (rights_match_subject(rights, group->members.items[i]))
			return true;
	return group_is_administered(sandboxes, &person, group);
}

bool group_is_visible(const struct sandboxes *sandboxes, const struct rights *rights,
                      const struct box_group *group)
{
	return (held_on_vm(sandboxes, rights, group) & PERM_AUDIT) ||
	       group_admits(sandboxes, rights, group);
}

static bool admits_to_private(const struct sandboxes *sandboxes, const struct rights *rights,
                              const struct box_group *group, const char *creator)
{
	if (text_equal(creator, rights->actor->user))
		return group_admits(sandboxes, rights, group);
	return group_is_administered(sandboxes, rights, group);
}

bool box_admits(const struct sandboxes *sandboxes, const struct rights *rights,
                const struct box *box)
{
	if (box->is_private)
		return admits_to_private(sandboxes, rights, box->group, box->created_by);
	return group_admits(sandboxes, rights, box->group);
}

static bool asset_admits(const struct sandboxes *sandboxes, const struct rights *rights,
                         const struct box_group *group, const struct box_asset *asset)
{
	if (asset->is_private)
		return admits_to_private(sandboxes, rights, group, asset->created_by);
	return group_admits(sandboxes, rights, group);
}

bool asset_is_visible(const struct sandboxes *sandboxes, const struct rights *rights,
                      const struct box_asset *asset)
{
	const struct box_group *group = record_with_id(&sandboxes->groups, asset->group_id);

	return (held_on_vm(sandboxes, rights, group) & PERM_AUDIT) ||
	       asset_admits(sandboxes, rights, group, asset);
}

bool refuse_as_private(const char *what, const char *name, const char *creator, struct error *err)
{
	return failure(err, REASON_PERMISSION_DENIED,
	               "The %s %s is private to %s. Use one of your own, or a shared one.", what,
	               name, creator);
}

bool box_is_visible(const struct sandboxes *sandboxes, const struct rights *rights,
                    const struct box *box)
{
	const json_t *owner = box_owner(box);

	if (held_on_vm(sandboxes, rights, box->group) & PERM_AUDIT)
		return true;
	if (!owner)
		return box_admits(sandboxes, rights, box);
	return owner_is_person(owner, rights) ||
	       (rights_anywhere(rights) && owner_is_chat(owner, rights->actor));
}

const char *box_exposure(const struct sandboxes *sandboxes, const struct box *box)
{
	const json_t *mount;
	size_t i;

	if (network_exposure(box))
		return network_exposure(box);
	json_array_foreach (box->mounts, i, mount) {
		const struct box_asset *volume = asset_named(sandboxes, box->group, ASSET_VOLUME,
		                                             field_text(mount, "volume"));

		if (volume && volume->mode == VOLUME_DIRECTORY)
			return "it has a directory of the VM";
	}
	return NULL;
}

struct target target_of_group(const struct box_group *group)
{
	return (struct target){.kind = TARGET_GROUP, .id = group->id};
}

struct target target_of_box(const struct box *box)
{
	const json_t *owner = box_owner(box);

	if (owner)
		return private_target(box->group, field_text_or(owner, "on_behalf_of",
		                                                field_text(owner, "user")));
	if (box->is_private)
		return private_target(box->group, box->created_by);
	return target_of_group(box->group);
}

void sandboxes_add_visible(const struct sandboxes *sandboxes, const struct rights *rights,
                           struct visibility *visibility)
{
	EACH_RECORD (const struct box_group, group, sandboxes->groups) {
		bool audits = held_on_vm(sandboxes, rights, group) & PERM_AUDIT;

		if (group_is_visible(sandboxes, rights, group))
			visibility_add(visibility, target_of_group(group));
		visibility_add(visibility,
		               private_target(group, audits ? NULL : rights->actor->user));
	}
}

static void *no_such(const char *what, const struct nearest *nearest, const char *lister,
                     struct error *err)
{
	if (nearest->best)
		error_set(err, REASON_NOT_FOUND, "There is no %s %s. Did you mean %s?", what,
		          clip(nearest->typed, 80), nearest->best);
	else
		error_set(err, REASON_NOT_FOUND,
		          "There is no %s %s. `sandboxvm %s list` shows what there is.", what,
		          clip(nearest->typed, 80), lister);
	return NULL;
}

struct box_group *group_find(const struct sandboxes *sandboxes, const struct rights *rights,
                             const char *name, struct error *err)
{
	struct box_group *found = group_named(sandboxes, name);
	struct nearest nearest = {.typed = name};

	if (found)
		return found;
	EACH_RECORD (const struct box_group, group, sandboxes->groups)
		if (group_is_visible(sandboxes, rights, group))
			nearest_offer(&nearest, group->name);
	return no_such("group", &nearest, "group", err);
}

const char *box_nearest(const struct sandboxes *sandboxes, const struct rights *rights,
                        const char *name)
{
	struct nearest nearest = {.typed = name};

	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box_is_visible(sandboxes, rights, box))
			nearest_offer(&nearest, box->name);
	return nearest.best;
}

struct box *box_find(const struct sandboxes *sandboxes, const struct rights *rights,
                     const char *name, struct error *err)
{
	if (text_starts_with(name, BOX_PREFIX))
		name += strlen(BOX_PREFIX);

	struct box *box = box_named(sandboxes, name);

	if (box)
		return box;
	return no_such(
		"sandbox",
		&(struct nearest){.typed = name, .best = box_nearest(sandboxes, rights, name)},
		"box", err);
}

struct box_asset *asset_find(const struct sandboxes *sandboxes, const struct rights *rights,
                             const struct box_group *group, enum asset_kind kind, const char *name,
                             struct error *err)
{
	struct box_asset *found = asset_named(sandboxes, group, kind, name);
	struct nearest nearest = {.typed = name};

	if (found && found->is_private && !asset_admits(sandboxes, rights, group, found)) {
		refuse_as_private(asset_kind_names[kind], name, found->created_by, err);
		return NULL;
	}
	if (found)
		return found;
	EACH_RECORD (const struct box_asset, asset, sandboxes->assets)
		if (asset->group_id == group->id && asset->kind == kind &&
		    asset_is_visible(sandboxes, rights, asset))
			nearest_offer(&nearest, asset->name);
	return no_such(asset_kind_names[kind], &nearest, asset_kind_names[kind], err);
}

bool box_uses(const struct box *box, const struct box_asset *asset)
{
	const json_t *mount;
	size_t i;

	if (box->group_id != asset->group_id)
		return false;
	if (asset->kind != ASSET_VOLUME)
		return text_equal(asset->kind == ASSET_IMAGE ? box->image : box->snapshot,
		                  asset->name);
	json_array_foreach (box->mounts, i, mount)
		if (field_is(mount, "volume", asset->name))
			return true;
	return false;
}

json_t *group_to_json(const struct sandboxes *sandboxes, const struct box_group *group)
{
	json_t *object = box_record_to_json(TABLE_GROUPS, group);
	int64_t count = 0;

	EACH_RECORD (const struct box, box, sandboxes->boxes)
		count += box->group == group;
	set_int(object, "boxes", count);
	return object;
}

json_t *box_to_json(const struct sandboxes *sandboxes, const struct box *box)
{
	json_t *object = box_record_to_json(TABLE_BOXES, box);
	const struct tier *tier = tier_named(box->tier);

	if (box->state == BOX_READY)
		set_text(object, "state", "running");
	set_bool(object, "halted", box->state == BOX_SUSPENDED && halt_was_sent(box));
	set_bool(object, "halt_pending", halt_is_pending(sandboxes, box));
	if (box->state != BOX_SUSPENDED)
		set_text(object, "suspend_mode", NULL);
	set_text(object, "group", box->group->name);
	set_text(object, "vm", box->group->vm);
	set_text(object, "container", box->handle);
	set_bool(object, "shared", !box->is_private && !box_owner(box));
	if (tier) {
		json_object_set_new(object, "cores", json_real((double)tier->millicores / 1000));
		set_int(object, "memory_mib", tier->memory_mib);
		set_int(object, "disk_gib", tier->disk_gib);
	}
	json_object_set(object, "enforces", json_object_get(box->options, "enforces"));
	set_text(object, "exposure", box_exposure(sandboxes, box));
	json_object_set_new(object, "workspace",
	                    box_owner(box) ? json_deep_copy(box_owner(box)) : json_null());
	json_object_set_new(object, "hosts",
	                    network_hosts(box) ? json_deep_copy(network_hosts(box)) : json_array());
	set_time(object, "delete_at", box_delete_time(box));
	return object;
}

json_t *asset_to_json(const struct sandboxes *sandboxes, const struct box_asset *asset)
{
	const struct box_group *group = record_with_id(&sandboxes->groups, asset->group_id);
	json_t *object = box_record_to_json(TABLE_ASSETS, asset);
	int64_t count = 0;

	EACH_RECORD (const struct box, box, sandboxes->boxes)
		count += box_uses(box, asset);
	set_text(object, "group", group->name);
	set_int(object, "boxes", count);
	set_bool(object, "shared", !asset->is_private);
	if (asset->kind == ASSET_VOLUME) {
		set_text(object, "mode", volume_mode_names[asset->mode]);
		set_bool(object, "read_only", asset->read_only);
	}
	return object;
}
