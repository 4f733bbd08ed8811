/* The durable state, used from the service's main thread. Failures are store_failed. */
#pragma once

#include "core/policy/roles.h"
#include "core/store/approval.h"
#include "core/store/run.h"
#include "protocol/credential.h"

struct kinds;
struct store;

/* Opens or creates sandboxvm.db and master.key in dir, and marks unfinished runs interrupted. */
struct store *store_open(const char *dir, const struct kinds *kinds, struct error *err);
void store_close(struct store *store);

/*
 * Every write is durable when it returns, unless it is between store_begin and store_end. Those
 * nest. Make each write only while ok is true, and then pass ok to store_end.
 * Each store_begin, even a failed one, gets its store_end. The outermost one commits if ok was
 * true throughout, and otherwise rolls back and leaves err as it is.
 */
bool store_begin(struct store *store, struct error *err);
bool store_end(struct store *store, bool ok, struct error *err);

/* Called after the commit for each new audit entry, which it borrows. */
void store_watch_audit(struct store *store, void (*added)(void *context, json_t *entry),
                       void *context);
/* Takes over old and new, either of which may be NULL. They never hold a secret. */
bool store_audit_add(struct store *store, const char *user, const char *action, const char *target,
                     json_t *old, json_t *new, struct error *err);

/* Hands each VM over to take. */
bool store_vms_load(struct store *store, void (*take)(void *context, struct vm *vm), void *context,
                    struct error *err);
/* Inserts, and sets the id, if that is 0. */
bool store_vm_save(struct store *store, struct vm *vm, struct error *err);
/* Its secrets go with it; its history stays. */
bool store_vm_delete(struct store *store, int64_t vm_id, struct error *err);
/* Replaces all of a VM's secrets. */
bool store_credential_save(struct store *store, int64_t vm_id, const struct credential *credential,
                           struct error *err);
/* Into a credential that was initialised. */
bool store_credential_load(struct store *store, int64_t vm_id, struct credential *credential,
                           struct error *err);

bool store_scopes_load(struct store *store, struct scopes *scopes, struct error *err);
/* Inserts, and sets the id, if that is 0. A NULL secret keeps the stored one. */
bool store_scope_save(struct store *store, struct scope *scope, const struct buf *secret,
                      struct error *err);
bool store_scope_delete(struct store *store, int64_t scope_id, struct error *err);
/* Leaves secret empty if the scope has none. */
bool store_scope_secret_load(struct store *store, int64_t scope_id, struct buf *secret,
                             struct error *err);

/* Inserts, and sets the id, if that is 0. Each version is sealed in the chain. */
bool store_run_save(struct store *store, struct run *run, struct error *err);
/* With its output. Fails with not_found if there is none. */
struct run *store_run_load(struct store *store, int64_t id, struct error *err);

/* Inserts, and draws an unused id, if that is NULL. Each version is sealed in the chain. */
bool store_approval_save(struct store *store, struct approval *approval, struct error *err);
/* Fails with not_found if there is none. */
struct approval *store_approval_load(struct store *store, const char *id, struct error *err);
/* Hands over those that are pending or need review, oldest first. */
bool store_approvals_load_open(struct store *store,
                               void (*take)(void *context, struct approval *approval),
                               void *context, struct error *err);

bool store_grants_load(struct store *store, struct grants *grants, struct error *err);
bool store_grant_save(struct store *store, const struct grant *grant, struct error *err);
bool store_grant_delete(struct store *store, const struct grant *grant, struct error *err);

/* An object of names and text values. */
json_t *store_settings_load(struct store *store, struct error *err);
/* A NULL value removes the setting. */
bool store_setting_save(struct store *store, const char *name, const char *value,
                        struct error *err);

/* An array of {chat, user}; a null user stands for every account. */
json_t *store_stopped_chats_load(struct store *store, struct error *err);
bool store_chat_set_stopped(struct store *store, const char *chat, const char *user, bool stopped,
                            struct error *err);

/* The hash of the chain's last link, as 64 hex digits. The caller frees it. NULL on failure. */
char *store_head(struct store *store, struct error *err);

/* Calls due, from within a write, when enough has been written for store/tidy.h to be needed. */
void store_watch_growth(struct store *store, void (*due)(void *context), void *context);

/*
 * Replaces the master key, outside any transaction. The result has resealed, key_file, and
 * retired_key_file, which older backups need.
 */
json_t *store_rotate_key(struct store *store, const char *user, struct error *err);
