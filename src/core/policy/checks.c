#include "core/policy/checks.h"

#include "base/text.h"
#include "core/policy/run_kind.h"
#include "protocol/marker.h"

bool refuse_no_such_vm(const char *target, const char *nearest, struct error *err)
{
	bool is_box = text_starts_with(target, BOX_PREFIX);

	if (is_box && !nearest)
		return failure(err, REASON_VM_NOT_FOUND,
		               "Sandbox not found: %s. `sandboxvm box list` shows yours.", target);
	if (is_box)
		return failure(err, REASON_VM_NOT_FOUND,
		               "Sandbox not found: %s. Did you mean " BOX_PREFIX "%s?", target,
		               nearest);
	if (nearest)
		return failure(err, REASON_VM_NOT_FOUND,
		               "Sandbox VM not found: %s. Did you mean %s%s?", target,
		               target[0] == '@' ? "@" : "", nearest);
	return failure(
		err, REASON_VM_NOT_FOUND,
		"Sandbox VM not found: %s. `sandboxvm vm list` shows the VMs and their tags.",
		target);
}

bool refuse_tools_are_off(struct error *err)
{
	return failure(
		err, REASON_TOOLS_DISABLED,
		"The kill switch is on: sandbox_tools_enabled is false, so nothing runs. An "
		"administrator can undo that: sandboxvm settings set sandbox_tools_enabled true");
}

/*
 * This asks for no right on the workspaces' VM, since an agent that held one could look into all
 * of them from there.
 */
bool check_knows_workspaces(const struct gate_question *question, struct error *why)
{
	const struct rights *rights = &question->rights;

	if (!rights_anywhere(rights))
		return rights_refuse(rights, PERM_EXEC, question->target, why);
	if (rights->actor->scope)
		return failure(why, REASON_PERMISSION_DENIED,
		               "This chat is confined to %s, so it has no workspace. Use a chat "
		               "without --scope.",
		               rights->actor->scope);
	return true;
}

bool check_may_have_workspace(const struct gate_question *question, struct error *why)
{
	if (!check_knows_workspaces(question, why))
		return false;
	/* Even if a chat of the same id made one earlier. A person may still download. */
	if (question->rights.agent && question->rights.read_only)
		return failure(
			why, REASON_READ_ONLY,
			"This chat is read-only, so it has no workspace. Use one that isn't.");
	return true;
}

bool check_owns_workspace(const struct gate_question *question, struct error *why)
{
	if (!check_may_have_workspace(question, why))
		return false;
	if (question->box_target.host && !question->box_target.own)
		return failure(
			why, REASON_PERMISSION_DENIED,
			"%s is someone else's workspace. `sandboxvm workspace list` shows yours.",
			question->target);
	return true;
}

static bool refuse_workspace(const struct gate_question *question, struct error *why)
{
	if (!check_knows_workspaces(question, why))
		return false;
	return failure(why, REASON_PERMISSION_DENIED,
	               "%s is the private workspace of one chat. Only that chat reaches it, with "
	               "its workspace tools.",
	               question->target);
}

static bool refuse_box(const struct gate_question *question, struct error *why)
{
	const struct box_target *box_target = &question->box_target;
	const char *user = question->rights.actor->user;

	if (box_target->private_to)
		return failure(why, REASON_PERMISSION_DENIED,
		               "%s is private to %s. Use a sandbox of your own, or one that was "
		               "created with --shared.",
		               question->target, box_target->private_to);
	return failure(why, REASON_PERMISSION_DENIED,
	               "%s has no grant on the group %s. An administrator can give one: sandboxvm "
	               "group grant %s %s",
	               user, box_target->group, box_target->group, user);
}

bool check_permission(const struct gate_question *question, enum permission needed,
                      struct error *why)
{
	const struct rights *rights = &question->rights;
	const struct vm *vm = route_target(&question->route);
	unsigned held = vm ? rights_on(rights, vm) : rights_anywhere(rights);

	if (question->box_target.workspace)
		return refuse_workspace(question, why);
	if (!(held & needed))
		return rights_refuse(rights, needed, question->target, why);
	if (question->scope && !(rights_in(rights, question->scope) & needed))
		return failure(why, REASON_PERMISSION_DENIED,
		               "The scope %s is not granted to %s here. An administrator can grant "
		               "it: sandboxvm scope grant %s %s",
		               question->target, rights->actor->user, question->target,
		               rights->actor->user);
	if (question->box_target.host && !question->box_target.granted)
		return refuse_box(question, why);
	if (question->order->break_glass && !(held & PERM_ADMIN))
		return rights_refuse(rights, PERM_ADMIN, "--break-glass", why);
	return true;
}

bool check_may_use(const struct gate_question *question, struct error *why)
{
	return check_permission(question, PERM_EXEC, why);
}

bool check_is_free_person(const struct gate_question *question, const char *what, struct error *why)
{
	if (question->rights.agent)
		return failure(why, REASON_PERMISSION_DENIED,
		               "An agent can't %s. Ask the person you are working for.", what);
	if (question_is_read_only(question))
		return failure(why, REASON_READ_ONLY,
		               "Rejected, since a read-only context can't %s.", what);
	return true;
}

static bool is_enabled(const struct vm *vm, const char *title, struct error *why)
{
	if (vm->disabled)
		return failure(
			why, REASON_VM_DISABLED,
			"%s%s is disabled. An administrator can enable it: sandboxvm vm enable %s",
			title, vm->name, vm->name);
	return true;
}

static bool is_pinned(const struct vm *vm, const char *title, struct error *why)
{
	if (!vm->fingerprint)
		return failure(
			why, REASON_NOT_TESTED,
			"%s%s has no pinned host key yet. Test it first: sandboxvm vm test %s",
			title, vm->name, vm->name);
	return true;
}

bool check_jump_hosts(const struct gate_question *question, struct error *why)
{
	const struct route *route = &question->route;

	if (!route->len)
		return refuse_no_such_vm(question->target, question->nearest, why);
	for (size_t i = 0; i + 1 < route->len; i++) {
		if (!is_enabled(route->hops[i], "The jump host ", why))
			return false;
		if (!is_pinned(route->hops[i], "The jump host ", why))
			return false;
	}
	return true;
}

bool check_enabled(const struct gate_question *question, struct error *why)
{
	return is_enabled(route_target(&question->route), "", why);
}

bool check_pinned(const struct gate_question *question, struct error *why)
{
	return is_pinned(route_target(&question->route), "", why);
}

bool check_not_box(const struct gate_question *question, struct error *why)
{
	if (question->box_target.host)
		return failure(why, REASON_INVALID,
		               "A run of kind %s is for a VM, and %s is none. Name a VM.",
		               question->order->kind->name, question->target);
	return true;
}

bool check_route(const struct gate_question *question, struct error *why)
{
	if (!check_jump_hosts(question, why))
		return false;
	if (!check_enabled(question, why))
		return false;
	return check_pinned(question, why);
}

bool check_vm(const struct gate_question *question, struct error *why)
{
	if (!check_route(question, why))
		return false;
	return check_not_box(question, why);
}

bool check_vm_or_box(const struct gate_question *question, struct error *why)
{
	if (!check_route(question, why))
		return false;
	if (question->box_target.unusable)
		return failure(why, REASON_BUSY, "Nothing can run in %s: %s.", question->target,
		               question->box_target.unusable);
	return true;
}

bool check_input_markers(const struct gate_question *question, struct error *why)
{
	const struct order *order = question->order;
	const char *input = buf_str(&order->input);

	if (order->allow_markers && question->rights.agent)
		return failure(why, REASON_FORBIDDEN, "Only a person may give --allow-markers.");
	if (order->allow_markers)
		return true;
	if (!question->rights.agent)
		return marker_check_input(input, order->input.len, why);

	const char *marker = marker_in(input, order->input.len);

	if (marker)
		return failure(
			why, REASON_FORBIDDEN,
			"The input has %s, which stands for text that you were not shown. Edit "
			"the file in place, as with sed, and leave those lines alone.",
			marker);
	return true;
}
