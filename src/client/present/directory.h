/* A command with its directory, for lists. That comes last, where a narrow list loses least. */
#pragma once

#include "client/present/format.h"

/* Appends "  (in /etc)", or nothing for a run or a request without a directory. */
void directory_add_label(struct buf *out, const json_t *record);
enum tone format_command(struct buf *out, const json_t *record, const char *key);
