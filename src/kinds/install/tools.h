/* The fixed tables of package managers and diagnostic tools. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"

/* Appends NAME:PROGRAM for each package manager, with spaces between, in the order to try. */
void tools_list_managers(struct buf *out);
/* Appends each installable program, with spaces between. */
void tools_list_programs(struct buf *out);

/* Whether program is in the fixed table of diagnostic tools. */
bool tool_is_installable(const char *program);
/* The exit code of script_install when it did nothing, so as to leave installed packages alone. */
enum {
	INSTALL_WOULD_CHANGE = 90
};
/* Appends what installs the table's package for program, and names it. It starts no service. */
bool script_install(struct buf *script, const char *program, const json_t *facts,
                    const char **package, struct error *err);
