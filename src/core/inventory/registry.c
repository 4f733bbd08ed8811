#include "core/inventory/registry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Each unknown name leaves a record, and a search for the nearest one. */
enum {
	MAX_UNKNOWN_TARGETS = 20,
	MAX_NAMED_BOXES = 256,
};

/* Where name is, or belongs. */
static size_t position(const struct registry *registry, const char *name)
{
	size_t low = 0, high = registry->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strverscmp(registry->vms[middle]->name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct vm *registry_find(const struct registry *registry, const char *name)
{
	size_t at = position(registry, name);

	return at < registry->len && strcmp(registry->vms[at]->name, name) == 0 ? registry->vms[at]
	                                                                        : NULL;
}

struct vm *registry_put(struct registry *registry, struct vm *vm)
{
	struct vm *displaced = registry_find(registry, vm->name);
	size_t at = position(registry, vm->name);

	if (!displaced) {
		registry->vms = xreallocarray(registry->vms, registry->len + 1, sizeof(vm));
		memmove(registry->vms + at + 1, registry->vms + at,
		        (registry->len++ - at) * sizeof(vm));
	}
	registry->vms[at] = vm;
	return displaced;
}

void registry_remove(struct registry *registry, const struct vm *vm)
{
	size_t at = position(registry, vm->name);

	memmove(registry->vms + at, registry->vms + at + 1, (--registry->len - at) * sizeof(vm));
}

bool registry_route(const struct registry *registry, const struct vm *vm, struct route *route,
                    struct error *err)
{
	const struct vm *inward[ARRAY_LEN(route->hops)] = {vm};
	size_t len = 1;

	route->len = 0;
	for (const struct vm *hop = vm; hop->via; inward[len++] = hop) {
		const char *via = hop->via;

		for (size_t i = 0; i < len; i++)
			if (strcmp(inward[i]->name, via) == 0)
				return failure(err, REASON_INVALID,
				               "Reaching %s through %s would be a loop. Choose a "
				               "jump host that is reached another way.",
				               hop->name, via);
		hop = registry_find(registry, via);
		if (!hop)
			return failure(err, REASON_VM_NOT_FOUND,
			               "Sandbox VM not found: %s. A jump host must be added as a "
			               "VM first.",
			               via);
		if (len == ARRAY_LEN(inward))
			return failure(
				err, REASON_INVALID,
				"%s would be behind more than %d jump hosts. Use a shorter chain.",
				vm->name, MAX_JUMP_HOSTS);
	}
	while (len)
		route->hops[route->len++] = inward[--len];
	return true;
}

char *route_binding(const struct route *route)
{
	struct buf binding = {0};

	for (size_t i = 0; i < route->len; i++)
		buf_addf(&binding, "%s%" PRId64 ".%" PRId64, i ? "/" : "", route->hops[i]->id,
		         route->hops[i]->revision);
	return buf_take(&binding);
}

const char *registry_nearest(const struct registry *registry, const struct rights *rights,
                             const char *target)
{
	bool is_tag = target[0] == '@';
	struct nearest nearest = {.typed = target + is_tag};

	for (size_t i = 0; i < registry->len; i++) {
		const struct vm *vm = registry->vms[i];

		if (!rights_on(rights, vm))
			continue;
		if (!is_tag)
			nearest_offer(&nearest, vm->name);
		for (size_t t = 0; is_tag && t < vm->tags.len; t++)
			nearest_offer(&nearest, vm->tags.items[t]);
	}
	return text_equal(nearest.best, nearest.typed) ? NULL : nearest.best;
}

bool registry_check_tag(const struct registry *registry, const struct rights *rights,
                        const char *tag, struct error *err)
{
	if (text_equal(tag, "@all"))
		return true;
	for (size_t i = 0; i < registry->len; i++)
		if (vm_is_target(registry->vms[i], tag) && rights_on(rights, registry->vms[i]))
			return true;

	const char *nearest = registry_nearest(registry, rights, tag);

	error_set(err, REASON_NOT_FOUND, "No VM that you may see has the tag %s.",
	          clip(tag + 1, 80));
	if (nearest)
		return failure(err, err->reason, "%s Did you mean %s?", err->message, nearest);
	return failure(err, err->reason, "%s `sandboxvm vm list` shows the tags.", err->message);
}

/* chosen has a flag for each VM, so that none is named twice. Returns whether target matched. */
static bool expand_one(const struct registry *registry, const struct rights *rights,
                       const char *target, bool *chosen, struct strlist *names)
{
	bool is_tag = target[0] == '@', matched = false;
	size_t first = is_tag ? 0 : position(registry, target);

	for (size_t i = first; i < registry->len && (is_tag || i == first); i++) {
		const struct vm *vm = registry->vms[i];

		if (!vm_is_target(vm, target) || (is_tag && !(rights_on(rights, vm) & PERM_EXEC)))
			continue;
		if (!chosen[i])
			strlist_add(names, vm->name);
		chosen[i] = matched = true;
	}
	return matched;
}

static bool add_box(const char *target, size_t *boxes, struct strlist *names, struct error *err)
{
	if (!name_check("sandbox name", target + strlen(BOX_PREFIX), err))
		return false;
	if (++*boxes > MAX_NAMED_BOXES)
		return failure(err, REASON_TOO_LARGE,
		               "One command can name at most %d sandboxes. Name fewer.",
		               MAX_NAMED_BOXES);
	strlist_add_once(names, target);
	return true;
}

static bool add_unknown(const char *target, size_t *unknown, struct strlist *names,
                        struct error *err)
{
	if (++*unknown > MAX_UNKNOWN_TARGETS)
		return failure(err, REASON_VM_NOT_FOUND,
		               "Sandbox VM not found: %s, and %d before it. Nothing ran. "
		               "`sandboxvm vm list` shows the names.",
		               target, MAX_UNKNOWN_TARGETS);
	strlist_add_once(names, target);
	return true;
}

bool registry_expand(const struct registry *registry, const struct rights *rights,
                     const char *targets, struct strlist *names, struct error *err)
{
	struct strlist asked = {0};

	strlist_split(&asked, targets, ", ");
	if (!asked.len)
		return failure(
			err, REASON_INVALID,
			"No target was given. Name a VM, several (web1,web2), @tag or @all.");

	bool *chosen = xcalloc(registry->len, sizeof(*chosen));
	size_t unknown = 0, boxes = 0;
	bool ok = true;

	for (size_t i = 0; ok && i < asked.len; i++) {
		const char *target = asked.items[i];
		bool is_tag = target[0] == '@';

		if (text_starts_with(target, BOX_PREFIX))
			ok = add_box(target, &boxes, names, err);
		else if (!name_check(is_tag ? "tag" : "VM name", target + is_tag, err))
			ok = false;
		else if (!expand_one(registry, rights, target, chosen, names))
			ok = add_unknown(target, &unknown, names, err);
	}
	free(chosen);
	strlist_free(&asked);
	return ok;
}
