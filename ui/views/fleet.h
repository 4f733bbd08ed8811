/* A command on several VMs: its one row in History, and the list of its runs. */
#pragma once

#include "ui/app.h"

/* Whether the row stands for several runs. */
bool row_is_fleet(const json_t *run);
/* Such as "11 succeeded, 1 failed". */
void render_fleet_outcomes(struct rich *out, const json_t *run);
/* The same after "12 VMs, ". */
void render_fleet_summary(struct rich *out, const json_t *run);

/* Cells that suit both kinds of row. A fleet's status is the one that most needs attention. */
void render_run_vms(struct rich *out, const json_t *run, const char *field);
void render_run_status(struct rich *out, const json_t *run, const char *field);
/* For before the command, if the status hides that the fleet was left half done. */
void render_fleet_unstarted(struct rich *out, const json_t *run);
bool fleet_is_mixed(const json_t *run);

void fleet_open(struct console *console, const json_t *run);
bool fleet_is_unfinished(struct view *view);
void fleet_cancel(struct view *view);
