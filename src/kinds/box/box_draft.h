/* A new sandbox from the parameters of a request, checked against its group. */
#pragma once

#include "kinds/box/sandboxes.h"

/* Not saved yet. origin is its image or snapshot. */
struct box *box_draft(const struct sandboxes *sandboxes, const struct rights *rights,
                      struct box_group *group, const json_t *params,
                      const struct box_asset **origin, struct error *err);

/* A number from 0 to max. *value is left alone if the field is absent. */
bool draft_number(const json_t *params, const char *key, int64_t max, int64_t *value,
                  struct error *err);
/* Absolute and plain, and free of what an engine's options can't carry. what is for the message. */
bool draft_path_check(const char *what, const char *path, struct error *err);

enum {
	MAX_TIMER_SECONDS = 10 * 366 * 24 * 3600
};
void draft_mount(struct box *box, const struct box_asset *volume, const char *path, bool read_only);
