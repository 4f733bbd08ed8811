/* Turns sudo's complaints, which speak of terminals and helpers, into a next step. */
#pragma once

#include "base/buf.h"
#include "protocol/vm.h"

/* output is the end of what a failed command printed. Leaves hint alone if sudo isn't in it. */
void sudo_hint(char *hint, size_t size, const struct buf *output, const struct vm *vm,
               bool had_password);
