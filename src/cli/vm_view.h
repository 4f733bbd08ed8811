#pragma once

#include "cli/view.h"

extern const struct field vm_columns[];

void vm_view_details(const json_t *vm);
/* What a test learned. */
void vm_view_facts(const json_t *vm);
