/* Many small allocations that end together. Zero-initialise it. */
#pragma once

#include "base/alloc.h"

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left;
};

/* Zeroed memory, valid until arena_free. */
void *arena_alloc(struct arena *arena, size_t size) NEVER_NULL;
/* Copies len bytes and terminates them. */
char *arena_copy(struct arena *arena, const char *text, size_t len) NEVER_NULL;
/* Makes room for one more item in an array that only this function has grown. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size) NEVER_NULL;
void arena_free(struct arena *arena);
