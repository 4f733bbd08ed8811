/* A sandbox's network: its group's policy, as far as the VM can enforce that. */
#pragma once

#include "engines/replies.h"
#include "kinds/box/task.h"

/* The caller frees these. */
struct egress_policy network_group_policy(const struct box_group *group);
struct egress_policy network_box_policy(const struct box *box);
/* Records a policy in memory, as a change that every sandbox has to take. */
void network_set_policy(const struct sandboxes *sandboxes, struct box_group *group,
                        const struct egress_policy *policy);
/* The rules that a workspace has besides its group's: an array, or NULL if they were never set. */
json_t *network_hosts(const struct box *box);
/* Saves them if they differ. Returns whether it lost one that it could reach. */
bool network_set_hosts(struct sandboxes *sandboxes, struct box *box, const struct strlist *hosts);
/* Rises with each change to what the sandbox may reach. */
int64_t network_stamp(const struct box *box);
bool network_may_be_connected(const struct box *box);
/* The name that a secret of the policy is sealed under. The caller frees it. */
char *network_secret_field(const char *name);
/* Reads the group's secrets into memory. If one doesn't open, its sandboxes get no network. */
void network_load_secrets(struct sandboxes *sandboxes, struct box_group *group);

/* As for box_exposure. */
const char *network_exposure(const struct box *box);
/* Why its sandboxes or workspaces get no network although the policy gives one, or NULL to free. */
char *network_obstacle(const struct box_group *group, bool workspace);

/* The caller frees it. */
struct engine_network network_for_engine(const struct box *box);
/* Brings all that hold a network up to date, and wakes none. Returns whether there are any. */
bool network_renew(struct buf *script, const struct sandboxes *sandboxes,
                   const struct box_group *group);

void network_take_probe(struct box_group *group, const struct probe_reply *probe);
