/* Unlike <ctype.h>, these ignore the locale. */
#pragma once

#include <stdbool.h>

static inline bool is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_upper(int c)
{
	return c >= 'A' && c <= 'Z';
}

static inline bool is_lower(int c)
{
	return c >= 'a' && c <= 'z';
}

static inline bool is_letter(int c)
{
	return is_upper(c) || is_lower(c);
}

static inline bool is_alnum(int c)
{
	return is_letter(c) || is_digit(c);
}

static inline bool is_one_of(int c, const char *set)
{
	for (; *set; set++)
		if (c == *set)
			return true;
	return false;
}

static inline int to_lower(int c)
{
	return is_upper(c) ? c - 'A' + 'a' : c;
}
