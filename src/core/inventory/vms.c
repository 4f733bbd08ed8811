#include "core/inventory/vms.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/approvals/approvals.h"
#include "core/scheduler/queue.h"
#include "core/ssh/ssh.h"

/* What someone chose, as opposed to what was observed. */
static json_t *configuration(const struct vm *vm)
{
	static const char *const observed[] = {"name",       "state",      "last_error", "facts",
	                                       "created_at", "updated_at", "tested_at"};

	if (!vm)
		return NULL;

	json_t *object = vm_to_json(vm);

	for (size_t i = 0; i < ARRAY_LEN(observed); i++)
		json_object_del(object, observed[i]);
	/* As stored, so that the end of a timed exception shows as a change. */
	set_bool(object, "strict", vm->strict);
	set_time(object, "strict_off_until", vm->strict_off_until);
	return object;
}

static bool differs_but_for(const struct vm *a, const struct vm *b, const char *ignored)
{
	json_t *first = configuration(a), *second = configuration(b);

	json_object_del(first, ignored);
	json_object_del(second, ignored);

	bool differs = !json_equal(first, second);

	json_decref(first);
	json_decref(second);
	return differs;
}

bool inventory_differs(const struct vm *a, const struct vm *b)
{
	return differs_but_for(a, b, "name");
}

static bool has_moved(const struct vm *old, const struct vm *vm)
{
	return old->port != vm->port || !text_equal(old->host, vm->host) ||
	       !text_equal(old->via, vm->via);
}

static bool is_reached_anew(const struct vm *old, const struct vm_change *change)
{
	return old && (change->credential || has_moved(old, change->vm) ||
	               !text_equal(old->user, change->vm->user));
}

/* The last contact says nothing of another way in. A wrong host key is wrong for any login. */
static void forget_health(struct vm *vm, bool moved)
{
	if (vm->health == HEALTH_KEY_MISMATCH && !moved)
		return;
	vm->health = HEALTH_UNKNOWN;
	replace_string(&vm->last_error, NULL);
}

static void forget_health_behind(struct executor *executor, const struct strlist *jump_hosts)
{
	const struct registry *registry = &executor->registry;
	struct route route;
	struct error unroutable;

	for (size_t i = 0; jump_hosts->len && i < registry->len; i++) {
		bool behind = false;

		registry_route(registry, registry->vms[i], &route, &unroutable);
		for (size_t hop = 0; hop + 1 < route.len; hop++)
			behind |= strlist_has(jump_hosts, route.hops[hop]->name);
		if (!behind || registry->vms[i]->health == HEALTH_UNKNOWN)
			continue;

		struct vm *vm = vm_copy(registry->vms[i]);

		forget_health(vm, false);
		inventory_note(executor, vm);
	}
}

bool inventory_write(struct executor *executor, const struct vm_change *change, struct error *err)
{
	struct vm *vm = change->vm;
	const struct vm *old = registry_find(&executor->registry, vm->name);

	if (!old)
		vm->created_at = clock_wall_ms();
	if (!old || change->credential || inventory_differs(old, vm))
		vm->updated_at = clock_wall_ms();
	/* Another dialect would read an approved line differently. */
	if (!old || change->credential || differs_but_for(old, vm, "tags") ||
	    vm_dialect(old) != vm_dialect(vm))
		vm->revision++;
	if (!store_vm_save(executor->store, vm, err))
		return false;
	return !change->credential ||
	       store_credential_save(executor->store, vm->id, change->credential, err);
}

static bool is_on_vm(const struct job *job, const void *argument)
{
	const struct vm *vm = argument;

	return job_involves(job, vm->id);
}

static void adopt(struct executor *executor, struct vm *vm)
{
	struct vm *old = registry_put(&executor->registry, vm);

	if (old && old->revision != vm->revision)
		ssh_pool_close_vm(executor->pool, vm->id);
	if (old && vm->disabled && !old->disabled) {
		struct error why;

		error_set(&why, REASON_VM_DISABLED, "Stopped because %s was disabled.", vm->name);
		queue_stop_matching(executor, is_on_vm, vm, &why);
	}
	if (vm->strict_off_until)
		executor_review_timers(executor);
	executor->hooks.vm_changed(executor->hooks.context, old, vm);
	vm_free(old);
}

void inventory_adopt(struct executor *executor, struct vm *vm)
{
	adopt(executor, vm);
	approvals_void_outdated(executor);
}

static bool audit_change(struct executor *executor, const struct vm_change *change,
                         const char *user, const char *action, struct error *err)
{
	const struct vm *old = registry_find(&executor->registry, change->vm->name);
	json_t *new = configuration(change->vm);

	if (old && change->credential)
		set_bool(new, "credential_replaced", true);
	return store_audit_add(executor->store, user, action, change->vm->name, configuration(old),
	                       new, err);
}

bool inventory_save(struct executor *executor, struct vm_change *changes, size_t count,
                    const char *user, const char *action, struct error *err)
{
	struct strlist untested = {0};

	for (size_t i = 0; i < count; i++) {
		struct vm *vm = changes[i].vm;
		const struct vm *old = registry_find(&executor->registry, vm->name);

		if (is_reached_anew(old, &changes[i])) {
			forget_health(vm, has_moved(old, vm));
			strlist_add(&untested, vm->name);
		}
	}

	bool ok = store_begin(executor->store, err);

	for (size_t i = 0; ok && i < count; i++)
		ok = inventory_write(executor, &changes[i], err) &&
		     audit_change(executor, &changes[i], user, action, err);
	ok = store_end(executor->store, ok, err);
	for (size_t i = 0; i < count; i++) {
		if (!ok) {
			vm_free(changes[i].vm);
			continue;
		}
		adopt(executor, changes[i].vm);
	}
	if (ok) {
		forget_health_behind(executor, &untested);
		approvals_void_outdated(executor);
	}
	strlist_free(&untested);
	return ok;
}

void inventory_note(struct executor *executor, struct vm *vm)
{
	struct error let_go;

	store_vm_save(executor->store, vm, &let_go);
	adopt(executor, vm);
}

bool inventory_delete(struct executor *executor, struct vm *vm, const char *user, struct error *err)
{
	struct store *store = executor->store;
	const char *group = executor->box_targets.group_on(executor->box_targets.context, vm);
	struct error why;

	if (group)
		return failure(
			err, REASON_INVALID,
			"%s holds the sandbox group %s. Delete that first: sandboxvm group rm %s",
			vm->name, group, group);
	for (size_t i = 0; i < executor->registry.len; i++)
		if (text_equal(executor->registry.vms[i]->via, vm->name))
			return failure(err, REASON_INVALID,
			               "%s is the jump host of %s. Give that VM another route, or "
			               "delete it first.",
			               vm->name, executor->registry.vms[i]->name);

	bool ok = store_begin(store, err) && store_vm_delete(store, vm->id, err) &&
	          store_audit_add(store, user, "vm.delete", vm->name, configuration(vm), NULL, err);

	if (!store_end(store, ok, err))
		return false;
	error_set(&why, REASON_VM_NOT_FOUND, "Stopped because %s was deleted.", vm->name);
	queue_stop_matching(executor, is_on_vm, vm, &why);
	registry_remove(&executor->registry, vm);
	ssh_pool_close_vm(executor->pool, vm->id);
	approvals_void_outdated(executor);
	executor->hooks.vm_changed(executor->hooks.context, vm, NULL);
	vm_free(vm);
	return true;
}

void inventory_hasten(struct executor *executor, int64_t by_ms)
{
	for (size_t i = 0; i < executor->registry.len; i++) {
		if (!executor->registry.vms[i]->strict_off_until)
			continue;

		struct vm *vm = vm_copy(executor->registry.vms[i]);

		vm->strict_off_until -= by_ms;
		inventory_note(executor, vm);
	}
}

int64_t inventory_restore_strict(struct executor *executor, int64_t now_ms)
{
	int64_t next = 0;

	for (size_t i = 0; i < executor->registry.len; i++) {
		int64_t until = executor->registry.vms[i]->strict_off_until;
		struct error unsaved;

		if (until && until <= now_ms) {
			struct vm_change change = {.vm = vm_copy(executor->registry.vms[i])};

			change.vm->strict = true;
			change.vm->strict_off_until = 0;
			if (inventory_save(executor, &change, 1, "(timer)", "vm.upsert", &unsaved))
				continue;
		}
		if (until && (!next || until < next))
			next = until;
	}
	return next;
}
