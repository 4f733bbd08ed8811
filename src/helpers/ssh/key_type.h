/* Reads the type and fingerprint of a public key. */
#pragma once

#include "protocol/host_key.h"
#include "protocol/wire.h"

/* NULL for a type that is not in the table. */
const struct key_type *key_type_of(struct wire blob);
bool key_summarize(struct wire blob, struct key_summary *summary);
