/* The form in which a search compares text. */
#pragma once

#include "base/buf.h"

/* Appends text in lower case, as valid UTF-8 without NUL. */
void fold_text(struct buf *out, const char *text, size_t len);
