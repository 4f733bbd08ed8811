#pragma once

#include "cli/cli.h"

/* Fills cli from the words after the program's name. json is set even if they are wrong. */
bool parse_arguments(struct cli *cli, char *const *words, size_t count);
/* Fills err for words that name no command, with the nearest that do. second may be NULL. */
bool parse_reject_command(const char *first, const char *second, struct error *err);
/* "-", and a negative number, are operands. */
bool parse_is_option(const char *word);
