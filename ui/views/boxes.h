/* The views of sandboxes, and their actions. */
#pragma once

#include "ui/app.h"

/* boxes.c */
void boxes_open(struct view *view);

void box_use(struct view *view);
void box_show(struct view *view);
void box_show_runs(struct view *view);
void box_suspend_on_disk(struct view *view);
void box_suspend_in_memory(struct view *view);
void box_wake(struct view *view);
void box_remove(struct view *view);
bool box_is_running(struct view *view);
bool box_is_suspended(struct view *view);
bool box_can_be_entered(struct view *view);
/* For the prompt's view: they keep the console's list of sandboxes to complete. */
void boxes_list_targets(struct view *view);
void boxes_follow_targets(struct console *console, const json_t *event);

/* box_form.c */
void box_add(struct view *view);
void box_take_snapshot(struct view *view);

/* box_visit.c */
void box_open_shell(struct view *view);
void box_copy_file(struct view *view);
void box_expose_port(struct view *view);
bool box_can_copy(struct view *view);

/* box_egress.c */
void box_show_egress(struct view *view);

/* exports.c */
void exports_open(struct view *view);
void export_save(struct view *view);
bool export_can_be_saved(struct view *view);
