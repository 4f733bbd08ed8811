/*
 * The keyed hash chain. Each version of a run, approval or audit entry adds a link with that
 * version's digest, and the row names its latest link. doc/dev/store.md has the format.
 */
#pragma once

#include "core/store/record.h"
#include "core/store/vault.h"

enum {
	DIGEST_BYTES = 16,
	HASH_BYTES = 32,
};

/* The link that says: records whose latest link is at most this number have been removed. */
#define RETENTION_KIND "retention"

struct link {
	int64_t id, time_ms;
	int64_t replaces; /* the same record's link before this one, or 0 */
	char kind[16], record[32];
	unsigned char digest[DIGEST_BYTES], hash[HASH_BYTES];
};

struct head {
	char text[2 * HASH_BYTES + 1];
};

/* The chain's keys, one for each master key that the store has had. For one thread at a time. */
struct chain;

/* Whether this is the store's master key. */
bool chain_opens(struct db *db, const struct key *master);
/* NULL after a failure of db. */
struct chain *chain_load(struct db *db, const struct key *master);
/* Stores a fresh key for the links to come; load the chain again to use it. */
void chain_add_key(struct db *db, const struct key *master);
void chain_free(struct chain *chain);
/* The first link that the latest key signs. */
int64_t chain_latest_key_start(const struct chain *chain);

/* Writes a record and links this version of it. Returns its row's number. */
int64_t chain_save(struct chain *chain, struct db *db, const struct table *table,
                   const void *record, bool insert);
/* The number that the latest retention link gives, or 0. */
int64_t chain_retained_through(struct db *db);
void chain_add_retention(struct chain *chain, struct db *db, int64_t through);

#define LINK_SELECT "SELECT id, time_ms, replaces, kind, record, digest, hash FROM chain "
void link_read(struct link *link, sqlite3_stmt *query);
bool link_load(struct db *db, int64_t id, struct link *link);
/* All zeroes if the chain is empty. */
void link_load_last(struct db *db, struct link *link);
struct head link_head(const struct link *link);
/* The table that a link's record is in, or NULL. */
const struct table *link_table(const struct link *link);

/* Whether link was made with the key, straight after previous. */
bool chain_link_follows(struct chain *chain, const struct link *previous, const struct link *link);
/* Whether the row that link names is there, and is the version that link covers. */
bool chain_link_covers(struct chain *chain, struct db *db, const struct link *link);
/* The link that a row names; 0 if it names none, and -1 if there is no such row. */
int64_t chain_link_of(struct db *db, const struct table *table, struct db_value id);
/* Ask this before saving a record that was read back, so as not to vouch for a forgery. */
bool chain_is_intact(struct chain *chain, struct db *db, const struct table *table,
                     struct db_value id);
