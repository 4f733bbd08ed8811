/* Prints the lines of several runs as they come, each with its VM's name. */
#pragma once

#include "client/line_splitter.h"

/* With as_json, each line is an object on standard output. */
void live_lines_begin(struct line_splitter *splitter, bool as_json);
