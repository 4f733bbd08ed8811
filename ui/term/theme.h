/* Themes: libconfig files that give each face a look. Those in themes/ are compiled in. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"
#include "ui/text/style.h"

struct theme {
	struct look looks[FACE_COUNT];
};

/* Roles that the text leaves out keep the look that theme has. name is for messages. */
bool theme_parse(struct theme *theme, const char *name, const char *text, size_t len,
                 struct error *err);
/*
 * Loads NAME.conf from the user's directory, which may be NULL, or else the shipped theme. What
 * it leaves out is as in the default theme. On failure theme is unchanged.
 */
bool theme_load(struct theme *theme, const char *name, const char *directory, struct error *err);
void theme_names(const char *directory, struct strlist *names);
