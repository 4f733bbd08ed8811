/* Paces core/store/shrink.h, so that commands run in between. */
#pragma once

#include "service/service.h"

/* changed is called when the store's log has become worth emptying, or a copy is gone. */
struct shrinker *shrinker_new(struct service *service, void (*changed)(void *context),
                              void *context);
/* Begins, if the store has enough free space. */
void shrinker_wake(struct shrinker *shrinker);
/* Whether a second copy of the store exists, which may hold what was erased since. */
bool shrinker_has_copy(const struct shrinker *shrinker);
/* Called before work_free. */
void shrinker_stop(struct shrinker *shrinker);
