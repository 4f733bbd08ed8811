/* The records of credentials for forges and clouds, and their sealed secrets. */
#pragma once

#include "core/policy/keyring.h"
#include "core/store/store.h"

/* The caller frees keyring, also after a failure. */
bool store_keyring_load(struct store *store, struct keyring *keyring, struct error *err);
/* Inserts, and sets the id, if that is 0. A NULL secret keeps the stored one. */
bool store_keyring_save(struct store *store, struct keyring_entry *entry, const struct buf *secret,
                        struct error *err);
bool store_keyring_delete(struct store *store, const struct keyring_entry *entry,
                          struct error *err);
/* Appends to secret, which should be a SECRET_BUF. */
bool store_keyring_unseal(struct store *store, const struct keyring_entry *entry,
                          struct buf *secret, struct error *err);

json_t *keyring_entry_to_json(const struct keyring_entry *entry);
void keyring_entry_clear(struct keyring_entry *entry);
void keyring_free(struct keyring *keyring);
