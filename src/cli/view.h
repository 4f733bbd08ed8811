/* Prints what a presenter tells, as labelled lines. */
#pragma once

#include "cli/output.h"

struct sheet *view_sheet(enum stream stream);
void view_details(enum stream stream, const struct field *fields, const json_t *object);
void view_detail(enum stream stream, const char *title, enum tone tone, const char *text);
/* Every byte, behind a margin, with its marked words standing out. */
void view_exact(enum stream stream, const struct exact_text *exact);
