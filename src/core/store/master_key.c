/*
 * Finding and replacing a store's master key. A new key is on disk, as master.key.next, before
 * anything is sealed under it; so after a crash one of the two files opens the store.
 */
#include "core/store/state.h"

#include <errno.h>
#include <unistd.h>

#include "base/json.h"
#include "core/store/files.h"

static bool next_key_opens(struct store *store, struct key *key)
{
	struct error ignored;

	if (!key_read(key, path_in(store->dir, NEXT_KEY_FILE).text, &ignored))
		return false;
	return chain_opens(&store->db, key);
}

static bool promote_next_key(const char *dir, struct path *retired, struct error *err)
{
	struct path current = path_in(dir, KEY_FILE);

	*retired = path_dated(dir, RETIRED_KEY_PREFIX);
	if (file_size(current.text) < 0)
		retired->text[0] = '\0';
	else if (!file_move(current.text, retired->text, dir, err))
		return false;
	return file_move(path_in(dir, NEXT_KEY_FILE).text, current.text, dir, err);
}

bool store_find_key(struct store *store, struct error *err)
{
	struct path retired, path = path_in(store->dir, KEY_FILE);

	if (next_key_opens(store, &store->master))
		return promote_next_key(store->dir, &retired, err);
	if (!db_check(&store->db, err))
		return false;
	if (access(path.text, F_OK) != 0 && errno == ENOENT)
		return failure(
			err, REASON_STORE_FAILED,
			"The master key %s is missing, and the store can't be opened without "
			"it. Put it back from your copy. To start again with no VMs and no "
			"history, move " STORE_FILE "* out of that directory.",
			path.text);
	if (!key_read(&store->master, path.text, err))
		return false;
	if (chain_opens(&store->db, &store->master)) {
		unlink(path_in(store->dir, NEXT_KEY_FILE).text);
		return true;
	}
	if (!db_check(&store->db, err))
		return false;
	return failure(err, REASON_STORE_FAILED,
	               "%s is the wrong master key for the store beside it. Put back the one that "
	               "belongs to that store; nothing was changed.",
	               path.text);
}

struct chain *store_reseal(struct store *store, const struct key *new, int64_t *resealed)
{
	*resealed = vault_reseal(&store->db, &store->master, new);
	chain_add_key(&store->db, new);
	return chain_load(&store->db, new);
}

static bool switch_to(struct store *store, const struct key *new, const char *user,
                      int64_t *resealed, struct error *err)
{
	struct chain *old_chain = store->chain;
	struct key old = store->master;

	pthread_mutex_lock(&store->master_lock);
	store_enter(store);

	struct chain *new_chain = store_reseal(store, new, resealed);

	if (new_chain) {
		store->chain = new_chain;
		store->master = *new;
		store_audit_add(store, user, "key.rotate", KEY_FILE, NULL,
		                json_pack("{sI}", "resealed", (json_int_t)*resealed), err);
	}

	bool ok = store_leave(store, err);

	if (!ok) {
		store->chain = old_chain;
		store->master = old;
	}
	pthread_mutex_unlock(&store->master_lock);
	chain_free(ok ? old_chain : new_chain);
	key_wipe(&old);
	return ok;
}

json_t *store_rotate_key(struct store *store, const char *user, struct error *err)
{
	json_t *result = NULL;
	struct path retired;
	struct key key;
	int64_t resealed = 0;

	/* If the last rotation couldn't rename its key, that file is the only copy. */
	if (next_key_opens(store, &key) && !promote_next_key(store->dir, &retired, err))
		goto out;
	if (!db_check(&store->db, err))
		goto out;
	key_draw(&key);
	if (!key_write(&key, store->dir, NEXT_KEY_FILE, err))
		goto out;
	if (!switch_to(store, &key, user, &resealed, err))
		goto out;
	if (!promote_next_key(store->dir, &retired, err))
		goto out;
	result = json_object();
	set_int(result, "resealed", resealed);
	set_text(result, "key_file", path_in(store->dir, KEY_FILE).text);
	set_text(result, "retired_key_file", retired.text[0] ? retired.text : NULL);
out:
	key_wipe(&key);
	return result;
}
