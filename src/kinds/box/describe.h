/* Groups and sandboxes as their engine sees them. A description borrows from its record. */
#pragma once

#include "core/store/sandboxes.h"
#include "engines/engine.h"

/* NULL only for a group that sandboxes_load refuses. */
const struct engine *group_engine(const struct box_group *group);
/* As its last probe found. */
bool group_can(const struct box_group *group, enum ability ability);
struct engine_group group_for_engine(const struct box_group *group);
struct engine_box box_for_engine(const struct box *box);

/* Each adds the engine's attach or start to script. */
void box_script_attach(struct buf *script, const struct box *box);
void box_script_start(struct buf *script, const struct box *box);
