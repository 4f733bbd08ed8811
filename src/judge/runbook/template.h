/* A runbook's command, with the places of its parameters. */
#pragma once

#include "protocol/runbook.h"

/*
 * Checks the command and its patterns, and writes the line for the values. Without values, the line
 * is a sample to classify. The caller clears out, also after a failure.
 */
bool template_fill(const struct runbook_form *form, struct runbook_line *out, struct error *err);
