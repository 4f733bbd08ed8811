/* Lists: aligned to fit a terminal, whole in a pipe, or as JSON. */
#pragma once

#include "cli/cli.h"
#include "cli/view.h"
#include "client/export.h"

void table_print(const struct field *columns, const json_t *objects);

/* Runs the command's request and prints the items. empty says what to do if there are none. */
bool table_list(struct cli *cli, const struct field *columns, const char *empty);
/* The same for history, which has a default limit. */
bool table_history(struct cli *cli, const struct field *columns, const char *empty);
bool table_export(struct cli *cli, enum export_kind kind);

extern const struct argument limit_options[], period_options[], export_options[];
