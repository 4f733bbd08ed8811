/* Pausing and resuming a change that goes through a fleet. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "core/scheduler/job.h"
#include "service/cancel.h"
#include "service/handlers.h"
#include "service/session.h"

void add_rollout(json_t *object, const struct job *job)
{
	const struct batch *batch = job ? rollout_batch(job) : NULL;

	if (batch && batch->targets > 1)
		json_object_set_new(object, "rollout", rollout_to_json(batch));
}

static struct job *find_change(const struct call *call, struct error *err)
{
	struct service *service = call->service;
	const char *id = field_text(call->params, "id");
	struct job *job;
	int64_t run_id;

	if (text_to_int(id, 1, INT64_MAX, &run_id)) {
		struct run *run = store_run_load(service->store, run_id, err);

		if (!run)
			return NULL;
		job = rollout_of_run(service->scheduler, run);
		run_free(run);
	} else {
		struct approval *approval = approvals_get(service->approvals, id, err);

		if (!approval)
			return NULL;
		job = rollout_of_request(service->scheduler, approval->id);
		approval_free(approval);
	}
	if (job && !TAILQ_EMPTY(&rollout_batch(job)->waiting))
		return job;
	error_set(err, REASON_NOT_PENDING,
	          "No VM is queued for %s: it has started on all of them, is over, or is not "
	          "approved yet. `sandboxvm runs list --status queued` shows what is.",
	          id);
	return NULL;
}

static bool audit(const struct call *call, const struct job *job, const char *action,
                  struct error *err)
{
	const struct batch *batch = rollout_batch(job);
	json_t *progress = rollout_to_json(batch);
	char *target = job->run->approval ? xstrdup(job->run->approval)
	                                  : xasprintf("%" PRId64, batch->rollout.first_run);
	json_t *details =
		json_pack("{sO sO ss}", "run", json_object_get(progress, "run"), "left",
	                  json_object_get(progress, "left"), "requested_by", batch->actor.user);
	bool ok = store_audit_add(call->service->store, call_user(call), action, target, NULL,
	                          details, err);

	json_decref(progress);
	free(target);
	return ok;
}

/* An agent must not undo what a person did to hold it. */
static bool may_resume(const struct call *call, const struct job *job, struct error *err)
{
	const struct batch *batch = rollout_batch(job);
	const char *by = batch->rollout.paused_by;
	struct rights rights = call_rights(call);

	if (!by)
		return failure(err, REASON_NOT_PENDING, "This change is not paused.");
	if (rights.agent && batch->rollout.paused_by_person)
		return failure(err, REASON_PERMISSION_DENIED,
		               "%s paused this change, so a person must resume it.", by);
	return true;
}

static bool set_paused(const struct call *call, struct job *job, bool pauses, struct error *err)
{
	struct batch *batch = rollout_batch(job);

	if (!may_steer_change(call->service, &call->session->actor, batch, err))
		return false;
	if (pauses && batch->rollout.paused_by)
		return failure(err, REASON_NOT_PENDING, "%s has paused this change already.",
		               batch->rollout.paused_by);
	if (!pauses && !may_resume(call, job, err))
		return false;
	if (!audit(call, job, pauses ? "run.pause" : "run.resume", err))
		return false;
	batch->rollout.paused_by_person = !call_rights(call).agent;
	rollout_set_paused(job, pauses ? call_user(call) : NULL);
	return true;
}

static void steer(struct call *call, bool pauses)
{
	struct error err;
	struct job *job = find_change(call, &err);

	if (job && set_paused(call, job, pauses, &err))
		call_reply(call, rollout_to_json(rollout_batch(job)));
	else
		call_refuse(call, &err);
}

void handle_runs_pause(struct call *call)
{
	steer(call, true);
}

void handle_runs_resume(struct call *call)
{
	steer(call, false);
}
