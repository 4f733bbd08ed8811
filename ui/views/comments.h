/* Questions and answers on a request. */
#pragma once

#include "ui/app.h"

void comment_write(struct view *view);
void comment_write_on(struct console *console, json_t *request);
bool comment_is_possible(struct view *view);
/* The user's own request on which someone else has the last word; the latest such, or NULL. */
json_t *comment_find_unanswered(const struct console *console);
/* Tells of a comment that request has and before lacks, if it concerns the user. */
void comment_announce(struct console *console, const json_t *before, const json_t *request);
