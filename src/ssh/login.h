/* Authentication, for a link whose host key has been checked. */
#pragma once

#include "policy/credential.h"
#include "policy/vm.h"
#include "ssh/link.h"

bool login_run(struct link *link, const struct vm *vm, const struct credential *credential,
               struct error *err);
