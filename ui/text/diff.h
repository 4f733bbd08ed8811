#pragma once

#include "ui/text/rich.h"

/*
 * Appends the lines that differ, after "-" and "+", with a few around them. Returns how many
 * differ. Past several hundred changes the result is still right, but no longer the shortest.
 */
size_t render_diff(struct rich *out, const struct buf *before, const struct buf *after);
