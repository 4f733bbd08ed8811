/* Questions and answers on a request. */
#pragma once

#include "ui/app.h"

void comment_write(struct view *view);
bool comment_is_possible(struct view *view);
/* Tells of a comment that request has and before lacks, if it concerns the user. */
void comment_announce(struct console *console, const json_t *before, const json_t *request);
