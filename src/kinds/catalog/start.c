#include "kinds/catalog/start.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "core/helpers/judge.h"
#include "core/inventory/masks.h"
#include "core/policy/checks.h"
#include "core/policy/verdicts.h"
#include "core/scheduler/job.h"
#include "kinds/catalog/cloud.h"
#include "kinds/catalog/script.h"
#include "protocol/catalog/request.h"

static const char *api_url(const struct config *config, const struct plan *plan)
{
	bool is_graph = plan->operation->origin == ORIGIN_GRAPH;
	const char *url =
		config_text(config, is_graph ? SETTING_AZURE_GRAPH : SETTING_AZURE_MANAGEMENT);

	if (url)
		return url;
	return is_graph ? "https://graph.microsoft.com" : "https://management.azure.com";
}

static bool suits_target(const struct inventory *inventory, const struct rights *rights,
                         const struct operation *operation, const char *target, struct error *err)
{
	const struct vm *vm = registry_find(&inventory->registry, target);
	const struct scope *scope = scopes_find(&inventory->scopes, target);
	bool sees_scope = scope && rights_in(rights, scope);

	if (operation->origin == ORIGIN_VM) {
		if (vm || !sees_scope)
			return true;
		return failure(err, REASON_INVALID,
		               "%s runs on a VM, and %s is a cloud scope. Name a VM, or an "
		               "operation that starts with azure. or entra.",
		               operation->name, target);
	}
	if (!scope && (target[0] == '@' || (vm && rights_on(rights, vm))))
		return failure(err, REASON_INVALID,
		               "%s needs a cloud scope, and %s is not one. `sandboxvm scope list` "
		               "shows yours; VMs take the operations that start with net. or host.",
		               operation->name, target);
	if (operation->origin != ORIGIN_GRAPH && sees_scope && !scope->subscription)
		return failure(
			err, REASON_INVALID,
			"%s needs a subscription and a resource group, and the scope %s has "
			"neither. Use an operation that starts with entra., or another scope.",
			operation->name, target);
	return true;
}

bool catalog_suits(const struct inventory *inventory, const struct rights *rights,
                   const struct plan *plan, const struct strlist *targets, struct error *err)
{
	for (size_t i = 0; i < targets->len; i++)
		if (!suits_target(inventory, rights, plan->operation, targets->items[i], err))
			return false;
	return true;
}

struct reporting {
	struct job *job;
	enum run_status status; /* how the run ended, before its report */
	struct mask_spec *site_masks, *run_masks;
	struct report_request request;
	struct buf report;
	int64_t masked;
	bool ok;
	struct error error; /* the judge's if not ok, else why nothing could be observed */
};

static void make_report(void *argument)
{
	struct reporting *reporting = argument;

	reporting->ok = judge_report(&reporting->request, &reporting->report, &reporting->masked,
	                             &reporting->error, &reporting->error);
}

/* Brings the run's outcome in line with the report. */
static void settle(struct job *job, const struct reporting *reporting)
{
	struct run *run = job->run;
	struct error why;

	if (!reporting->ok) {
		job_set_end(job, RUN_FAILED, &reporting->error);
		return;
	}
	if (run->status == RUN_TIMEOUT) {
		error_set(&why, REASON_TIMEOUT,
		          "Timed out after %d s, so the report is partial. Narrow the filters.",
		          run->timeout_seconds);
		job_set_end(job, RUN_TIMEOUT, &why);
	} else if (run->exit_code > 0) {
		error_set(&why, REASON_FAILED,
		          "The operation ended early, with exit code %d. See the run's standard "
		          "error.",
		          run->exit_code);
		job_set_end(job, RUN_FAILED, &why);
	} else if (reporting->error.reason) {
		job_set_end(job, RUN_FAILED, &reporting->error);
	}
}

static void on_reported(void *argument)
{
	struct reporting *reporting = argument;
	struct job *job = reporting->job;
	struct run *run = job->run;

	run->status = reporting->status;
	settle(job, reporting);
	buf_add(&run->output[STREAM_OUT], buf_str(&reporting->report), reporting->report.len);
	if (reporting->masked > run->masked)
		run->masked = reporting->masked;
	buf_free(&reporting->report);
	mask_spec_release(reporting->site_masks);
	mask_spec_release(reporting->run_masks);
	free(reporting);
	job_digested(job, NULL);
}

static void digest(struct job *job, const struct buf *printed)
{
	const struct order *order = job->batch->order;
	const struct mission *mission = order->own;
	struct masks *masks = job->scheduler->inventory->masks;
	const struct scope *scope = NULL;
	struct run *run = job->run;

	if (order->kind->targets_scopes) {
		run->exit_code = -1;
		scope = job_question(job).scope;
	}
	if (run->status == RUN_FAILED && run->exit_code < 0) {
		job_digested(job, NULL);
		return;
	}

	struct reporting *reporting = xmalloc(sizeof(*reporting));

	*reporting = (struct reporting){
		.job = job,
		.status = run->status,
		.site_masks = mask_spec_hold(masks_site(masks)),
		.run_masks = masks_for_run(masks, order, scope, NULL),
	};
	reporting->request = (struct report_request){
		.plan = &mission->plan,
		.site = reporting->site_masks,
		.run = reporting->run_masks,
		.scope = run->vm,
		.run_id = run->id,
		.observed_at = run->started_at,
		.seconds = run->timeout_seconds,
		.exit_code = run->exit_code,
		.timed_out = run->status == RUN_TIMEOUT,
		.printed = printed,
		.is_cut = printed->len == MAX_DIGESTED_BYTES,
	};
	/* Nobody is to see it end without its report. */
	run->status = RUN_RUNNING;
	work_start(job->scheduler->work, make_report, on_reported, reporting);
}

struct order *catalog_order(const struct config *config, const struct plan *plan)
{
	bool on_cloud = plan->operation->origin != ORIGIN_VM;
	int64_t usual = config_int(config, SETTING_COMMAND_TIMEOUT);
	struct order *order = order_new(on_cloud ? &catalog_cloud_kind : &catalog_vm_kind,
	                                usual < MAX_SECONDS ? (int)usual : MAX_SECONDS);
	const char *login_url = config_text(config, SETTING_AZURE_LOGIN);
	struct mission *mission = order->own;
	struct buf script = {0};

	*mission = (struct mission){
		.plan = *plan,
		.login_url = login_url ? login_url : "https://login.microsoftonline.com",
		.api_url = api_url(config, plan),
		.ca_file = config_text(config, SETTING_AZURE_CA_FILE),
		.allowed_helpers = config_list(config, SETTING_COMMAND_ALLOWLIST),
	};
	order->text = plan_words(plan);
	order->read_only = true;
	if (!on_cloud) {
		request_script(&script, plan);
		order->script = buf_take(&script);
	}
	return order;
}

char *catalog_preview(const struct config *config, const struct plan *plan,
                      const struct scope *scope)
{
	struct buf text = {0};

	if (scope) {
		buf_adds(&text, "GET ");
		request_url(&text, plan, scope, api_url(config, plan));
		buf_addc(&text, '\n');
	} else {
		request_script(&text, plan);
	}
	return buf_take(&text);
}

static bool check_scope(const struct gate_question *question, struct error *why)
{
	if (!question->scope)
		return failure(why, REASON_NOT_FOUND,
		               "There is no cloud scope %s. `sandboxvm scope list` shows yours.",
		               question->target);
	return true;
}

static void perform(const struct job *job, struct local_work *work)
{
	cloud_perform(job->batch->order->own, work);
}

/* It owns no memory, and never waits. */
static const struct order_layout mission_layout = {.size = sizeof(struct mission)};
static const char why_read_only[] = "it is a fixed operation of the catalog";

const struct run_kind catalog_vm_kind = {
	.name = "catalog",
	.own = &mission_layout,
	.may_ask = check_may_use,
	.check_target = check_vm,
	.decide = decide_to_run,
	.fixed = {VERDICT_READ_ONLY, why_read_only},
	.most_stored = MAX_STORED_STDOUT,
	.digest = digest,
	.digests_later = true,
	.most_digested = MAX_DIGESTED_BYTES,
};

const struct run_kind catalog_cloud_kind = {
	.name = "catalog",
	.own = &mission_layout,
	.may_ask = check_may_use,
	.check_target = check_scope,
	.decide = decide_to_run,
	.targets_scopes = true,
	.fixed = {VERDICT_READ_ONLY, why_read_only},
	.perform = perform,
	.most_stored = MAX_STORED_STDOUT,
	.digest = digest,
	.digests_later = true,
	.most_digested = MAX_DIGESTED_BYTES,
};
