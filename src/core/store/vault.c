#include "core/store/vault.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/decode.h"
#include "base/encode.h"
#include "base/io.h"
#include "base/text.h"
#include "core/store/files.h"

/* A sealed value is nonce, ciphertext, tag. */
enum {
	NONCE_BYTES = 12,
	TAG_BYTES = 16,
	MAX_KEY_FILE_BYTES = 4096,
};

void key_draw(struct key *key)
{
	random_bytes(key->bytes, sizeof(key->bytes));
}

void key_wipe(struct key *key)
{
	explicit_bzero(key, sizeof(*key));
}

static bool key_decode(struct key *key, const char *text, size_t len)
{
	struct buf bytes = SECRET_BUF;
	bool ok = base64_decode(&bytes, text, len) && bytes.len == KEY_BYTES;

	if (ok)
		memcpy(key->bytes, bytes.data, KEY_BYTES);
	buf_free(&bytes);
	return ok;
}

static bool is_key_text(const char *text)
{
	struct key key;
	bool is_key = strchr(text, '=') && key_decode(&key, text, strlen(text));

	key_wipe(&key);
	return is_key;
}

bool key_read(struct key *key, const char *path, struct error *err)
{
	struct buf text = SECRET_BUF;
	bool ok = read_file(path, MAX_KEY_FILE_BYTES, &text, err);

	text_drop_mark(&text);
	/* As from --key-file "$KEY". The message would name it, and may end up in a job's log. */
	if (!ok && is_key_text(path))
		error_set(err, REASON_INVALID,
		          "That is a key itself. Give the path of a file that holds it.");
	else if (!ok)
		err->reason = REASON_STORE_FAILED;
	else if (!key_decode(key, buf_str(&text), text.len))
		ok = failure(err, REASON_STORE_FAILED,
		             "%s is not a master key, which is one line of 44 characters. Put back "
		             "the " KEY_FILE " that belongs to the store.",
		             path);
	buf_free(&text);
	return ok;
}

bool key_write(const struct key *key, const char *dir, const char *name, struct error *err)
{
	struct buf text = SECRET_BUF;

	base64_encode(&text, key->bytes, sizeof(key->bytes));
	buf_addc(&text, '\n');

	bool ok = file_write(dir, name, text.data, text.len, err);

	buf_free(&text);
	return ok;
}

static bool run_cipher(EVP_CIPHER_CTX *cipher, const char *owner, const char *field,
                       unsigned char *tag, const void *in, int len, unsigned char *out)
{
	bool seal = EVP_CIPHER_CTX_is_encrypting(cipher);
	int made;

	if (!EVP_CipherUpdate(cipher, NULL, &made, (const unsigned char *)owner,
	                      (int)strlen(owner) + 1))
		return false;
	if (!EVP_CipherUpdate(cipher, NULL, &made, (const unsigned char *)field,
	                      (int)strlen(field) + 1))
		return false;
	if (!EVP_CipherUpdate(cipher, out, &made, in, len))
		return false;
	if (!seal && !EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag))
		return false;
	if (!EVP_CipherFinal_ex(cipher, out + len, &made))
		return false;
	if (!seal)
		return true;
	return EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag);
}

/* One pass of the cipher in either direction, which appends to out only if it succeeds. */
static bool transform(const struct key *key, bool seal, const char *owner, const char *field,
                      const unsigned char *nonce, unsigned char *tag, const void *in, size_t len,
                      struct buf *out)
{
	EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
	unsigned char *room = (unsigned char *)buf_reserve(out, len + TAG_BYTES);
	bool ok = false;

	if (cipher && EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, key->bytes, nonce, seal))
		ok = run_cipher(cipher, owner, field, tag, in, (int)len, room);
	EVP_CIPHER_CTX_free(cipher);
	if (ok)
		buf_advance(out, len);
	else
		explicit_bzero(room, len);
	return ok;
}

static bool unseal(const struct key *key, const char *owner, const char *field,
                   struct db_value sealed, struct buf *secret)
{
	const unsigned char *bytes = sealed.data;
	unsigned char tag[TAG_BYTES];

	if (sealed.len < NONCE_BYTES + TAG_BYTES)
		return false;
	memcpy(tag, bytes + sealed.len - TAG_BYTES, TAG_BYTES);
	return transform(key, false, owner, field, bytes, tag, bytes + NONCE_BYTES,
	                 sealed.len - NONCE_BYTES - TAG_BYTES, secret);
}

struct owner vault_owner(const char *kind, int64_t id)
{
	struct owner owner;

	snprintf(owner.text, sizeof(owner.text), "%s:%lld", kind, (long long)id);
	return owner;
}

void vault_put(struct db *db, const struct key *key, const char *owner, const char *field,
               const struct buf *secret)
{
	unsigned char nonce[NONCE_BYTES], tag[TAG_BYTES] = {0};
	struct buf sealed = {0};

	random_bytes(nonce, sizeof(nonce));
	buf_add(&sealed, nonce, sizeof(nonce));
	if (!transform(key, true, owner, field, nonce, tag, buf_str(secret), secret->len, &sealed))
		db_fail(db, REASON_STORE_FAILED,
		        "OpenSSL can't encrypt with AES-256-GCM. Check its configuration.");
	buf_add(&sealed, tag, sizeof(tag));
	db_run(db,
	       "INSERT INTO secrets (owner, field, sealed) VALUES (?1, ?2, ?3) "
	       "ON CONFLICT (owner, field) DO UPDATE SET sealed = ?3",
	       db_text(owner), db_text(field), db_blob(sealed.data, sealed.len));
	buf_free(&sealed);
}

static bool fetch(struct db *db, const struct key *key, const char *owner, const char *field,
                  struct buf *secret, bool *found)
{
	sqlite3_stmt *query =
		db_query(db, "SELECT sealed FROM secrets WHERE owner = ? AND field = ?",
	                 db_text(owner), db_text(field));

	*found = db_next(db, query);

	bool opened = *found && unseal(key, owner, field, db_column(query, 0), secret);

	db_finish(query);
	return opened;
}

bool vault_get(struct db *db, const struct key *key, const char *owner, const char *field,
               struct buf *secret)
{
	bool found, opened = fetch(db, key, owner, field, secret, &found);

	if (found && !opened)
		db_fail(db, REASON_STORE_FAILED,
		        "The stored %s doesn't decrypt: it was altered, or copied from another "
		        "record. Enter it again, and run `sandboxvm audit verify`.",
		        field);
	return opened;
}

bool vault_opens(struct db *db, const struct key *key, const char *owner, const char *field)
{
	struct buf secret = SECRET_BUF;
	bool found, opened = fetch(db, key, owner, field, &secret, &found);

	buf_free(&secret);
	return opened;
}

void vault_drop(struct db *db, const char *owner)
{
	db_run(db, "DELETE FROM secrets WHERE owner = ?", db_text(owner));
}

int64_t vault_reseal(struct db *db, const struct key *old, const struct key *new)
{
	int64_t count = 0;

	for (int64_t row = 0;;) {
		sqlite3_stmt *query = db_query(db,
		                               "SELECT rowid, owner, field, sealed FROM secrets "
		                               "WHERE rowid > ? ORDER BY rowid LIMIT 1",
		                               db_number(row));

		if (!db_next(db, query))
			return count;
		row = sqlite3_column_int64(query, 0);

		char *owner = xstrdup(db_column_text(query, 1));
		char *field = xstrdup(db_column_text(query, 2));
		struct buf secret = SECRET_BUF;
		bool opened = unseal(old, owner, field, db_column(query, 3), &secret);

		db_finish(query);
		if (opened) {
			vault_put(db, new, owner, field, &secret);
			count += strchr(owner, ':') != NULL;
		}
		buf_free(&secret);
		free(owner);
		free(field);
	}
}
