/* What the jobs of one order have in common. */
#include <stdlib.h>

#include "core/inventory/accounts.h"
#include "core/policy/order_pace.h"
#include "core/policy/sha256.h"
#include "core/scheduler/job.h"
#include "core/store/unstarted.h"

struct batch *batch_new(struct scheduler *scheduler, const struct actor *actor, struct order *order)
{
	struct batch *batch = xcalloc(1, sizeof(*batch));

	TAILQ_INIT(&batch->waiting);
	batch->references = 1;
	batch->actor = actor_copy(actor);
	batch->account = accounts_get(scheduler->inventory, actor->user);
	batch->order = order;
	if (order->has_input)
		batch->input_sha256 = sha256_hex(&order->input);
	else
		batch->input_sha256 = xstrdup(order->spooled_sha256);
	batch->store = scheduler->store;
	if (actor->trigger == TRIGGER_MANUAL && accounts_rights(scheduler->inventory, actor).agent)
		batch->actor.trigger = TRIGGER_CHAT;
	return batch;
}

struct batch *batch_of_checks(struct scheduler *scheduler, struct batch *batch)
{
	struct batch *checks = batch->rollout.checks;

	if (checks) {
		checks->references++;
		return checks;
	}
	checks = batch_new(scheduler, &batch->actor, order_check(batch->order));
	checks->checked = batch;
	batch->references++;
	batch->rollout.checks = checks;
	return checks;
}

void batch_release(struct batch *batch)
{
	if (--batch->references)
		return;
	if (batch->keeps_request_text)
		store_drop_spent_texts(batch->store);
	sameness_clear(&batch->sameness);
	actor_clear(&batch->actor);
	if (batch->checked) {
		batch->checked->rollout.checks = NULL;
		batch_release(batch->checked);
	} else {
		order_free(batch->order);
	}
	free(batch->rollout.paused_by);
	free(batch->failed_vm);
	free(batch->input_sha256);
	free(batch);
}
