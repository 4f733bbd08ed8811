/* The master key, and the secrets sealed under it with AES-256-GCM. */
#pragma once

#include "base/buf.h"
#include "core/store/db.h"

enum {
	KEY_BYTES = 32
};

struct key {
	unsigned char bytes[KEY_BYTES];
};

void key_draw(struct key *key);
bool key_read(struct key *key, const char *path, struct error *err);
bool key_write(const struct key *key, const char *dir, const char *name, struct error *err);
void key_wipe(struct key *key);

struct owner {
	char text[48];
};

/* As in vm:3. */
struct owner vault_owner(const char *kind, int64_t id);

/* A sealed value opens only under the owner and field that it was put under. */
void vault_put(struct db *db, const struct key *key, const char *owner, const char *field,
               const struct buf *secret);
/* False if there is none, or if it doesn't open; the latter is a failure of db. */
bool vault_get(struct db *db, const struct key *key, const char *owner, const char *field,
               struct buf *secret);
/* Whether the value is there and opens. */
bool vault_opens(struct db *db, const struct key *key, const char *owner, const char *field);
void vault_drop(struct db *db, const char *owner);
/* Moves every value that opens to another key. Returns how many of VMs and requests it moved. */
int64_t vault_reseal(struct db *db, const struct key *old, const struct key *new);
