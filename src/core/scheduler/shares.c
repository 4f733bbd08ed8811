#include "core/scheduler/shares.h"

/* The owner may use every session until an agent connects. */
static bool allows_on_personal(const struct share_claim *claim, const struct share_counts *held,
                               size_t limit)
{
	if (!held->caller || !(claim->agent || claim->agents_connected))
		return held->all < limit;
	/* One for another chat, and one for the owner. */
	if (claim->agent && claim->agents_connected > 1 && held->caller + 2 >= limit)
		return false;
	return held->all + 1 < limit;
}

static bool allows_on_shared(const struct share_claim *claim, const struct share_counts *held,
                             size_t limit)
{
	if (held->account + 1 >= limit)
		return false;
	/* Only agents answer to this, since anyone's agent can name a person. */
	if (claim->agent && held->person + 1 >= limit)
		return false;
	/* A person's own long reads don't cost them the last session. */
	if (held->caller == (claim->agent ? 0 : held->own_long_reads))
		return held->all < limit;
	/* One for somebody else, and one for the person's other agent or for the person. */
	if ((claim->agent || claim->agents_connected) && held->caller + 2 >= limit)
		return false;
	return held->all + 1 < limit;
}

/* One session is left for short commands, and one more for somebody else's long read. */
static bool allows_long_read(const struct share_claim *claim, const struct share_counts *held,
                             size_t limit)
{
	if (held->long_reads + 1 >= limit)
		return false;
	if (!held->own_long_reads || !(claim->shared || claim->agent))
		return true;
	return held->own_long_reads + 2 < limit && held->all + 1 < limit;
}

bool share_allows(const struct share_claim *claim, const struct share_counts *held, size_t limit)
{
	if (claim->break_glass && !held->break_glass)
		return true;
	if (limit <= 1)
		return held->all < limit;
	if (claim->is_long && !allows_long_read(claim, held, limit))
		return false;
	if (claim->shared)
		return allows_on_shared(claim, held, limit);
	return allows_on_personal(claim, held, limit);
}

void share_add_own(const struct share_claim *claim, struct share_counts *held)
{
	held->all++;
	held->caller++;
	held->account++;
	held->person++;
	held->break_glass += claim->break_glass;
	held->long_reads += claim->is_long;
	held->own_long_reads += claim->is_long;
}
