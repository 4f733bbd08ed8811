#pragma once

#include "base/buf.h"

/* Appends word so that a POSIX shell reads it back as one word, quoted only if it needs to be. */
void shell_quote(struct buf *out, const char *word);
