/* Who may see and use a group and its sandboxes, and how they are shown. */
#pragma once

#include "core/store/visibility.h"
#include "kinds/box/owner.h"

/* An administrator of its VM, or a member who holds sandbox.exec there. */
bool group_admits(const struct sandboxes *sandboxes, const struct rights *rights,
                  const struct box_group *group);
bool group_is_administered(const struct sandboxes *sandboxes, const struct rights *rights,
                           const struct box_group *group);
/* Those whom it admits, and auditors. */
bool group_is_visible(const struct sandboxes *sandboxes, const struct rights *rights,
                      const struct box_group *group);
/* Those whom its group admits. If it is private, only its creator among them, and admins. */
bool box_admits(const struct sandboxes *sandboxes, const struct rights *rights,
                const struct box *box);
/* Those whom it admits, and auditors. For a workspace: its chat, its person, and auditors. */
bool box_is_visible(const struct sandboxes *sandboxes, const struct rights *rights,
                    const struct box *box);
bool asset_is_visible(const struct sandboxes *sandboxes, const struct rights *rights,
                      const struct box_asset *asset);
/* Fills err with permission_denied. what is "sandbox" or a kind of asset. Returns false. */
bool refuse_as_private(const char *what, const char *name, const char *creator, struct error *err);
/* Why a command in it could harm more than itself, as in "it has ..."; NULL if it is contained. */
const char *box_exposure(const struct sandboxes *sandboxes, const struct box *box);

/* What stands for a VM's id in the runs of a group. */
struct target target_of_group(const struct box_group *group);
struct target target_of_box(const struct box *box);
/* Adds the groups and the private sandboxes whose runs rights may see. */
void sandboxes_add_visible(const struct sandboxes *sandboxes, const struct rights *rights,
                           struct visibility *visibility);

/* For a name that a caller typed. Each fails with not_found and the nearest visible name. */
struct box_group *group_find(const struct sandboxes *sandboxes, const struct rights *rights,
                             const char *name, struct error *err);
struct box *box_find(const struct sandboxes *sandboxes, const struct rights *rights,
                     const char *name, struct error *err);
/* This one also refuses what is private to someone else. */
struct box_asset *asset_find(const struct sandboxes *sandboxes, const struct rights *rights,
                             const struct box_group *group, enum asset_kind kind, const char *name,
                             struct error *err);
const char *box_nearest(const struct sandboxes *sandboxes, const struct rights *rights,
                        const char *name);

/* Whether the sandbox was made from the image or snapshot, or mounts the volume. */
bool box_uses(const struct box *box, const struct box_asset *asset);

json_t *group_to_json(const struct sandboxes *sandboxes, const struct box_group *group);
json_t *box_to_json(const struct sandboxes *sandboxes, const struct box *box);
json_t *asset_to_json(const struct sandboxes *sandboxes, const struct box_asset *asset);
