/* Finds VMs, grants, settings and credentials that are not as the audit log left them. */
#pragma once

#include "core/store/store.h"

/* On any thread. Adds a name, such as "VM web1", for each. */
bool store_find_drift(struct store *store, struct strlist *names, struct error *err);

/* Within one transaction. The audit log gets the state of each row that changed in between. */
void drift_begin_restore(struct store *store);
void drift_end_restore(struct store *store, const char *user);
