/* What each kind of credential needs, and whether a secret is of that kind. */
#pragma once

#include "base/json.h"
#include "core/config/config.h"
#include "core/policy/keyring.h"

/* Fills the kind of entry and what goes with it, which the caller clears. */
bool credential_draft_read(struct keyring_entry *entry, const struct config *config,
                           const json_t *params, struct error *err);
/* Drops the white space around secret first. */
bool credential_draft_check_secret(const struct keyring_entry *entry, struct buf *secret,
                                   struct error *err);
