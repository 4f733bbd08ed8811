/* Passes a run's output on: byte for byte, or for a terminal with colours as its only controls. */
#pragma once

#include "base/buf.h"
#include "base/stream.h"

struct relay {
	enum stream stream;
	struct buf held; /* a character or sequence whose end has not come yet */
	bool coloured;
};

void relay_write(struct relay *relay, const char *data, size_t len);
/* Writes what is held back, resets the colours and frees the rest. */
void relay_finish(struct relay *relay);
/* Appends what a terminal may be given for data. With last, nothing is held back. */
void relay_filter(struct relay *relay, const char *data, size_t len, bool last, struct buf *out);
