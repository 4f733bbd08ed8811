#include "client/ending.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "client/compare.h"
#include "protocol/marker.h"

bool run_is_active(const json_t *run)
{
	return field_is(run, "status", "queued") || field_is(run, "status", "running");
}

bool run_is_held(const json_t *run)
{
	return field_is(run, "reason", "needs_approval") && field_given(run, "approval");
}

bool run_was_called_off(const json_t *run)
{
	return reason_is_stop(reason_from_name(field_text(run, "reason"))) &&
	       field_bool(run, "never_started");
}

bool run_left_approval_unused(const json_t *run)
{
	return field_bool(run, "never_started") &&
	       json_array_size(json_object_get(run, "approved_by"));
}

static int64_t count_markers(const char *text)
{
	int64_t count = 0;

	for (; (text = strstr(text, MASK_MARKER)); text++)
		count++;
	return count;
}

bool run_output_is_masked(const json_t *run)
{
	int64_t masked = field_int(run, "masked", 0);

	if (field_given(run, "stdout"))
		return masked && output_unseen(run) & UNSEEN_SECRET;
	if (!field_int(run, "stdout_bytes", 0) && !field_int(run, "stderr_bytes", 0))
		return false;
	return masked > count_markers(field_text_or(run, "command", ""));
}

bool run_is_stopped_follow(const json_t *run)
{
	if (field_bool(run, "never_started") || field_bool(run, "may_be_running"))
		return false;
	return field_bool(run, "follow") && field_is(run, "reason", "cancelled");
}
