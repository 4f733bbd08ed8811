/* What a prompt must know of a line before it sends it. */
#pragma once

#include <stdbool.h>

enum line_state {
	LINE_WHOLE,
	LINE_UNFINISHED, /* it goes on after a newline */
	LINE_WRONG,
};

/* For LINE_WRONG, *problem gets words that quote the place, if problem is given. Free them. */
enum line_state line_check(const char *line, char **problem);
