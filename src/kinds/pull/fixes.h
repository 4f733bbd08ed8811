/* What a pull request says that it fixes: run:41, report:42, or a ticket's name or URL. */
#pragma once

#include "core/store/store.h"
#include "core/store/visibility.h"

/* 41, run 41 and run:41 all give run:41. The caller frees it. NULL if text names nothing. */
char *fix_parse(const char *text, struct error *err);
/* Adds those of params' fixes that it lacks. A run must be one that visibility has. */
bool fixes_read(struct strlist *fixes, const json_t *params, struct store *store,
                const struct visibility *visibility, struct error *err);
/* Ends description with a line for each fix, unless it has that line. */
void fixes_mention(struct buf *description, const struct strlist *fixes);
