#include "protocol/permission.h"

const char *const permission_names[5] = {"sandbox.exec", "sandbox.register", "sandbox.approve",
                                         "sandbox.audit", "sandbox.admin"};
