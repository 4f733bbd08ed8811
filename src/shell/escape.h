#pragma once

#include "base/buf.h"

/* Appends text with the escapes of $'...' decoded, which may give NUL bytes. */
void shell_unescape(struct buf *out, const char *text, size_t len);
