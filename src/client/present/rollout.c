#include "client/present/rollout.h"

#include "client/present/format.h"

bool rollout_is_paused(const json_t *progress)
{
	return field_is(progress, "state", "paused");
}

enum tone format_rollout(struct buf *out, const json_t *object, const char *key)
{
	const json_t *progress = key ? json_object_get(object, key) : object;

	if (!progress)
		return TONE_PLAIN;
	if (rollout_is_paused(progress)) {
		format_sentence(
			out,
			"Paused by {paused_by}, with {left} of {targets} VMs to come. It is "
			"called off at ",
			progress);
		format_time(out, progress, "until");
		buf_adds(out, ".");
		return TONE_WARNING;
	}
	if (!field_given(progress, "batch")) {
		format_sentence(out, "Under way, with {left} of {targets} VMs to come.", progress);
	} else if (field_is(progress, "state", "waiting")) {
		format_sentence(out, "Batch {batch} of {batches} has ended. Waiting ", progress);
		format_seconds(out, progress, "pause_seconds");
		buf_adds(out, ".");
	} else if (field_is(progress, "state", "checking")) {
		format_sentence(out, "Checking batch {batch} of {batches}.", progress);
	} else {
		format_sentence(out, "Running batch {batch} of {batches}.", progress);
	}
	return TONE_BUSY;
}
