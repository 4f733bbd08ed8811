/* What the jobs of one order have in common. */
#include <openssl/sha.h>
#include <stdlib.h>

#include "base/encode.h"
#include "core/inventory/accounts.h"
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
	batch->store = scheduler->store;
	if (actor->trigger == TRIGGER_MANUAL && accounts_rights(scheduler->inventory, actor).agent)
		batch->actor.trigger = TRIGGER_CHAT;
	return batch;
}

void batch_release(struct batch *batch)
{
	if (--batch->references)
		return;
	if (batch->keeps_request_text)
		store_drop_spent_texts(batch->store);
	sameness_clear(&batch->sameness);
	actor_clear(&batch->actor);
	order_free(batch->order);
	free(batch->failed_vm);
	free(batch->summary.command);
	free(batch->summary.justification);
	free(batch->summary.input_sha256);
	free(batch);
}

void batch_summarise(struct scheduler *scheduler, struct batch *batch)
{
	const struct order *order = batch->order;

	batch->summary.command =
		inventory_mask(scheduler->inventory, order->text, &batch->summary.masked);
	batch->summary.justification =
		inventory_mask(scheduler->inventory, order->justification, NULL);
	if (order->has_input) {
		unsigned char digest[SHA256_DIGEST_LENGTH];
		struct buf hex = {0};

		SHA256((const unsigned char *)buf_str(&order->input), order->input.len, digest);
		hex_encode(&hex, digest, sizeof(digest));
		batch->summary.input_sha256 = buf_take(&hex);
	}
}
