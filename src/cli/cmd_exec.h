/* The parts of exec that other commands share. */
#pragma once

#include "cli/cli.h"

extern const struct argument exec_line_options[], exec_input_options[], exec_gate_options[];

/* Runs COMMAND on the targets in the parameters. */
bool exec_run(struct cli *cli);
/* WATCH_FLEET or 0, by how they are written, so that output doesn't change with a tag's size. */
unsigned fleet_flag(const struct cli *cli);
