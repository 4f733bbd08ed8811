/* The terminal that a job writes to. */
#pragma once

#include <stdbool.h>

/* The output of a job that has one is recorded as a screen, with timing. */
struct terminal_terms {
	bool on;
	int rows, columns; /* at the start */
};
