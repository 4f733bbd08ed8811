/* What the store's own files share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "core/store/chain.h"
#include "core/store/store.h"

struct audit_entry {
	int64_t id, created_at;
	char *action, *user, *target;
	json_t *old, *new;
};

struct store {
	char *dir;
	struct db db;
	struct key master;
	pthread_mutex_t master_lock; /* held to change it, or to read it off the main thread */
	struct chain *chain;
	bool is_current; /* not a backup, which knows nothing of what happened after it */

	/*
	 * Held for each transaction and each checkpoint. SQLite before 3.51.3 loses commits if a
	 * write starts the log over just as another connection begins a checkpoint.
	 */
	pthread_mutex_t log_lock;
	struct db checkpointer; /* under that lock; opened when first needed */
	int depth;              /* of store_begin */
	json_t *new_entries;    /* of the open transaction */
	void (*audit_added)(void *context, json_t *entry);
	void *audit_context;

	void (*upkeep_due)(void *context);
	void *upkeep_context;
	int log_pages; /* in the write-ahead log when upkeep was last due */

	pthread_mutex_t readers_lock;
	struct reader *idle_readers;
	int readers_out;           /* taken, and not yet returned */
	atomic_uint index_edition; /* of the file that readers may trust; 0 for none */
	atomic_bool index_damaged;
};

/* Starts a store on a file; store_unlock then needs its key. Failures stay in store->db. */
struct store *store_attach(const char *dir, const char *path);
/* Sets up the store's connection for durable writes. */
void store_prepare_to_write(struct store *store);
/* Brings the format up to date, loads the chain and ends runs that were left unfinished. */
bool store_unlock(struct store *store, const struct kinds *kinds, struct error *err);
/* Finds the master key in the store's directory, and completes or undoes a rotation. */
bool store_find_key(struct store *store, struct error *err);
/* Within a transaction: reseals everything under new, and gives the chain a fresh key. */
struct chain *store_reseal(struct store *store, const struct key *new, int64_t *resealed);

/* A write is `store_enter`, any statements, `return store_leave`. */
struct db *store_enter(struct store *store);
bool store_leave(struct store *store, struct error *err);
/* Leaves after a write that gave a record its number, which *id takes only if all went well. */
bool store_leave_with_id(struct store *store, int64_t *id, int64_t number, struct error *err);
/* Reports the outcome of reads, which spoil a transaction if they failed within one. */
bool store_check_reads(struct store *store, struct error *err);

/* Within a transaction. */
void store_interrupt_runs(struct store *store, const struct kinds *kinds);
/* The owner of a request's secrets in the vault. The caller frees it. */
char *approval_owner(const char *id);
