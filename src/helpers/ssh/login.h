/* Authentication, for a link whose host key has been checked. */
#pragma once

#include "helpers/ssh/link.h"
#include "protocol/credential.h"
#include "protocol/vm.h"

bool login_run(struct link *link, const struct vm *vm, const struct credential *credential,
               struct error *err);
