#pragma once

#include "base/error.h"

/* Masks secret in a message that quotes the forge or git. */
void error_conceal(struct error *err, const char *secret);
