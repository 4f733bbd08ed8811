#pragma once

#include "cli/cli.h"

extern const struct argument import_options[];

bool import_run(struct cli *cli);
