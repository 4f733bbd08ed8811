/* The one place where the bytes of a file that a person saved become text. */
#pragma once

#include "base/buf.h"

/*
 * Rewrites UTF-8, UTF-16 or Windows-1252 as UTF-8 without a byte order mark. Fails, changing
 * nothing, if the bytes are none of those.
 */
bool text_decode(struct buf *text);
/* For input whose other bytes must stay as they are, such as a password. */
void text_drop_mark(struct buf *text);
