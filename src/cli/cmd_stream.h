/* Saving what the run of a command's request prints. */
#pragma once

#include "cli/cli.h"
#include "cli/local_stream.h"

bool download_to_output(struct cli *cli);
/* local is an open sink, which gets its place only if all has arrived. */
bool download_to_file(struct cli *cli, struct local_stream *local);
/* The same, but it waits for an approval only if the parameters say so. */
bool download_unless_held(struct cli *cli, struct local_stream *local);
/* Once run has succeeded: puts what local received in its place, if all of it is there. */
bool download_keep(struct cli *cli, struct local_stream *local, const json_t *run);
