/* A growing byte string. Zero-initialise it; once filled, data is NUL-terminated. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

struct buf {
	char *data;
	size_t len;
	size_t cap;
	bool secret; /* wipe whatever is dropped, moved or freed */
};

#define SECRET_BUF ((struct buf){.secret = true})

/* Returns room for extra more bytes; buf_advance then counts those that were filled. */
char *buf_reserve(struct buf *buf, size_t extra) NEVER_NULL;
void buf_advance(struct buf *buf, size_t filled);
void buf_add(struct buf *buf, const void *data, size_t len);
void buf_addc(struct buf *buf, char byte);
void buf_adds(struct buf *buf, const char *text);
void buf_addf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents; "" when empty. */
const char *buf_str(const struct buf *buf) NEVER_NULL;
bool buf_equal(const struct buf *a, const struct buf *b);
/* Hands the contents to the caller, who frees them, and leaves buf empty. */
char *buf_take(struct buf *buf) NEVER_NULL;
void buf_truncate(struct buf *buf, size_t len);
void buf_drop_front(struct buf *buf, size_t len);
/* Leaves buf empty and usable. */
void buf_free(struct buf *buf);
