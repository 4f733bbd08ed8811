/* Requests about groups, images, snapshots, volumes and sandboxes. */
#pragma once

#include "kinds/box/task.h"
#include "service/service.h"

void handle_group_list(struct call *call);
void handle_group_get(struct call *call);
void handle_image_list(struct call *call);
void handle_snapshot_list(struct call *call);
void handle_volume_list(struct call *call);
void handle_box_list(struct call *call);
void handle_box_get(struct call *call);

/* Ends the call when its operation does. Progress is output, and an interrupt stops the run. */
struct asker call_asker(struct call *call);
/* Carries out the operation with that asker and the call's params. */
void call_operate(struct call *call, sandbox_operation *operate);
