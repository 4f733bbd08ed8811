#pragma once

#include "cli/cli.h"

extern const struct argument vm_test_options[];

bool vm_test_run(struct cli *cli);
