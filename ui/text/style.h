/* How text looks. Code names a face for what text means; the theme gives each face its look. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The names are the roles of a theme file. */
#define FACES(X) \
	X(TEXT, "text") \
	X(MUTED, "muted") \
	X(TITLE, "title") \
	X(BORDER, "border") \
	X(FOCUS, "focus") \
	X(HEADER, "header") \
	X(KEY, "key") \
	X(SELECTED, "selected") \
	X(ACCENT, "accent") \
	X(OK, "ok") \
	X(WARNING, "warning") \
	X(ERROR, "error") \
	X(ALERT, "alert") \
	X(COMMAND, "command") \
	X(DESTRUCTIVE, "destructive") \
	X(ESCAPED, "escaped") \
	X(MATCH, "match") \
	X(STDERR, "stderr")

enum face {
#define X(id, name) FACE_##id,
	FACES(X)
#undef X
	FACE_COUNT,
};

enum attribute {
	ATTRIBUTE_BOLD = 1,
	ATTRIBUTE_DIM = 2,
	ATTRIBUTE_ITALIC = 4,
	ATTRIBUTE_UNDERLINE = 8,
	ATTRIBUTE_REVERSE = 16,
};

/* Colours count from 1, so that a zeroed look is the terminal's own: palette index + 1. */
struct look {
	unsigned attributes;
	int foreground, background;
};

/* A face, and what a VM's output asked for on top of it. */
struct style {
	enum face face;
	struct look look;
};

/* Conversions between 0xRRGGBB and the first count entries of xterm's 256-colour palette. */
int palette_rgb(int index);
int palette_nearest(int rgb, int count);
/* Applies the parameters of an SGR sequence. It ignores those that could hide text. */
void look_apply_sgr(struct look *look, const char *parameters);
/* The same look, with colours changed where they would make text unreadable. */
struct look look_made_legible(struct look look);
