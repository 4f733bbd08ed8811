/* What the commands about groups, sandboxes and their assets share. */
#pragma once

#include "cli/cli.h"
#include "cli/view.h"

formatter format_box_state;
formatter format_enforced, format_unenforced; /* the limits of an enforces object */
formatter format_timer;                       /* seconds, where 0 is never */

/* --idle and --delete-after, which timers_read turns into parameters. */
extern const struct argument timer_options[];
bool timers_read(struct cli *cli);
/* --group, to narrow a list. */
extern const struct argument group_filter_options[];

/* The command's request, with its progress on standard error and the reply presented. */
bool request_with_progress(struct cli *cli, void (*show)(const json_t *reply));
void show_image_added(const json_t *image);
