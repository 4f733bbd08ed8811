/* Parts one stream from a VM into the job's output and the wrapper's reports. */
#pragma once

#include "base/buf.h"

enum {
	MARK_LEN = 24
};

/* A report is the byte 036, the mark, a space, some words and a newline. */
struct framing {
	char opening[1 + MARK_LEN + 2];
	struct buf held; /* what may be the start of a report */
};

struct framing_sink {
	void (*output)(void *context, const char *data, size_t len);
	void (*report)(void *context, const char *words);
	void *context;
};

void framing_init(struct framing *framing, const char *mark);
void framing_feed(struct framing *framing, const char *data, size_t len,
                  const struct framing_sink *sink);
/* At the end of the stream: what was held is output after all. */
void framing_flush(struct framing *framing, const struct framing_sink *sink);
void framing_free(struct framing *framing);
