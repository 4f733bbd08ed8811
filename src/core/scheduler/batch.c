/* What the jobs of one order have in common. */
#include <openssl/sha.h>
#include <stdlib.h>

#include "base/encode.h"
#include "core/inventory/accounts.h"
#include "core/scheduler/job.h"
#include "core/store/unstarted.h"

static char *sha256_of(const struct buf *input)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	struct buf hex = {0};

	SHA256((const unsigned char *)buf_str(input), input->len, digest);
	hex_encode(&hex, digest, sizeof(digest));
	return buf_take(&hex);
}

struct batch *batch_new(struct scheduler *scheduler, const struct actor *actor, struct order *order)
{
	struct batch *batch = xcalloc(1, sizeof(*batch));

	TAILQ_INIT(&batch->waiting);
	batch->references = 1;
	batch->actor = actor_copy(actor);
	batch->account = accounts_get(scheduler->inventory, actor->user);
	batch->order = order;
	if (order->has_input)
		batch->input_sha256 = sha256_of(&order->input);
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
	free(batch->input_sha256);
	free(batch);
}
