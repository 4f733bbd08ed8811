#include "protocol/ssh_result.h"

#include <stdlib.h>

bool dial_failure(struct error *err, const struct vm *vm, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *cause = xvasprintf(format, args);
	va_end(args);
	error_set(err, REASON_CONNECT_FAILED, "Can't connect to %s (%s port %d): %s", vm->name,
	          vm->host, vm->port, cause);
	free(cause);
	return false;
}
