#include "core/policy/gate.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/marker.h"

struct permit {
	struct permit_terms terms;
};

const struct vm *route_target(const struct route *route)
{
	return route->len ? route->hops[route->len - 1] : NULL;
}

const struct judgement *gate_judgement(const struct gate_question *question)
{
	const struct vm *vm = route_target(&question->route);
	enum dialect dialect = question->box_target.host ? question->box_target.dialect
	                       : vm                      ? vm_dialect(vm)
	                                                 : DIALECT_BASH;

	return order_judge(question->order, dialect, question->rules);
}

bool gate_no_such_vm(const char *target, const char *nearest, struct error *err)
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

bool gate_tools_are_off(struct error *err)
{
	return failure(
		err, REASON_TOOLS_DISABLED,
		"The kill switch is on: sandbox_tools_enabled is false, so nothing runs. An "
		"administrator can undo that: sandboxvm settings set sandbox_tools_enabled true");
}

static bool box_target_is_granted(const struct gate_question *question, struct error *why)
{
	const struct box_target *box_target = &question->box_target;
	const char *user = question->rights.actor->user;

	if (!box_target->host || box_target->granted)
		return true;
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

/*
 * This asks for no right on the workspaces' VM, since an agent that held one could look into all
 * of them from there.
 */
static bool may_use_workspace(const struct gate_question *question, struct error *why)
{
	const struct rights *rights = &question->rights;
	const struct box_target *box_target = &question->box_target;
	const struct order *order = question->order;
	bool is_operation = order->kind == KIND_CONTAINER;

	if (!rights_anywhere(rights))
		return rights_refuse(rights, PERM_EXEC, question->target, why);
	if (rights->actor->scope)
		return failure(why, REASON_PERMISSION_DENIED,
		               "This chat is confined to %s, so it has no workspace. Use a chat "
		               "without --scope.",
		               rights->actor->scope);
	if (!order->in_workspace)
		return (is_operation && box_target->granted) ||
		       failure(why, REASON_PERMISSION_DENIED,
		               "%s is the private workspace of one chat. Only that chat reaches "
		               "it, with its workspace tools.",
		               question->target);
	/* Even if a chat of the same id made one earlier. A person may still download. */
	if (rights->agent && rights->read_only)
		return failure(
			why, REASON_READ_ONLY,
			"This chat is read-only, so it has no workspace. Use one that isn't.");
	/* One that is yet to be made is asked of its group. */
	return !box_target->host || box_target->own || (is_operation && !box_target->workspace) ||
	       failure(why, REASON_PERMISSION_DENIED,
	               "%s is someone else's workspace. `sandboxvm workspace list` shows yours.",
	               question->target);
}

static bool may_use_target(const struct gate_question *question, struct error *why)
{
	const struct rights *rights = &question->rights;
	const struct vm *vm = route_target(&question->route);
	enum permission needed = question->order->kind == KIND_PROBE ? PERM_REGISTER : PERM_EXEC;
	unsigned held = vm ? rights_on(rights, vm) : rights_anywhere(rights);

	if (question->scope && (held & needed) && !(rights_in(rights, question->scope) & needed))
		return failure(why, REASON_PERMISSION_DENIED,
		               "The scope %s is not granted to %s here. An administrator can grant "
		               "it: sandboxvm scope grant %s %s",
		               question->target, rights->actor->user, question->target,
		               rights->actor->user);
	if (!(held & needed))
		return rights_refuse(rights, needed, question->target, why);
	if (!box_target_is_granted(question, why))
		return false;
	return !question->order->break_glass || (held & PERM_ADMIN) ||
	       rights_refuse(rights, PERM_ADMIN, "--break-glass", why);
}

static bool caller_may_ask(const struct gate_question *question, struct error *why)
{
	bool about_workspace = question->order->in_workspace || question->box_target.workspace;

	if (!(about_workspace ? may_use_workspace : may_use_target)(question, why))
		return false;
	if (question->chat_stopped)
		return failure(why, REASON_CHAT_STOPPED,
		               "An administrator stopped this chat, so it can run nothing more. "
		               "Tell the person you are working for.");
	return question->tools_enabled || question->order->halts || gate_tools_are_off(why);
}

static bool route_is_usable(const struct gate_question *question, struct error *why)
{
	const struct route *route = &question->route;

	if (question->order->on_cloud)
		return question->scope ||
		       failure(why, REASON_NOT_FOUND,
		               "There is no cloud scope %s. `sandboxvm scope list` shows yours.",
		               question->target);
	if (!route->len)
		return gate_no_such_vm(question->target, question->nearest, why);
	for (size_t i = 0; i < route->len; i++) {
		const struct vm *hop = route->hops[i];
		bool is_target = i + 1 == route->len;
		const char *what = is_target ? "" : "The jump host ";

		if (hop->disabled && !(is_target && question->order->halts))
			return failure(why, REASON_VM_DISABLED,
			               "%s%s is disabled. An administrator can enable it: "
			               "sandboxvm vm enable %s",
			               what, hop->name, hop->name);
		if (!hop->fingerprint && !(is_target && question->order->kind == KIND_PROBE))
			return failure(why, REASON_NOT_TESTED,
			               "%s%s has no pinned host key yet. Test it first: sandboxvm "
			               "vm test %s",
			               what, hop->name, hop->name);
	}
	return true;
}

static enum vm_policy policy_in_force(const struct gate_question *question, const struct vm *vm)
{
	return question->rights.policy > vm->policy ? question->rights.policy : vm->policy;
}

static bool is_read_only(const struct gate_question *question)
{
	return question->rights.read_only || question->order->read_only;
}

static bool may_install(const struct gate_question *question, const struct vm *vm,
                        struct error *why)
{
	enum vm_policy policy = policy_in_force(question, vm);

	if (is_read_only(question))
		return failure(why, REASON_READ_ONLY,
		               "nothing is installed from a read-only context");
	if (!question->auto_install)
		return failure(why, REASON_FORBIDDEN, "sandbox_auto_install is off");
	if (policy != POLICY_OPEN)
		return failure(why, REASON_FORBIDDEN,
		               "installing needs policy open, and the policy is %s",
		               vm_policy_names[policy]);
	if (!vm->allow_sudo)
		return failure(why, REASON_SUDO_NOT_ALLOWED,
		               "installing needs allow_sudo, which is off");
	return true;
}

static bool box_target_takes(const struct gate_question *question, struct error *why)
{
	const struct box_target *box_target = &question->box_target;
	enum run_kind kind = question->order->kind;

	if (!box_target->host)
		return kind != KIND_CONTAINER ||
		       failure(why, REASON_INVALID, "%s is not a sandbox or a group.",
		               question->target);
	if (kind == KIND_PROBE || kind == KIND_INSTALL || kind == KIND_CATALOG)
		return failure(why, REASON_INVALID,
		               "A run of kind %s is for a VM, and %s is none. Name a VM.",
		               run_kind_names[kind], question->target);
	return !box_target->unusable || kind == KIND_CONTAINER ||
	       failure(why, REASON_BUSY, "Nothing can run in %s: %s.", question->target,
	               box_target->unusable);
}

static bool may_operate(const struct gate_question *question, const struct vm *vm,
                        struct error *why)
{
	if (policy_in_force(question, vm) == POLICY_CATALOG)
		return failure(why, REASON_CATALOG_ONLY,
		               "Policy catalog is in force on %s, which allows no sandboxes. Use "
		               "another VM, or ask an administrator.",
		               vm->name);
	return !question->order->changes || !is_read_only(question) ||
	       failure(why, REASON_READ_ONLY,
	               "Rejected, since this context is read-only and would %s.",
	               question->order->text);
}

static bool is_a_person_free_to_change(const struct gate_question *question, const char *what,
                                       struct error *why)
{
	if (question->rights.agent)
		return failure(why, REASON_PERMISSION_DENIED,
		               "An agent can't %s. Ask the person you are working for.", what);
	return !is_read_only(question) ||
	       failure(why, REASON_READ_ONLY, "Rejected, since a read-only context can't %s.",
	               what);
}

/* Nobody can judge or approve what visitors ask of a sandbox that reaches beyond itself. */
static bool may_serve(const struct gate_question *question, const struct vm *vm, struct error *why)
{
	const char *exposure = question->box_target.exposure;

	if (!is_a_person_free_to_change(question, "expose a port", why) ||
	    !may_operate(question, vm, why))
		return false;
	return !exposure || (rights_on(&question->rights, vm) & PERM_ADMIN) ||
	       failure(why, REASON_PERMISSION_DENIED,
	               "Only an administrator can expose a port of %s, since %s. Ask one.",
	               question->target, exposure);
}

/* A sandbox in which a command can harm nothing else. */
static bool is_contained(const struct gate_question *question)
{
	return question->box_target.host && !question->box_target.exposure;
}

static bool line_is_admissible(const struct gate_question *question, const struct vm *vm,
                               const struct judgement *judgement, struct error *why)
{
	if (judgement->escalates && !vm->allow_sudo && !is_contained(question))
		return failure(why, REASON_SUDO_NOT_ALLOWED,
		               "The command escalates privileges, and allow_sudo is off on %s. Run "
		               "it without sudo, su, doas, pkexec or run0.",
		               vm->name);
	if (judgement->site == SITE_FORBID)
		return failure(why, REASON_FORBIDDEN,
		               "Forbidden here, and no approval can change that: %s",
		               judgement->site_why);
	if (policy_in_force(question, vm) == POLICY_CATALOG)
		return failure(why, REASON_CATALOG_ONLY,
		               "Policy catalog is in force on %s, which takes no commands and no "
		               "file access. `sandboxvm catalog list` shows what can run there.",
		               vm->name);
	if (question->order->timeout_asked &&
	    question->order->timeout_seconds > question->max_timeout_seconds)
		return failure(why, REASON_INVALID,
		               "The time limit can be at most %d s "
		               "(sandbox_command_timeout_max_seconds). Ask for less.",
		               question->max_timeout_seconds);
	if (is_read_only(question) && judgement->verdict != VERDICT_READ_ONLY)
		return failure(why, REASON_READ_ONLY,
		               "Rejected without approval, since this context is read-only: %s. "
		               "Use a command that only reads.",
		               judgement->why);
	return true;
}

/* One program that tells how the machine is doing and opens no file, with options at most. */
static bool only_asks_for_status(const struct order *order)
{
	static const char *const programs[] = {"df",    "free", "id",    "lsblk",  "lscpu",
	                                       "nproc", "true", "uname", "uptime", "vmstat"};
	const char *text = order->text;

	if (order->kind != KIND_COMMAND ||
	    text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789 -")])
		return false;

	char *program = xmemdup(text, strcspn(text, " "));
	bool listed = text_index(program, programs, ARRAY_LEN(programs)) >= 0;

	free(program);
	return listed;
}

static bool runs_unasked(const struct gate_question *question, const struct vm *vm,
                         const struct judgement *judgement, struct error *why)
{
	const struct order *order = question->order;
	bool strict = vm_is_strict(vm, question->now_ms);

	/* Even without strict mode, since no site rule sees what is typed. */
	if (order->kind == KIND_SHELL)
		return failure(why, REASON_NEEDS_APPROVAL, "%s", judgement->why);
	if (judgement->site == SITE_HOLD)
		return failure(why, REASON_NEEDS_APPROVAL, "%s", judgement->site_why);
	if (question->among_workspaces && !only_asks_for_status(order))
		return failure(
			why, REASON_NEEDS_APPROVAL,
			"%s holds the workspaces, so it could read another chat's files or a "
			"credential in use",
			vm->name);
	if (judgement->verdict == VERDICT_DESTRUCTIVE && strict)
		return failure(why, REASON_NEEDS_APPROVAL, "%s", judgement->why);
	if (judgement->verdict != VERDICT_READ_ONLY && policy_in_force(question, vm) != POLICY_OPEN)
		return failure(why, REASON_NEEDS_APPROVAL, "%s, and the policy is reviewed",
		               judgement->why);
	if (strict && order->timeout_asked &&
	    order->timeout_seconds > question->usual_timeout_seconds)
		return failure(why, REASON_NEEDS_APPROVAL,
		               "it asks for %d s, more than the usual limit of %d s",
		               order->timeout_seconds, question->usual_timeout_seconds);
	return true;
}

static bool may_wait_for_approval(const struct gate_question *question, struct error *why)
{
	if (is_read_only(question))
		return failure(why, REASON_READ_ONLY,
		               "Rejected without approval, since a read-only context can't ask for "
		               "one: %s.",
		               why->message);
	/* What is approved must be what runs, and a stream's content is not known yet. */
	if (question->order->kind == KIND_PUT && question->order->streamed)
		return failure(why, REASON_TOO_LARGE,
		               "This needs approval: %s. An approver must see the content, so send "
		               "at most 256 KiB, or have the sandbox fetch the file.",
		               why->message);
	if (question->rights.nobody && !question->order->break_glass)
		return failure(why, REASON_PERMISSION_DENIED,
		               "This needs approval (%s), and on a shared service %s is nobody in "
		               "particular and can't ask for it. Use your own login.",
		               why->message, question->rights.actor->user);
	return true;
}

/* What opens a way out of a workspace. No setting lets it through, and nor does break-glass. */
static enum gate_action decide_on_release(const struct gate_question *question, struct error *why)
{
	if (is_read_only(question)) {
		error_set(why, REASON_READ_ONLY,
		          "Rejected, since a read-only context can't let anything out of a "
		          "workspace.");
		return GATE_REFUSE;
	}
	if (question->order->break_glass) {
		error_set(why, REASON_FORBIDDEN, "A pull request always waits for approval.");
		return GATE_REFUSE;
	}
	error_set(why, REASON_NEEDS_APPROVAL, "%s", gate_judgement(question)->why);
	if (!may_wait_for_approval(question, why))
		return GATE_REFUSE;
	return question->approved ? GATE_RUN : GATE_HOLD;
}

enum gate_action gate_decide(const struct gate_question *question, struct error *why)
{
	if (!caller_may_ask(question, why) || !route_is_usable(question, why) ||
	    !box_target_takes(question, why))
		return GATE_REFUSE;
	if (question->order->refusal) {
		*why = *question->order->refusal;
		return GATE_REFUSE;
	}
	if (!marker_check_order(question->order, question->rights.agent, why))
		return GATE_REFUSE;

	const struct vm *vm = route_target(&question->route);

	if (question->order->kind == KIND_PROBE || question->order->kind == KIND_CATALOG)
		return GATE_RUN;
	if (order_is_for_service(question->order))
		return decide_on_release(question, why);
	if (question->order->kind == KIND_INSTALL)
		return may_install(question, vm, why) ? GATE_RUN : GATE_REFUSE;
	if (question->order->kind == KIND_CONTAINER)
		return question->order->halts || may_operate(question, vm, why) ? GATE_RUN
		                                                                : GATE_REFUSE;
	if (question->order->kind == KIND_INGRESS)
		return may_serve(question, vm, why) ? GATE_RUN : GATE_REFUSE;
	if (question->order->kind == KIND_SHELL &&
	    !is_a_person_free_to_change(question, "open a shell", why))
		return GATE_REFUSE;

	const struct judgement *judgement = gate_judgement(question);

	if (!line_is_admissible(question, vm, judgement, why))
		return GATE_REFUSE;
	if (is_contained(question) || runs_unasked(question, vm, judgement, why))
		return GATE_RUN;
	if (question->box_target.host)
		error_set(why, why->reason, "%s (the sandbox takes its VM's gate: %s)",
		          why->message, question->box_target.exposure);
	if (!may_wait_for_approval(question, why))
		return GATE_REFUSE;
	return question->approved ? GATE_RUN : GATE_HOLD;
}

struct permit *gate_permit(const struct gate_question *question, const struct strlist *tools,
                           struct error *why)
{
	if (gate_decide(question, why) != GATE_RUN)
		return NULL;

	const struct order *order = question->order;
	const struct judgement *judgement = gate_judgement(question);
	struct permit *permit = xcalloc(1, sizeof(*permit));
	struct permit_terms *terms = &permit->terms;

	terms->timeout_seconds = order->timeout_seconds;
	if (order_is_for_service(order))
		return permit;
	if (order->on_cloud) {
		terms->scope = scope_copy(question->scope);
		return permit;
	}
	terms->route_len = question->route.len;
	terms->route = xcalloc(terms->route_len, sizeof(*terms->route));
	for (size_t i = 0; i < terms->route_len; i++)
		terms->route[i] = vm_copy(question->route.hops[i]);

	struct vm *target = terms->route[terms->route_len - 1];

	if (!target->fingerprint) {
		replace_string(&target->fingerprint, order->confirmed_fingerprint);
		replace_string(&target->host_key_type, order->confirmed_key_type);
	}
	terms->script = target->fingerprint ? xstrdup(order->script) : NULL;
	/* A Test must work whichever shell the VM turns out to have. */
	terms->dialect = order->kind == KIND_PROBE ? DIALECT_SH : vm_dialect(target);
	terms->input = SECRET_BUF;
	buf_add(&terms->input, order->input.data, order->input.len);
	terms->streamed = order->streamed;
	/* Neither the VM's sudo password nor its packages are any business of a sandbox. */
	if (question->box_target.host) {
		if (order->kind != KIND_CONTAINER)
			(order->wrap ? order->wrap : question->box_target.wrap)(
				&question->box_target, order, terms);
		return permit;
	}
	terms->escalates = order->kind == KIND_INSTALL || (judgement && judgement->escalates);
	terms->tools = strlist_copy(tools);
	return permit;
}

const struct permit_terms *permit_terms(const struct permit *permit)
{
	return &permit->terms;
}

void permit_free(struct permit *permit)
{
	if (!permit)
		return;
	for (size_t i = 0; i < permit->terms.route_len; i++)
		vm_free(permit->terms.route[i]);
	free(permit->terms.route);
	scope_free(permit->terms.scope);
	free_wiped(permit->terms.script);
	free(permit->terms.resize_script);
	free(permit->terms.stop_script);
	buf_free(&permit->terms.input);
	strlist_free(&permit->terms.tools);
	free(permit);
}
