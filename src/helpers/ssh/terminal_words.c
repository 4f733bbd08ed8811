#include "helpers/ssh/terminal_words.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "helpers/ssh/guard_words.h"

int terminal_read_id(const char *answer, const char **rest)
{
	size_t len = strcspn(answer, " ");
	char *digits = xmemdup(answer, len);
	int64_t id;
	bool is_id = text_to_int(digits, 2, INT_MAX, &id);

	free(digits);
	*rest = answer[len] ? answer + len + 1 : "";
	return is_id ? (int)id : 0;
}

void terminal_read_report(const char *report, const char *vm, bool guarded,
                          struct ssh_result *result)
{
	bool is_missing = text_starts_with(report, "missing ");
	int64_t code;

	if (text_starts_with(report, "exit ") &&
	    text_to_int(report + strlen("exit "), 0, UINT8_MAX, &code)) {
		result->outcome = SSH_EXITED;
		result->exit_code = (int)code;
		return;
	}
	if (is_missing || text_starts_with(report, "failed ")) {
		error_set(&result->error, is_missing ? REASON_NOT_FOUND : REASON_FAILED,
		          "The shell did not open on %s: %s.", vm, strchr(report, ' ') + 1);
		return;
	}
	if (guarded)
		result->outcome = guard_read_line(report, &result->guard);
	/* The job's own limits may be the cause, so only the guard's test speaks for the VM. */
	result->guard.is_passing = result->outcome == SSH_GUARD_UNABLE;
	if (result->outcome == SSH_FAILED)
		error_set(&result->error, REASON_FAILED,
		          "The shell on %s ended without saying how. Open another.", vm);
}
