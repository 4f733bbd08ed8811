/* Saving what the run of a command's request prints. */
#pragma once

#include "cli/cli.h"
#include "cli/local_stream.h"

bool download_to_output(struct cli *cli);
/* local is an open sink, which gets its place only if all has arrived. */
bool download_to_file(struct cli *cli, struct local_stream *local);
