/* What the commands for a VM's files have in common. */
#pragma once

#include "cli/cli.h"

/* Fails unless the operand VM names one VM or sandbox. */
bool files_check_one_target(struct cli *cli);
/* Sends the file with the command's put. flags and answer are as for watch_local_stream. */
bool files_send(struct cli *cli, const char *path, unsigned flags, json_t **answer);

bool edit_run(struct cli *cli);
