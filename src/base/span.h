#pragma once

#include <stddef.h>

/* Bytes start..end-1 of a line. */
struct span {
	size_t start, end;
};
