/* The commands that describe a VM to the service. */
#pragma once

#include "cli/cli.h"

extern const struct argument vm_change_options[], vm_edit_options[];

bool vm_change_add(struct cli *cli);
bool vm_change_edit(struct cli *cli);
