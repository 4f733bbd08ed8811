#include "kinds/install/install.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "core/inventory/question.h"
#include "core/inventory/vms.h"
#include "core/policy/checks.h"
#include "kinds/install/tools.h"

enum {
	INSTALL_TIMEOUT_SECONDS = 300
};

struct strlist install_candidates(const struct judgement *judgement)
{
	struct strlist tools = {0};

	for (size_t i = 0; i < judgement->programs.len; i++)
		if (tool_is_installable(judgement->programs.items[i]))
			strlist_add_once(&tools, judgement->programs.items[i]);
	return tools;
}

static const char *latest_tool(const struct job *job)
{
	const struct strlist *tried = job->state;

	return tried->items[tried->len - 1];
}

static void give_up(struct job *job, const char *cause)
{
	struct error why;

	error_set(&why, REASON_TOOL_MISSING,
	          "%s is not installed on %s, so the command did not start: %s", latest_tool(job),
	          job->run->vm, cause);
	job_set_end(job, RUN_FAILED, job->stop ? job->stop : &why);
	job_conclude(job, NULL);
}

static void note_tool(struct inventory *inventory, const char *vm_name, const char *tool)
{
	const struct vm *vm = registry_find(&inventory->registry, vm_name);
	struct strlist tools = {0};

	if (!vm || !vm->facts)
		return;

	struct vm *noted = vm_copy(vm);

	json_decref(noted->facts);
	noted->facts = json_copy(vm->facts);
	field_list(vm->facts, "tools", &tools);
	strlist_add_once(&tools, tool);
	strlist_sort(&tools);
	set_list(noted->facts, "tools", &tools);
	strlist_free(&tools);
	inventory_note(inventory, noted);
}

static void on_installer_over(struct job *installer, const struct ssh_result *result UNUSED)
{
	struct job *job = installer->context;
	const struct run *run = installer->run;

	job->delegate = NULL;
	if (run->status == RUN_SUCCEEDED && !job->stop) {
		note_tool(job->scheduler->inventory, run->vm, latest_tool(job));
		job_dispatch(job);
		return;
	}

	const char *what = run->exit_code == INSTALL_WOULD_CHANGE
	                           ? "installing it would also change packages that are there "
	                             "already, which may restart services. Install it yourself."
	                           : "installing it failed.";
	char *cause = xasprintf("%s %s%s`sandboxvm runs show %" PRId64 "` has the details.", what,
	                        run->message ? run->message : "", run->message ? " " : "", run->id);

	give_up(job, cause);
	free(cause);
}

static struct order *install_order(struct job *job, const char *tool, struct error *why)
{
	struct order *order = order_new(&install_kind, INSTALL_TIMEOUT_SECONDS);
	struct gate_question question = inventory_question(job->scheduler->inventory,
	                                                   &job->batch->actor, order, job->run->vm);
	struct buf script = {0};
	const char *package;

	order->read_only = job->batch->order->read_only;
	if (gate_decide(&question, why) != GATE_RUN) {
		error_set(why, why->reason, "%s. Install it on the VM, or use another tool.",
		          why->message);
	} else if (script_install(&script, tool, route_target(&question.route)->facts, &package,
	                          why)) {
		order->script = buf_take(&script);
		order->ticket = xstrdup(job->batch->order->ticket);
		order->text = xasprintf("install %s", package);
		order->justification = xasprintf("Run %" PRId64 " needs %s.", job->run->id, tool);
		return order;
	}
	buf_free(&script);
	order_free(order);
	return NULL;
}

void install_for(struct job *job, const char *tool)
{
	struct scheduler *scheduler = job->scheduler;
	struct error why;

	if (!job->state)
		job->state = xcalloc(1, sizeof(struct strlist));

	bool tried = strlist_has(job->state, tool);

	strlist_add(job->state, tool);
	if (tried) {
		give_up(job,
		        "its package was installed, yet the program is still missing from PATH.");
		return;
	}

	struct order *order = install_order(job, tool, &why);

	if (!order) {
		give_up(job, why.message);
		return;
	}

	struct batch *batch = batch_new(scheduler, &job->batch->actor, order);
	char *notice = xasprintf("%s is missing on %s; installing it first.", tool, job->run->vm);

	scheduler->listener.run_notice(scheduler->listener.context, job->run, notice);
	free(notice);
	job->delegate = job_new(scheduler, batch, job->run->vm);
	job->delegate->over = on_installer_over;
	job->delegate->context = job;
	batch_release(batch);
	job_dispatch(job->delegate);
}

void install_free_state(void *state)
{
	strlist_free(state);
	free(state);
}

static bool may_install(const struct gate_question *question, struct error *why)
{
	enum vm_policy policy = question_policy(question);

	if (question_is_read_only(question))
		return failure(why, REASON_READ_ONLY,
		               "nothing is installed from a read-only context");
	if (!question->auto_install)
		return failure(why, REASON_FORBIDDEN, "sandbox_auto_install is off");
	if (policy != POLICY_OPEN)
		return failure(why, REASON_FORBIDDEN,
		               "installing needs policy open, and the policy is %s",
		               vm_policy_names[policy]);
	if (!route_target(&question->route)->allow_sudo)
		return failure(why, REASON_SUDO_NOT_ALLOWED,
		               "installing needs allow_sudo, which is off");
	return true;
}

static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	return may_install(question, why) ? GATE_RUN : GATE_REFUSE;
}

static void complete_terms(const struct gate_question *question UNUSED, struct permit_terms *terms)
{
	terms->escalates = true;
}

const struct run_kind install_kind = {
	.name = "install",
	.may_ask = check_may_use,
	.check_target = check_vm,
	.decide = decide,
	.destructive = true,
	.complete_terms = complete_terms,
	.most_stored = MAX_STORED_STDOUT,
};
