#include "service/cancel.h"

#include <inttypes.h>

#include "base/text.h"
#include "core/approvals/decisions.h"
#include "core/inventory/question.h"
#include "core/scheduler/queue.h"

static bool may_end(const struct service *service, const struct actor *actor, const struct run *run,
                    const char *what, struct error *err)
{
	struct rights rights = accounts_rights(service->inventory, actor);
	const struct vm *vm = inventory_host(service->inventory, run->vm);
	const struct scope *scope = scopes_find(&service->inventory->scopes, run->vm);
	unsigned held = 0;

	if (text_equal(run->user, actor->user))
		return true;
	if (!rights.agent && text_equal(run->on_behalf_of, actor->user))
		return true;
	if (vm)
		held = rights_on(&rights, vm);
	else if (scope)
		held = rights_in(&rights, scope);
	if (held & PERM_APPROVE)
		return true;
	return rights_refuse(&rights, PERM_APPROVE, what, err);
}

bool may_steer_change(struct service *service, const struct actor *actor, const struct batch *batch,
                      struct error *err)
{
	const struct job *job;

	TAILQ_FOREACH (job, &service->scheduler->jobs, link)
		if (job->waiting && rollout_batch(job) == batch &&
		    !may_end(service, actor, job->run, "steering someone else's change", err))
			return false;
	return true;
}

bool cancel_request(struct service *service, const struct actor *actor, const char *id,
                    struct error *err)
{
	json_t *withdrawn =
		decision_make(service->approvals, actor, id, DECISION_WITHDRAW, NULL, 0, NULL, err);

	json_decref(withdrawn);
	return withdrawn != NULL;
}

/* The rolling or paused change that the run stands for, if some of it has yet to start. */
static struct batch *find_paced(const struct service *service, const struct run *run)
{
	const struct job *queued = rollout_of_run(service->scheduler, run);

	if (!queued || !rollout_is_paced(rollout_batch(queued)))
		return NULL;
	return rollout_batch(queued);
}

int64_t cancel_subject(const struct service *service, const struct run *run)
{
	if (!run_is_over(run) || !find_paced(service, run))
		return run->id;
	return rollout_of_run(service->scheduler, run)->run->id;
}

bool cancel_run(struct service *service, const struct actor *actor, const struct run *run,
                struct error *err)
{
	struct job *job = job_find(service->scheduler, run->id);
	struct batch *change = find_paced(service, run);
	struct error why;

	error_set(&why, REASON_CANCELLED, "Cancelled by %s.", actor->user);
	if (run_awaits_approval(run) && !change)
		return cancel_request(service, actor, run->approval, err);
	if (!may_end(service, actor, run, "cancelling someone else's run", err))
		return false;
	if (change && may_steer_change(service, actor, change, err)) {
		if (job && !job->waiting)
			job_stop(job, &why);
		rollout_call_off(service->scheduler, change, &why);
		return true;
	}
	if (job) {
		job_stop(job, &why);
		return true;
	}
	if (change)
		return false;
	return failure(err, REASON_NOT_PENDING,
	               "Run %" PRId64 " is over already. `sandboxvm runs show %" PRId64
	               "` has its result.",
	               run->id, run->id);
}

static bool is_in_fleet(const struct job *job, const void *run)
{
	return job->run->fleet == ((const struct run *)run)->fleet;
}

bool cancel_fleet(struct service *service, const struct actor *actor, const struct run *run,
                  struct error *err)
{
	const struct job *job;
	struct error why;

	if (!run->fleet)
		return failure(err, REASON_INVALID,
		               "Run %" PRId64 " is not part of a command on several VMs.", run->id);
	TAILQ_FOREACH (job, &service->scheduler->jobs, link)
		if (is_in_fleet(job, run) &&
		    !may_end(service, actor, job->run, "cancelling someone else's run", err))
			return false;
	error_set(&why, REASON_CANCELLED, "Cancelled by %s.", actor->user);
	if (!queue_stop_matching(service->scheduler, is_in_fleet, run, &why))
		return failure(err, REASON_NOT_PENDING, "None of its runs is queued or running.");
	return true;
}
