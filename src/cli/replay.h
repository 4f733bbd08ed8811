/* `runs replay`: a shell's recording on this terminal, as text, or as a file for other players. */
#pragma once

#include "cli/cli.h"

extern const struct argument replay_options[];

bool replay_run(struct cli *cli);
/* For `runs follow`: shows an open shell on this terminal, and is then done. */
bool replay_follow_shell(struct cli *cli, bool *is_done);
