/* A run, and how it ended. */
#pragma once

#include "client/present/sheet.h"

/* Its record, without its command and output. */
extern const struct field run_fields[];

/* These ignore key. */

/* "succeeded", "failed (exit 3)", "blocked (held: a-7k2q)", "blocked (read_only)" */
formatter format_outcome;
/* For a narrow column: "succeeded", "failed 3", "held", "never started" */
formatter format_brief_outcome;
/* A sentence on why it ended as it did, if the service or a signal gave a reason. */
formatter format_explanation;
