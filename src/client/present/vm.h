/* A VM. */
#pragma once

#include "client/present/sheet.h"

/* All but its public key, which needs a line of its own to be copied. */
extern const struct field vm_fields[];
/* What a test found: the fields of its facts. */
extern const struct field vm_fact_fields[];
