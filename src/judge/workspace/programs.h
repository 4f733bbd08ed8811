/* Which programs a line may name in a workspace. This is a filter: the sandbox is the boundary. */
#pragma once

#include "protocol/workspace_line.h"

/*
 * Whether every program that bash would run for line is in the set. Fails with REASON_FORBIDDEN,
 * or with REASON_INVALID if the line doesn't parse.
 */
bool programs_admit(const char *line, struct program_settings settings, struct error *err);

/* The effective set, sorted; a name may hold * or ?. The caller frees it. */
struct strlist programs_list(struct program_settings settings);
