#include "service/service.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/approvals/standing.h"
#include "core/helpers/helper.h"
#include "core/helpers/judge_pool.h"
#include "core/inventory/accounts.h"
#include "kinds/box/box_timers.h"
#include "kinds/file/uploads.h"
#include "kinds/ingress/ingress.h"
#include "kinds/kinds.h"
#include "kinds/pull/proposal.h"
#include "kinds/script/readings.h"
#include "kinds/workspace/hosts.h"
#include "service/background_call.h"
#include "service/event_log.h"
#include "service/events.h"
#include "service/notify.h"
#include "service/replay.h"
#include "service/upkeep.h"
#include "service/upload_call.h"
#include "service/watch.h"

static void tidy_after(struct service *service, const char *name)
{
	const struct run_kind *kind = kinds_find_waiting(&service->inventory->kinds, name);

	if (kind && kind->tidy)
		kind->tidy(service->kinds);
}

static void on_run_changed(void *argument, const struct run *run)
{
	struct service *service = argument;

	watches_run_changed(service, run);
	events_run(service->events, run);
	if (!run_is_over(run))
		return;
	event_log_run(service->event_log, run);
	tidy_after(service, run->kind);
}

static void on_run_output(void *service, const struct run *run, enum output_form form,
                          enum stream stream, const char *data, size_t len)
{
	watches_run_output(service, run, form, stream, data, len);
}

static void on_why_wanted(void *service, const struct run *run, const char *cause)
{
	watches_ask_why(service, run, cause);
}

static void on_rollout_changed(void *service, const struct run *next, json_t *progress)
{
	watches_rollout_changed(service, next, progress);
}

static void on_run_notice(void *service, const struct run *run, const char *message)
{
	watches_run_notice(service, run, message);
}

static void on_approval_commented(void *argument, const struct approval *approval)
{
	struct service *service = argument;

	notifier_send(service->notifier, NOTIFY_COMMENT, approval);
}

static void on_approval_changed(void *argument, const struct approval *approval, bool is_new)
{
	struct service *service = argument;

	if (is_new)
		readings_start(service->kinds->readings, approval, READ_WHAT_LACKS);
	/* The call that made a request has been told of it. */
	if (is_new)
		notifier_send(service->notifier,
		              approval->break_glass ? "approval.break_glass" : "approval.request",
		              approval);
	else
		watches_approval_changed(service, approval);
	events_approval(service->events, approval);
	tidy_after(service, approval->kind);
}

static void on_vm_changed(void *argument, const struct vm *old, const struct vm *new)
{
	struct service *service = argument;

	events_vm(service->events, old, new);
	if (old && new && old->updated_at != new->updated_at)
		watches_check_rights(service);
}

static void on_box_changed(void *argument, const struct box *box, bool removed)
{
	struct service *service = argument;

	if (removed && service->ingress)
		ingress_forget_box(service->ingress, box);
	events_box(service->events, box, removed);
}

static void on_rights_changed(void *argument)
{
	struct service *service = argument;

	watches_check_rights(service);
	if (service->ingress)
		ingress_check_rights(service->ingress);
	hosts_refresh_all(service->sandboxes);
	events_rights_changed(service->events, NULL);
}

static void on_audit(void *argument, json_t *entry)
{
	struct service *service = argument;
	bool about_vm = text_starts_with(field_text_or(entry, "action", ""), "vm.");
	const char *target = field_text_or(entry, "target", "");

	events_audit(service->events, entry,
	             about_vm ? registry_find(&service->inventory->registry, target) : NULL);
	event_log_audit(service->event_log, entry);
	/* Whatever calls for halting sandboxes, or ends that, is audited. */
	if (service->sandboxes)
		box_timers_wake(service->sandboxes);
}

static void release(struct service *service)
{
	work_free(service->work);
	readings_free(service->kinds->readings);
	uploads_free(service->kinds->uploads);
	service->kinds->uploads = NULL;
	watches_end_all(service);
	replays_end_all(service);
	ingress_free(service->ingress);
	service->ingress = NULL;
	sandboxes_clear(service->sandboxes);
	free(service->sandboxes);
	service->sandboxes = NULL;
	pulls_free(service->pulls);
	service->pulls = service->kinds->pulls = NULL;
	control_clear(service->control);
	scheduler_clear(service->scheduler);
	approvals_clear(service->approvals);
	inventory_clear(service->inventory);
	events_free(service->events);
	free(service->control);
	free(service->approvals);
	free(service->scheduler);
	free(service->inventory);
	service->scheduler = NULL;
	free(service->kinds);
	event_log_close(service->event_log);
	store_close(service->store);
}

static void make_core(struct service *service)
{
	service->inventory = xmalloc(sizeof(*service->inventory));
	*service->inventory = (struct inventory){
		.kinds = kinds_table(service->kinds),
		.store = service->store,
		.config = service->config,
		.shared = service->shared,
		.listener = {on_vm_changed, service},
	};
	service->scheduler = xmalloc(sizeof(*service->scheduler));
	*service->scheduler = (struct scheduler){
		.base = service->base,
		.work = service->work,
		.store = service->store,
		.config = service->config,
		.inventory = service->inventory,
		.listener = {on_run_changed, on_run_output, on_run_notice, on_rollout_changed,
	                     on_why_wanted, service},
	};
	service->approvals = xmalloc(sizeof(*service->approvals));
	*service->approvals = (struct approvals){
		.store = service->store,
		.config = service->config,
		.inventory = service->inventory,
		.scheduler = service->scheduler,
		.listener = {on_approval_changed, on_approval_commented, service},
	};
	service->control = xmalloc(sizeof(*service->control));
	*service->control = (struct control){
		.base = service->base,
		.inventory = service->inventory,
		.scheduler = service->scheduler,
		.approvals = service->approvals,
		.listener = {on_rights_changed, service},
	};
}

static bool load(struct service *service, struct error *err)
{
	scheduler_start(service->scheduler);
	if (!inventory_load(service->inventory, err))
		return false;
	scheduler_apply_settings(service->scheduler);
	if (!approvals_load(service->approvals, service->base, err))
		return false;
	service->kinds->uploads = uploads_start(service->approvals, service->home);
	control_start(service->control);
	if (!sandboxes_load(service->sandboxes, err))
		return false;
	standing_end_outdated(service->approvals);
	service->pulls = pulls_start(service->approvals, service->home, service->config_path, err);
	return service->pulls != NULL;
}

bool service_start(struct service *service, struct error *err)
{
	struct kinds kinds = kinds_table(NULL);

	service->started_at = clock_wall_ms();
	TAILQ_INIT(&service->judgings);
	service->store = store_open(service->home, &kinds, err);
	if (!service->store)
		return false;
	service->work = work_new(service->base);
	service->event_log = event_log_open(service, err);
	if (!service->event_log) {
		work_free(service->work);
		store_close(service->store);
		return false;
	}
	service->events = events_new(service);
	service->kinds = xcalloc(1, sizeof(*service->kinds));
	make_core(service);
	service->kinds->readings = readings_new(service->approvals, kinds_readers);
	store_watch_audit(service->store, on_audit, service);
	service->owner = accounts_owner(service->inventory);
	service->sandboxes = xmalloc(sizeof(*service->sandboxes));
	*service->sandboxes = (struct sandboxes){
		.base = service->base,
		.store = service->store,
		.config = service->config,
		.inventory = service->inventory,
		.scheduler = service->scheduler,
		.approvals = service->approvals,
		.control = service->control,
		.owner = service->owner->name,
		.box_changed = on_box_changed,
		.context = service,
	};
	service->kinds->sandboxes = service->sandboxes;
	if (!load(service, err)) {
		release(service);
		return false;
	}
	service->kinds->pulls = service->pulls;
	hosts_load(service->sandboxes);
	service->ingress = ingress_start(service->sandboxes);
	service->notifier = notifier_new(service);
	service->upkeep = upkeep_start(service);
	return true;
}

void service_stop(struct service *service)
{
	scheduler_stop(service->scheduler);
	proposals_cancel_all(service->pulls);
	ingress_stop(service->ingress);
	background_calls_stop_all();
	upload_calls_stop_all();
	notifier_free(service->notifier);
	upkeep_stop(service->upkeep);
	release(service);
	judge_stop_all();
	helper_stop_parents();
}

bool service_is_idle(const struct service *service)
{
	return scheduler_is_idle(service->scheduler) && approvals_are_idle(service->approvals) &&
	       control_is_idle(service->control) && box_timers_is_idle(service->sandboxes) &&
	       LIST_EMPTY(&service->ingress->exposures);
}
