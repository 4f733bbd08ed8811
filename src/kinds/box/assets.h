/* A group's images, snapshots and volumes. Each operation answers with the asset. */
#pragma once

#include "kinds/box/task.h"

sandbox_operation image_pull, image_adopt, image_login, image_logout, image_delete;
sandbox_operation snapshot_delete, volume_add, volume_delete;

/*
 * An import of params' name into their group, ready but for its input: a root file system, or an
 * OCI or Docker archive, of exactly size bytes. Give it that, and call task_start. After a refusal
 * the asker has been answered, and the result is NULL.
 */
struct task *image_import_task(struct sandboxes *sandboxes, const struct asker *asker,
                               const json_t *params, const char *source, int64_t size);

/* For an admitted task. */
struct box_asset *asset_draft(const struct task *task, enum asset_kind kind, const char *name,
                              const char *source);
/* Takes over asset, and checks and records it. If it fails, the task is over. */
bool asset_intend(struct task *task, struct box_asset *asset);
void asset_settle(struct task *task, const struct error *failed);
