#pragma once

#include "cli/cli.h"

/* For `box shell`, which needs a terminal and has no JSON form. */
bool shell_run_in_box(struct cli *cli);
