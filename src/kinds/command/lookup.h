/*
 * What a prompt asks of a target before it sends a line: where a directory is, or whether a program
 * exists. The service writes the script, so a list of runs may leave these out and hide no command.
 */
#pragma once

#include "core/policy/run_kind.h"

extern const struct run_kind lookup_kind;
