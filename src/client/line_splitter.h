/* Turns the live output of several runs into whole lines, so that they can share a screen. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/stream.h"

struct live_line {
	int64_t run_id;
	const char *vm;
	enum stream stream;
	const char *text; /* without its line break */
	size_t len;
};

/* Set the first three, and zero the rest. */
struct line_splitter {
	void (*take)(void *context, const struct live_line *line);
	void *context;
	size_t longest; /* a longer line comes in parts of about this size */

	struct line_source *sources;
	size_t count;
	size_t widest_name;
};

/* Output is taken only from runs that were named here. */
void line_splitter_add(struct line_splitter *splitter, const json_t *run);
bool line_splitter_has(const struct line_splitter *splitter, int64_t run_id);
void line_splitter_feed(struct line_splitter *splitter, int64_t run_id, enum stream stream,
                        const char *data, size_t len);
/* Passes on the run's last lines, which have no line break. */
void line_splitter_end(struct line_splitter *splitter, int64_t run_id);
/* Ends every run first. */
void line_splitter_finish(struct line_splitter *splitter);
void line_splitter_clear(struct line_splitter *splitter);
