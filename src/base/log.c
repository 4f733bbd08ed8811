#include "base/log.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

void log_line(const char *format, ...)
{
	struct buf line = {0};
	va_list args;

	va_start(args, format);
	char *message = xvasprintf(format, args);
	va_end(args);

	struct time_text now = time_format(clock_wall_ms());

	buf_addf(&line, "%s ", now.text);
	text_escape(&line, message, strlen(message), 0);
	buf_addc(&line, '\n');
	/* A log that nobody reads must not stop the service. */
	if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0)
		write_all(STDERR_FILENO, line.data, line.len);
	buf_free(&line);
	free(message);
}
