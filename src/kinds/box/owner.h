/* Whose a workspace is. A workspace is a sandbox that belongs to one chat. */
#pragma once

#include "kinds/box/sandboxes.h"

#define WORKSPACE_ROOT "/workspace"
#define WORKSPACE_HOME "/home/agent"
#define WORKSPACE_USER "1000:1000"
/* Only root can write there, so what was handed over stays as it was. */
#define WORKSPACE_EXPORTS "/var/lib/sandboxvm-exports"

/* {user, on_behalf_of, chat}, or NULL for an ordinary sandbox. */
const json_t *box_owner(const struct box *box);
json_t *owner_new(const struct actor *actor);
/* The same account, acting for the same person. */
bool owner_is_account(const json_t *owner, const struct actor *actor);
/* That, and in the same chat. */
bool owner_is_chat(const json_t *owner, const struct actor *actor);
/* The person whom the chat works for, or whose account it runs under. */
bool owner_is_person(const json_t *owner, const struct rights *rights);

/* The target of a person's workspaces and private sandboxes. NULL: of every person's. */
struct target private_target(const struct box_group *group, const char *person);
