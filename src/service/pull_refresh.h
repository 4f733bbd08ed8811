/* Asks the forges what has become of some pull requests, before a call shows them. */
#pragma once

#include "core/store/pulls.h"
#include "service/service.h"

/* Ends the call. Each of pulls has stale, and stale_why if that is true. Both are borrowed. */
typedef void pulls_answer(struct call *call, json_t *pulls, json_t *context);

/* Takes over list and context, which may be NULL. If the call is aborted, answer is not called. */
void pulls_refresh(struct call *call, struct pull_list list, json_t *context, pulls_answer *answer);
