/* The records of approvals that outlast their runs. */
#pragma once

#include "core/store/store.h"

/* Hands over those for which approval_is_kept, oldest first, unless they were tampered with. */
bool store_standing_load(struct store *store,
                         void (*take)(void *context, struct approval *approval), void *context,
                         struct error *err);
/* Audits the standing that it now has. user is NULL for the service. */
bool store_standing_audit(struct store *store, const struct approval *approval, const char *user,
                          struct error *err);
/* Marks it as ended, and then saves and audits that. */
bool store_standing_end(struct store *store, struct approval *approval, enum standing end,
                        const char *user, const char *message, struct error *err);
