/* The requests about egress. Each change answers with the policy, once it is in force. */
#pragma once

#include "kinds/box/task.h"

sandbox_operation egress_get, egress_set, egress_allow, egress_block, egress_forget;
sandbox_operation egress_inject, egress_revoke;
/* Answers with an array, which is sent as items. */
sandbox_operation egress_denials;
