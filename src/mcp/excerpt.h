/* Fitting output into a result. Room is counted in bytes of the JSON text that a model reads. */
#pragma once

#include "base/json.h"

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

/* The bytes that were left out; length is 0 if none were. */
struct cut {
	int64_t offset, length;
};

/* All of it if that fits, otherwise its head and tail around a line that states the cut. */
json_t *capture_excerpt(const struct capture *capture, size_t room, struct cut *cut);

/* The longest start of text that fits and splits no character. */
size_t excerpt_prefix(const char *text, size_t len, size_t room);
/* A string of any bytes, with invalid UTF-8 replaced. */
json_t *excerpt_string(const char *text, size_t len);
/* JSON in which what a reader would not see is written as \uXXXX. */
void excerpt_serialise(struct buf *out, const json_t *value);
size_t excerpt_size(const json_t *value);
