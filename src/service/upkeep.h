/* The store's background work: the search index and retention. */
#pragma once

#include "service/service.h"

struct upkeep *upkeep_start(struct service *service);
/* retention_days may have changed. */
void upkeep_settings_changed(struct upkeep *upkeep);
/* Something was erased, and nobody waits for its last traces to go. */
void upkeep_note_erasure(struct upkeep *upkeep);
/* Takes over result, and replies with it once the store's files hold no trace of what was erased.
 */
void upkeep_reply_when_erased(struct upkeep *upkeep, struct call *call, json_t *result);
/* Called before work_free. */
void upkeep_stop(struct upkeep *upkeep);
