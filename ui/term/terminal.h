/* The process's one terminal. Only this module knows curses, which it uses for output alone. */
#pragma once

#include "ui/term/theme.h"
#include "ui/text/rich.h"

struct rect {
	int y, x, height, width;
};

/* On failure the terminal's modes are untouched. */
bool terminal_open(struct error *err);
void terminal_close(void);
/* Hands the terminal back, stops the process group, and takes it again when continued. */
void terminal_suspend(void);
/*
 * Hands the terminal to this same program with other arguments, until that ends. Its last words
 * stay on the screen until Enter if it failed, or if linger is set.
 */
bool terminal_lend(const char *const *words, bool linger, struct error *err);
/* Hands the terminal to whatever use starts, and gives its result. */
bool terminal_lend_to(bool (*use)(void *context, struct error *err), void *context,
                      struct error *err);
/* Takes note of the terminal's size, sets its modes again and has the next frame sent whole. */
void terminal_reset(void);

bool terminal_has_colour(void);
void terminal_set_theme(const struct theme *theme);
void terminal_set_mouse(bool on);
/* What terminfo says that Backspace sends, or NULL. */
const char *terminal_backspace(void);
void terminal_bell(void);
/* Asks the terminal to set the clipboard (OSC 52); there is no telling whether it did. */
void terminal_copy(const char *text, size_t len);

struct rect terminal_area(void);
/* A frame is drawn whole, from blank, and only its differences are sent. */
struct rect terminal_begin_frame(void);
void terminal_put(int y, int x, const struct glyph *glyph);
/* The cursor is hidden unless the frame places it. */
void terminal_place_cursor(int y, int x);
void terminal_end_frame(void);
