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
/* Whether its secret is a key file, which must also pass the next. */
bool credential_draft_is_key(const struct keyring_entry *entry);
/* For a worker, since a helper parses the key. */
bool credential_draft_check_key(enum keyring_kind kind, const struct buf *secret,
                                struct error *err);
