#pragma once

#include "cli/cli.h"

/* Help for cli's command, or else its group, or else the whole program. */
void help_show(const struct cli *cli);
void help_version(const struct cli *cli);
