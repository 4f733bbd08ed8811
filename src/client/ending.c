#include "client/ending.h"

#include <string.h>

#include "base/error.h"
#include "client/compare.h"
#include "protocol/marker.h"

bool run_was_called_off(const json_t *run)
{
	switch (reason_from_name(field_text(run, "reason"))) {
	case REASON_CANCELLED:
	case REASON_INTERRUPTED:
	case REASON_TOOLS_DISABLED:
	case REASON_CHAT_STOPPED:
		return field_bool(run, "never_started");
	default:
		return false;
	}
}

bool run_can_be_retried(const json_t *run)
{
	if (field_is(run, "kind", "shell") || field_is(run, "kind", "pull_request"))
		return false;
	if (field_bool(run, "break_glass") || !json_array_size(json_object_get(run, "approved_by")))
		return false;
	return field_bool(run, "never_started");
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
