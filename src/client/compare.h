/* Whether two runs printed the same, given that a record doesn't show all that was printed. */
#pragma once

#include "base/json.h"
#include "base/stream.h"

extern const char *const output_fields[STREAM_COUNT];

enum unseen {
	UNSEEN_SECRET = 1,
	UNSEEN_CUT = 2,
	UNSEEN_INVALID = 4,
	UNSEEN_ERASED = 8,
	UNSEEN_UNFINISHED = 16,
	UNSEEN_LAYOUT = 32,
};

/* The parts of a run's output that its record doesn't show. */
unsigned output_unseen(const json_t *run);
/* Appends words such as "a masked secret or the part that was cut". */
void unseen_describe(struct buf *out, unsigned unseen);

enum likeness {
	OUTPUTS_SAME,
	OUTPUTS_DIFFER,
	OUTPUTS_MAY_DIFFER, /* only in what is unseen */
};

/* Whether the text that their records show is equal. */
bool outputs_read_alike(const json_t *a, const json_t *b);
enum likeness outputs_compare(const json_t *a, const json_t *b);
