/* The one place where the bytes of a file that a person saved become text. */
#pragma once

#include "base/buf.h"

/*
 * Rewrites UTF-8, UTF-16 or Windows-1252 as UTF-8 without a byte order mark. What is none of those
 * becomes U+FFFD. Fails, changing nothing, only if the C library lacks the converter.
 */
bool text_decode(struct buf *text);
/* For input whose other bytes must stay as they are, such as a password. */
void text_drop_mark(struct buf *text);
