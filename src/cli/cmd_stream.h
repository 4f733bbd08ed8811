/* Saving what the run of a command's request prints. */
#pragma once

#include "cli/cli.h"
#include "cli/conduit.h"

bool download_to_output(struct cli *cli);
/* conduit is an open sink, which gets its place only if all has arrived. */
bool download_to_file(struct cli *cli, struct conduit *conduit);
