/* Allocation that cannot fail: running out of memory aborts, and the store survives that. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define UNUSED __attribute__((unused))

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *old, size_t count, size_t size) NEVER_NULL;
/* NULL gives NULL, for optional fields. */
char *xstrdup(const char *text);
/* Copies exactly len bytes and terminates them. */
char *xmemdup(const void *data, size_t len) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0) NEVER_NULL;
/* Frees *field and stores a copy of text, which may be NULL or point into *field. */
void replace_string(char **field, const char *text);
/* Zeroes a whole allocation, then frees it. */
void free_wiped(void *memory);
