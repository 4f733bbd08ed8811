#include "shell/arena.h"

#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer each allocation is its own block, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum {
	BLOCK_BYTES = 0
};
#else
enum {
	BLOCK_BYTES = 16 * 1024
};
#endif

enum {
	FIRST_CAPACITY = 8
};

struct arena_block {
	struct arena_block *next;
	char data[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
	if (!arena->next || size > arena->left) {
		size_t room = size > BLOCK_BYTES ? size : BLOCK_BYTES;
		struct arena_block *block = xmalloc(sizeof(*block) + room);

		block->next = arena->blocks;
		arena->blocks = block;
		arena->next = block->data;
		arena->left = room;
	}
	char *memory = arena->next;

	arena->next += size;
	arena->left -= size;
	return memset(memory, 0, size);
}

char *arena_copy(struct arena *arena, const char *text, size_t len)
{
	char *copy = arena_alloc(arena, len + 1);

	return len ? memcpy(copy, text, len) : copy;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
	if (!items)
		return arena_alloc(arena, FIRST_CAPACITY * size);
	if (count < FIRST_CAPACITY || (count & (count - 1)))
		return items;
	return memcpy(arena_alloc(arena, 2 * count * size), items, count * size);
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *next = arena->blocks->next;

		free(arena->blocks);
		arena->blocks = next;
	}
	*arena = (struct arena){0};
}
