/* What the commands about groups, sandboxes and their assets share. */
#pragma once

#include "cli/cli.h"
#include "cli/view.h"
#include "client/present/box.h"

/* --idle and --delete-after, which timers_read turns into parameters. */
extern const struct argument timer_options[];
bool timers_read(struct cli *cli);
/* --group, to narrow a list. */
extern const struct argument group_filter_options[];
