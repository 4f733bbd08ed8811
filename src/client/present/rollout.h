/* How far a rolling or paused change is. */
#pragma once

#include "client/present/sheet.h"

bool rollout_is_paused(const json_t *progress);
/* A sentence. With a key, the progress is that field of the object, which may lack it. */
formatter format_rollout;
