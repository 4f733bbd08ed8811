#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const struct {
	const char *name;
	enum exit_code exit_code;
} reasons[] = {{NULL, EXIT_DONE},
#define X(id, name, exit_code) {name, exit_code},
               REASONS(X)
#undef X
};

void error_set(struct error *err, enum reason reason, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *message = xvasprintf(format, args);
	va_end(args);

	size_t len = utf8_prefix(message, strlen(message), sizeof(err->message) - 1);

	memcpy(err->message, message, len);
	err->message[len] = '\0';
	err->reason = reason;
	free(message);
}

const char *reason_name(enum reason reason)
{
	return reasons[reason].name;
}

enum reason reason_from_name(const char *name)
{
	if (!name)
		return REASON_NONE;
	for (size_t i = 1; i < ARRAY_LEN(reasons); i++)
		if (strcmp(reasons[i].name, name) == 0)
			return (enum reason)i;
	return REASON_FAILED;
}

bool reason_is_stop(enum reason reason)
{
	return reason == REASON_CANCELLED || reason == REASON_INTERRUPTED ||
	       reason == REASON_TOOLS_DISABLED || reason == REASON_CHAT_STOPPED;
}

enum exit_code reason_exit_code(enum reason reason)
{
	return reasons[reason].exit_code;
}
