/* The latest of a stream's output, for a reader who comes late or falls behind. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* Zero-initialise it. */
struct backlog {
	struct buf latest;
	int64_t dropped;
};

void backlog_add(struct backlog *backlog, const char *data, size_t len);
/* Appends what it has, after a line that tells how much is missing, if any is. */
void backlog_write(const struct backlog *backlog, struct buf *out);
/* Leaves it empty and usable. */
void backlog_clear(struct backlog *backlog);
