/*
 * The terminal that a shell writes to. Only this module knows libvterm, and all that comes out of
 * it is cells, so nothing that a VM prints can drive the real terminal.
 */
#pragma once

#include "ui/term/keys.h"
#include "ui/term/terminal.h"

/* What programs are told that they run on. */
#define EMULATOR_TERM "xterm-256color"

struct emulator;

/* Sizes are kept within bounds, which emulator_size shows. */
struct emulator *emulator_new(int rows, int columns);
void emulator_free(struct emulator *emulator);
struct rect emulator_size(const struct emulator *emulator);
/* Returns whether the size has changed. */
bool emulator_resize(struct emulator *emulator, int rows, int columns);

void emulator_write(struct emulator *emulator, const char *data, size_t len);
void emulator_press(struct emulator *emulator, const struct key *key);
/* The bytes of keys, and answers to the program's questions. The caller empties it. */
struct buf *emulator_input(struct emulator *emulator);

/* Moves through the lines that have left the screen; negative is up. */
void emulator_scroll(struct emulator *emulator, int rows);
/* How many rows above the live screen it is. */
int emulator_scrolled(const struct emulator *emulator);
/* The cell on view there. Its width is 0 if it is the second half of the one before. */
struct glyph emulator_glyph(const struct emulator *emulator, int row, int column);
/* Returns to the normal screen, and appends its last lines, with those that have left it. */
void emulator_take_last_lines(struct emulator *emulator, int most, struct rich *out);
/* An area that is too small shows the part with the cursor. */
void emulator_draw(const struct emulator *emulator, struct rect area, bool with_cursor);
