#include "base/alloc.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void *checked(void *memory)
{
	if (!memory) {
		fputs("sandboxvm: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
	return text ? xmemdup(text, strlen(text)) : NULL;
}

char *xmemdup(const void *data, size_t len)
{
	char *copy = xmalloc(len + 1);

	if (len)
		memcpy(copy, data, len);
	copy[len] = '\0';
	return copy;
}

/* How many bytes the first len of the format make. */
PRINTF_LIKE(1, 0)
static size_t formatted_length(const char *format, size_t len, va_list args)
{
	char *start = xmemdup(format, len);
	va_list copy;

	va_copy(copy, args);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	int made = vsnprintf(NULL, 0, start, copy);
#pragma GCC diagnostic pop
	va_end(copy);
	free(start);
	return made < 0 ? 0 : (size_t)made;
}

/* printf counts a precision such as %.40s in bytes, and so may stop within a character. */
PRINTF_LIKE(2, 0) static void drop_split_characters(char *text, const char *format, va_list args)
{
	size_t dropped = 0;

	for (const char *at = format; (at = strchr(at, '%')) && at[1]; at += 2) {
		size_t digits = at[1] == '.' ? strspn(at + 2, "0123456789") : 0;
		size_t place = (size_t)(at - format);

		if (!digits || at[2 + digits] != 's')
			continue;

		size_t start = formatted_length(format, place, args);
		size_t len = formatted_length(format, place + digits + strlen("%.s"), args) - start;
		char *part = text + start - dropped;

		if (len != strtoul(at + 2, NULL, 10))
			continue;

		size_t whole = utf8_whole_length(part, len);

		memmove(part + whole, part + len, strlen(part + len) + 1);
		dropped += len - whole;
	}
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;
	va_list copy;

	va_copy(copy, args);

	int len = vasprintf(&text, format, copy);

	va_end(copy);
	text = checked(len < 0 ? NULL : text);
	if (strstr(format, "%.") && !utf8_valid(text, strlen(text)))
		drop_split_characters(text, format, args);
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void replace_string(char **field, const char *text)
{
	char *copy = xstrdup(text);

	free(*field);
	*field = copy;
}

void free_wiped(void *memory)
{
	if (memory)
		explicit_bzero(memory, malloc_usable_size(memory));
	free(memory);
}
