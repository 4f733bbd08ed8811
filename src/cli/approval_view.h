#pragma once

#include "cli/view.h"

extern const struct field approval_columns[];

/* The whole request. The command comes last, so that nothing scrolls it out of sight. */
void approval_view(enum stream stream, const json_t *approval);
