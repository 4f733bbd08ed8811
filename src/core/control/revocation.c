#include "core/control/revocation.h"

#include "base/text.h"
#include "core/inventory/accounts.h"
#include "core/inventory/question.h"
#include "core/scheduler/queue.h"
#include "core/store/keyring.h"

static bool gate_still_admits(const struct job *job, struct error *why)
{
	struct gate_question question =
		inventory_question_by(job->scheduler->inventory, &job->batch->actor,
	                              job->batch->order, job->run->vm, MEMBERSHIP_LIKELY);

	/* Whether it needed approval was settled when it was asked for. */
	question.approved = true;
	question.rights.nobody = false;
	if (gate_decide(&question, why) == GATE_RUN)
		return true;
	return why->reason != REASON_PERMISSION_DENIED && why->reason != REASON_READ_ONLY &&
	       why->reason != REASON_CATALOG_ONLY;
}

static bool is_same_login(const struct run *run, const struct vm *vm)
{
	return text_equal(run->host, vm->host) && run->port == vm->port &&
	       text_equal(run->account, vm->user) && text_equal(run->fingerprint, vm->fingerprint);
}

/* A command may finish under the rules that it began with, but what lasts for hours may not. */
static bool could_start_again(const struct job *job, struct error *why)
{
	if (!job->is_counted || job->box_target_id)
		return true;

	struct gate_question question =
		inventory_question_by(job->scheduler->inventory, &job->batch->actor,
	                              job->batch->order, job->run->vm, MEMBERSHIP_LIKELY);

	if (question.route.len && !is_same_login(job->run, route_target(&question.route)))
		return failure(why, REASON_VM_CHANGED,
		               "The address, account or host key of %s changed.", job->run->vm);
	question.approved = job->approved_binding != NULL;

	enum gate_action action = gate_decide(&question, why);

	if (action == GATE_HOLD)
		error_set(why, REASON_VM_CHANGED, "It needs approval now: %s.", why->message);
	if (action == GATE_RUN && question.order->kind->may_go_on)
		return question.order->kind->may_go_on(job, &question, why);
	/* Its time was settled when it began. */
	return action == GATE_RUN || why->reason == REASON_INVALID;
}

static bool credentials_are_granted(const struct job *job, const struct keyring *keyring,
                                    struct error *why)
{
	const struct strlist *names = &job->batch->order->credentials;
	struct rights rights = accounts_rights_by(job->scheduler->inventory, &job->batch->actor,
	                                          MEMBERSHIP_LIKELY);

	for (size_t i = 0; i < names->len; i++) {
		const struct keyring_entry *entry = keyring_find(keyring, names->items[i]);

		if (entry && !keyring_entry_is_granted(entry, &rights))
			return failure(why, REASON_PERMISSION_DENIED,
			               "The credential %s is no longer granted to %s.", entry->name,
			               rights.actor->user);
	}
	return true;
}

void revocation_stop_runs(struct scheduler *scheduler)
{
	struct keyring keyring;
	struct error unreadable; /* reported when a credential is used */

	if (TAILQ_EMPTY(&scheduler->jobs))
		return;
	store_keyring_load(scheduler->store, &keyring, &unreadable);
	for (struct job *job = TAILQ_FIRST(&scheduler->jobs), *next; job; job = next) {
		struct error why;

		next = TAILQ_NEXT(job, link);
		if (job->stop)
			continue;
		if (gate_still_admits(job, &why) && could_start_again(job, &why) &&
		    credentials_are_granted(job, &keyring, &why))
			continue;
		error_set(&why, why.reason, "Stopped, because access was taken away. %s",
		          why.message);
		job_stop(job, &why);
	}
	keyring_free(&keyring);
}
