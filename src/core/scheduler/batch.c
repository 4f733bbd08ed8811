/* What the jobs of one order have in common. */
#include <openssl/sha.h>
#include <stdlib.h>

#include "base/encode.h"
#include "core/inventory/accounts.h"
#include "core/scheduler/job.h"
#include "core/store/unstarted.h"

struct batch *batch_new(struct executor *executor, const struct actor *actor, struct order *order)
{
	struct batch *batch = xcalloc(1, sizeof(*batch));

	TAILQ_INIT(&batch->waiting);
	batch->references = 1;
	batch->actor = actor_copy(actor);
	batch->account = accounts_get(executor, actor->user);
	batch->order = order;
	batch->store = executor->store;
	if (actor->trigger == TRIGGER_MANUAL && accounts_rights(executor, actor).agent)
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

void batch_summarise(struct executor *executor, struct batch *batch)
{
	const struct order *order = batch->order;

	batch->summary.command = executor_mask(executor, order->text, &batch->summary.masked);
	batch->summary.justification = executor_mask(executor, order->justification, NULL);
	if (order->has_input) {
		unsigned char digest[SHA256_DIGEST_LENGTH];
		struct buf hex = {0};

		SHA256((const unsigned char *)buf_str(&order->input), order->input.len, digest);
		hex_encode(&hex, digest, sizeof(digest));
		batch->summary.input_sha256 = buf_take(&hex);
	}
}
