#include "kinds/install/install.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "core/inventory/question.h"
#include "core/inventory/vms.h"
#include "kinds/file/scripts.h"

enum {
	INSTALL_TIMEOUT_SECONDS = 300
};

struct strlist install_candidates(const struct judgement *judgement)
{
	struct strlist tools = {0};

	for (size_t i = 0; judgement && i < judgement->programs.len; i++)
		if (tool_is_installable(judgement->programs.items[i]))
			strlist_add_once(&tools, judgement->programs.items[i]);
	return tools;
}

static const char *latest_tool(const struct job *job)
{
	return job->installed.items[job->installed.len - 1];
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

	job->installer = NULL;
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
	struct order *order = order_new(KIND_INSTALL, INSTALL_TIMEOUT_SECONDS);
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
	bool tried = strlist_has(&job->installed, tool);
	struct error why;

	strlist_add(&job->installed, tool);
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
	job->installer = job_new(scheduler, batch, job->run->vm);
	job->installer->over = on_installer_over;
	job->installer->context = job;
	batch_release(batch);
	job_dispatch(job->installer);
}
