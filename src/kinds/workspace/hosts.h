/* The hosts that a workspace reaches besides those that its group allows. */
#pragma once

#include "kinds/box/sandboxes.h"

/* Works them out again from the forges, its account's credentials, and what was approved for it. */
void hosts_refresh(struct sandboxes *sandboxes, struct box *box);
/* Also reads the credentials again, so it must follow each change to them. */
void hosts_refresh_all(struct sandboxes *sandboxes);
/* The same when the service starts, since the forges may have changed. */
void hosts_load(struct sandboxes *sandboxes);
/* Lets the workspace reach host for as long as it exists. */
bool hosts_approve(struct sandboxes *sandboxes, struct box *box, const char *host,
                   struct error *err);
