#include "core/control/control.h"

#include "base/clock.h"
#include "core/approvals/standing.h"
#include "core/control/groups.h"
#include "core/control/revocation.h"
#include "core/scheduler/queue.h"
#include "core/ssh/ssh.h"

static void on_review(evutil_socket_t fd UNUSED, short what UNUSED, void *scheduler)
{
	revocation_stop_runs(scheduler);
}

/* Not at once, since a change may come from a run that is just ending. */
static void review_runs_soon(struct control *control)
{
	evtimer_add(control->review, &(struct timeval){0});
}

void control_rights_changed(struct control *control)
{
	approvals_void_outdated(control->approvals);
	control->listener.rights_changed(control->listener.context);
	review_runs_soon(control);
}

static bool is_on_vm(const struct job *job, const void *argument)
{
	const struct vm *vm = argument;

	return job_involves(job, vm->id);
}

static bool is_bound_to_vm(const struct job *job, const void *argument)
{
	return job->batch->order->kind->ends_with_route && is_on_vm(job, argument);
}

static void adopt(struct control *control, struct vm *vm)
{
	const struct vm *old = registry_find(&control->inventory->registry, vm->name);
	bool is_revised = old && old->revision != vm->revision;
	bool newly_disabled = old && vm->disabled && !old->disabled;
	struct error why;

	if (is_revised)
		ssh_pool_close_vm(control->scheduler->pool, vm->id);
	if (old && old->updated_at != vm->updated_at)
		review_runs_soon(control);
	if (vm->strict_off_until)
		wall_timer_wake(&control->strict_timer);
	inventory_adopt(control->inventory, vm);
	if (newly_disabled) {
		error_set(&why, REASON_VM_DISABLED, "Stopped because %s was disabled.", vm->name);
		queue_stop_matching(control->scheduler, is_on_vm, vm, &why);
	} else if (is_revised) {
		error_set(&why, REASON_VM_CHANGED,
		          "Stopped because the address, credential or protections of %s changed.",
		          vm->name);
		queue_stop_matching(control->scheduler, is_bound_to_vm, vm, &why);
	}
}

void control_adopt_vm(struct control *control, struct vm *vm)
{
	adopt(control, vm);
	approvals_void_outdated(control->approvals);
}

bool control_save_vms(struct control *control, struct vm_change *changes, size_t count,
                      const char *user, const char *action, struct error *err)
{
	struct strlist untested = {0};
	bool ok = inventory_store(control->inventory, changes, count, user, action, &untested, err);

	if (ok) {
		for (size_t i = 0; i < count; i++)
			adopt(control, changes[i].vm);
		inventory_forget_health_behind(control->inventory, &untested);
		approvals_void_outdated(control->approvals);
	} else {
		for (size_t i = 0; i < count; i++)
			vm_free(changes[i].vm);
	}
	strlist_free(&untested);
	return ok;
}

bool control_delete_vm(struct control *control, struct vm *vm, const char *user, struct error *err)
{
	struct error why;

	if (!inventory_store_deletion(control->inventory, vm, user, err))
		return false;
	error_set(&why, REASON_VM_NOT_FOUND, "Stopped because %s was deleted.", vm->name);
	queue_stop_matching(control->scheduler, is_on_vm, vm, &why);
	ssh_pool_close_vm(control->scheduler->pool, vm->id);
	inventory_remove(control->inventory, vm);
	approvals_void_outdated(control->approvals);
	return true;
}

static bool turn_strict_on(struct control *control, const struct vm *vm)
{
	struct vm_change change = {.vm = vm_copy(vm)};
	struct error unsaved;

	change.vm->strict = true;
	change.vm->strict_off_until = 0;
	return control_save_vms(control, &change, 1, "(timer)", "vm.upsert", &unsaved);
}

static int64_t restore_strict(void *argument, int64_t now_ms, int64_t setback_ms)
{
	struct control *control = argument;
	const struct registry *registry = &control->inventory->registry;
	int64_t next = 0;

	if (setback_ms)
		inventory_bring_strict_forward(control->inventory, setback_ms);
	for (size_t i = 0; i < registry->len; i++) {
		int64_t until = registry->vms[i]->strict_off_until;

		if (!until)
			continue;
		if (until > now_ms || !turn_strict_on(control, registry->vms[i]))
			next = clock_earlier(next, until);
	}
	return next;
}

static bool is_in_chat(const struct job *job, const void *change)
{
	return chat_change_covers(change, job->run->chat, job->run->user, job->run->on_behalf_of);
}

static void end_chat_work(struct control *control, struct chat_change *change, const char *by)
{
	struct approvals *approvals = control->approvals;
	struct error why, unsaved;

	error_set(&why, REASON_CHAT_STOPPED, "%s stopped this chat.", by);
	change->cancelled = queue_stop_matching(control->scheduler, is_in_chat, change, &why);
	for (size_t i = approvals->open_count; i--;) {
		const struct approval *approval = approvals->open[i];

		if (approval->state == APPROVAL_PENDING &&
		    chat_change_covers(change, approval->chat, approval->requested_by,
		                       approval->on_behalf_of))
			change->withdrawn += approvals_close(
				approvals, approval->id, APPROVAL_WITHDRAWN, why.message, &unsaved);
	}
	/* The agent could use these from a new chat. */
	for (size_t i = approvals->kept_count; i--;) {
		struct approval *kept = approvals->kept[i];

		if (kept->standing_until &&
		    chat_change_covers(change, kept->chat, kept->requested_by, kept->on_behalf_of))
			standing_end(approvals, kept, STANDING_REVOKED, by, why.message, &unsaved);
	}
}

bool control_change_chat(struct control *control, struct chat_change *change, const char *by,
                         struct error *err)
{
	if (!chat_change_save(control->inventory, change, by, err))
		return false;
	if (change->stopped)
		end_chat_work(control, change, by);
	control->listener.rights_changed(control->listener.context);
	return true;
}

void control_start(struct control *control)
{
	control->review = evtimer_new(control->base, on_review, control->scheduler);
	control->strict_timer = (struct wall_timer){.due = restore_strict, .context = control};
	wall_timer_init(&control->strict_timer, control->base);
	wall_timer_run(&control->strict_timer);
	control_watch_groups(control);
}

void control_clear(struct control *control)
{
	if (!control->review)
		return;
	event_free(control->review);
	event_free(control->groups_timer);
	wall_timer_clear(&control->strict_timer);
}

bool control_is_idle(const struct control *control)
{
	return wall_timer_is_idle(&control->strict_timer) &&
	       !evtimer_pending(control->groups_timer, NULL);
}
