#include "core/store/chain.h"

#include <endian.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/encode.h"

#define KEYS_OWNER "store"
#define KEYS_FIELD "chain_keys"

struct stored_key {
	unsigned char first_link[8]; /* big-endian */
	struct key key;
};

struct chain {
	struct buf keys; /* struct stored_key, oldest first */
	EVP_MAC_CTX *mac;
	const struct stored_key *key_in_use;
	struct buf message;
};

bool chain_opens(struct db *db, const struct key *master)
{
	return vault_opens(db, master, KEYS_OWNER, KEYS_FIELD);
}

struct chain *chain_load(struct db *db, const struct key *master)
{
	struct chain *chain = xcalloc(1, sizeof(*chain));
	EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
	char digest[] = "SHA256";
	const OSSL_PARAM params[] = {
		OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0), OSSL_PARAM_END};

	chain->keys = SECRET_BUF;
	chain->mac = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
	EVP_MAC_free(hmac);
	if (!chain->mac || !EVP_MAC_CTX_set_params(chain->mac, params))
		db_fail(db, REASON_STORE_FAILED,
		        "OpenSSL offers no HMAC-SHA256. Check its configuration.");
	if (!vault_get(db, master, KEYS_OWNER, KEYS_FIELD, &chain->keys) ||
	    chain->keys.len < sizeof(struct stored_key))
		db_fail(db, REASON_STORE_FAILED,
		        "The store %s has lost the keys of its chain. Restore a backup with "
		        "`sandboxvmd --restore FILE`.",
		        db->path);
	if (!db_failed(db))
		return chain;
	chain_free(chain);
	return NULL;
}

void chain_add_key(struct db *db, const struct key *master)
{
	struct buf keys = SECRET_BUF;
	struct stored_key added;
	struct link last;

	link_load_last(db, &last);

	uint64_t first_link = htobe64((uint64_t)last.id + 1);

	memcpy(added.first_link, &first_link, sizeof(first_link));
	key_draw(&added.key);
	vault_get(db, master, KEYS_OWNER, KEYS_FIELD, &keys);
	buf_add(&keys, &added, sizeof(added));
	vault_put(db, master, KEYS_OWNER, KEYS_FIELD, &keys);
	key_wipe(&added.key);
	buf_free(&keys);
}

void chain_free(struct chain *chain)
{
	if (!chain)
		return;
	EVP_MAC_CTX_free(chain->mac);
	buf_free(&chain->keys);
	buf_free(&chain->message);
	free(chain);
}

static int64_t key_start(const struct stored_key *key)
{
	uint64_t first_link;

	memcpy(&first_link, key->first_link, sizeof(first_link));
	return (int64_t)be64toh(first_link);
}

static const struct stored_key *key_for(const struct chain *chain, int64_t link)
{
	const struct stored_key *keys = (const struct stored_key *)chain->keys.data;
	size_t i = chain->keys.len / sizeof(*keys) - 1;

	while (i > 0 && key_start(&keys[i]) > link)
		i--;
	return &keys[i];
}

int64_t chain_latest_key_start(const struct chain *chain)
{
	return key_start(key_for(chain, INT64_MAX));
}

static void add_number(struct chain *chain, int64_t number)
{
	uint64_t bytes = htobe64((uint64_t)number);

	buf_add(&chain->message, &bytes, sizeof(bytes));
}

static void add_name(struct chain *chain, const char *name)
{
	buf_add(&chain->message, name, strlen(name) + 1);
}

/* Signs what was added, and starts anew. With a working context, only memory can run out. */
static void sign(struct chain *chain, int64_t link, unsigned char *out, size_t len)
{
	const struct stored_key *key = key_for(chain, link);
	bool same_key = key == chain->key_in_use;
	unsigned char mac[HASH_BYTES];
	size_t made;

	if (!EVP_MAC_init(chain->mac, same_key ? NULL : key->key.bytes, same_key ? 0 : KEY_BYTES,
	                  NULL) ||
	    !EVP_MAC_update(chain->mac, (unsigned char *)chain->message.data, chain->message.len) ||
	    !EVP_MAC_final(chain->mac, mac, &made, sizeof(mac)))
		abort();
	chain->key_in_use = key;
	memcpy(out, mac, len);
	buf_truncate(&chain->message, 0);
}

/* Nulls are left out, so that a later format can add columns. */
static void digest_row(struct chain *chain, const struct link *link, const struct table *table,
                       const struct db_value *values, unsigned char *digest)
{
	add_name(chain, link->kind);
	add_name(chain, link->record);
	for (size_t i = 1; i < table->field_count; i++) {
		if (values[i].type == SQLITE_NULL)
			continue;
		add_name(chain, table->fields[i].name);
		buf_addc(&chain->message, (char)values[i].type);
		if (values[i].type == SQLITE_INTEGER) {
			add_number(chain, values[i].number);
		} else {
			add_number(chain, (int64_t)values[i].len);
			buf_add(&chain->message, values[i].data, values[i].len);
		}
	}
	sign(chain, link->id, digest, DIGEST_BYTES);
}

static void hash_link(struct chain *chain, const struct link *previous, const struct link *link,
                      unsigned char *hash)
{
	add_name(chain, "link");
	buf_add(&chain->message, previous->hash, HASH_BYTES);
	add_number(chain, link->id);
	add_number(chain, link->time_ms);
	add_number(chain, link->replaces);
	add_name(chain, link->kind);
	add_name(chain, link->record);
	buf_add(&chain->message, link->digest, DIGEST_BYTES);
	sign(chain, link->id, hash, HASH_BYTES);
}

static void read_bytes(unsigned char *out, size_t len, struct db_value value)
{
	if (value.len == len)
		memcpy(out, value.data, len);
}

void link_read(struct link *link, sqlite3_stmt *query)
{
	*link = (struct link){.id = sqlite3_column_int64(query, 0),
	                      .time_ms = sqlite3_column_int64(query, 1),
	                      .replaces = sqlite3_column_int64(query, 2)};
	snprintf(link->kind, sizeof(link->kind), "%s", db_column_text(query, 3));
	snprintf(link->record, sizeof(link->record), "%s", db_column_text(query, 4));
	read_bytes(link->digest, DIGEST_BYTES, db_column(query, 5));
	read_bytes(link->hash, HASH_BYTES, db_column(query, 6));
}

static bool take_link(struct db *db, sqlite3_stmt *query, struct link *link)
{
	if (!db_next(db, query)) {
		*link = (struct link){0};
		return false;
	}
	link_read(link, query);
	db_finish(query);
	return true;
}

bool link_load(struct db *db, int64_t id, struct link *link)
{
	return take_link(db, db_query(db, LINK_SELECT "WHERE id = ?", db_number(id)), link);
}

void link_load_last(struct db *db, struct link *link)
{
	take_link(db, db_query(db, LINK_SELECT "ORDER BY id DESC LIMIT 1"), link);
}

struct head link_head(const struct link *link)
{
	struct buf hex = {0};
	struct head head;

	hex_encode(&hex, link->hash, HASH_BYTES);
	memcpy(head.text, buf_str(&hex), sizeof(head.text));
	buf_free(&hex);
	return head;
}

const struct table *link_table(const struct link *link)
{
	const struct table *const tables[] = {&run_table, &approval_table, &audit_table,
	                                      &recording_table};

	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		if (strcmp(tables[i]->kind, link->kind) == 0)
			return tables[i];
	return NULL;
}

static void name_record(struct link *link, const char *kind, struct db_value id)
{
	snprintf(link->kind, sizeof(link->kind), "%s", kind);
	if (id.type == SQLITE_INTEGER)
		snprintf(link->record, sizeof(link->record), "%lld", (long long)id.number);
	else
		snprintf(link->record, sizeof(link->record), "%.*s", (int)id.len,
		         (const char *)id.data);
}

static void start_link(struct db *db, struct link *last, struct link *link)
{
	link_load_last(db, last);
	*link = (struct link){.id = (int64_t)((uint64_t)last->id + 1), .time_ms = clock_wall_ms()};
}

static void append(struct chain *chain, struct db *db, const struct link *last, struct link *link)
{
	hash_link(chain, last, link, link->hash);
	db_run(db,
	       "INSERT INTO chain (id, time_ms, replaces, kind, record, digest, hash) "
	       "VALUES (?, ?, ?, ?, ?, ?, ?)",
	       db_number(link->id), db_number(link->time_ms), db_number(link->replaces),
	       db_text(link->kind), db_text(link->record), db_blob(link->digest, DIGEST_BYTES),
	       db_blob(link->hash, HASH_BYTES));
}

int64_t chain_save(struct chain *chain, struct db *db, const struct table *table,
                   const void *record, bool insert)
{
	struct link last, link;
	struct row row;

	row_from_record(&row, table, record);
	start_link(db, &last, &link);

	struct db_value id = row.values[0];

	if (!insert)
		link.replaces = chain_link_of(db, table, id);

	int64_t number = row_write(db, table, &row, insert, link.id);

	name_record(&link, table->kind, id.type == SQLITE_NULL ? db_number(number) : id);
	digest_row(chain, &link, table, row.values, link.digest);
	append(chain, db, &last, &link);
	row_clear(&row);
	return number;
}

int64_t chain_retained_through(struct db *db)
{
	return db_get(db, "SELECT record FROM chain WHERE kind = '" RETENTION_KIND
	                  "' ORDER BY id DESC LIMIT 1");
}

void chain_add_retention(struct chain *chain, struct db *db, int64_t through)
{
	struct link last, link;

	start_link(db, &last, &link);
	name_record(&link, RETENTION_KIND, db_number(through));
	append(chain, db, &last, &link);
}

bool chain_link_follows(struct chain *chain, const struct link *previous, const struct link *link)
{
	unsigned char hash[HASH_BYTES];

	hash_link(chain, previous, link, hash);
	return CRYPTO_memcmp(hash, link->hash, HASH_BYTES) == 0;
}

bool chain_link_covers(struct chain *chain, struct db *db, const struct link *link)
{
	const struct table *table = link_table(link);
	sqlite3_stmt *query = table ? record_query(db, table, db_text(link->record), true) : NULL;
	struct db_value values[MAX_FIELDS] = {0};
	unsigned char digest[DIGEST_BYTES];

	if (!query || !db_next(db, query))
		return false;
	for (size_t i = 0; i < table->field_count; i++)
		values[i] = db_column(query, (int)i);
	digest_row(chain, link, table, values, digest);
	db_finish(query);
	return CRYPTO_memcmp(digest, link->digest, DIGEST_BYTES) == 0;
}

int64_t chain_link_of(struct db *db, const struct table *table, struct db_value id)
{
	char sql[64];

	snprintf(sql, sizeof(sql), "SELECT link FROM %s WHERE id = ?", table->name);

	sqlite3_stmt *query = db_query(db, sql, id);

	if (!db_next(db, query))
		return -1;

	int64_t link = sqlite3_column_int64(query, 0);

	db_finish(query);
	return link > 0 ? link : 0;
}

bool chain_is_intact(struct chain *chain, struct db *db, const struct table *table,
                     struct db_value id)
{
	struct link link;

	if (!link_load(db, chain_link_of(db, table, id), &link))
		return false;
	name_record(&link, table->kind, id);
	return chain_link_covers(chain, db, &link);
}
