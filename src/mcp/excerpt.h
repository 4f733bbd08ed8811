/* Fitting output into a result. Room is counted in bytes of the JSON text that a model reads. */
#pragma once

#include "base/cut.h"
#include "base/json.h"
#include "base/stream.h"

enum {
	RESULT_ROOM = 24000
};

/* Both ends of a stream of any length. Zero-initialise it. */
struct capture {
	struct buf head, tail;
	int64_t total;
};

void capture_add(struct capture *capture, const char *data, size_t len);
void capture_clear(struct capture *capture);
/* The room that all of it would take, or at least RESULT_ROOM. */
size_t capture_cost(const struct capture *capture);

/* What the record left out of a run's stream; length is 0 if it has no such cut. */
struct cut stored_cut(const json_t *run, enum stream stream);
/* For a capture of a record with that cut: forgets its note, and counts what it left out. */
void capture_take_cut(struct capture *capture, struct cut cut);

/*
 * All of it if that fits, with a cut of length 0; otherwise its head and tail around a line that
 * states the cut.
 */
json_t *capture_excerpt(const struct capture *capture, size_t room, struct cut *cut);

/* The longest start of text that fits and splits no character. */
size_t excerpt_prefix(const char *text, size_t len, size_t room);
/* A string of any bytes, with invalid UTF-8 replaced. */
json_t *excerpt_string(const char *text, size_t len);
/* Of its text as export_json writes it. */
size_t excerpt_size(const json_t *value);
