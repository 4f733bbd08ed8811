#include "core/store/backup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/store/carry.h"
#include "core/store/files.h"
#include "core/store/reader.h"
#include "core/store/schema.h"
#include "core/store/standing.h"
#include "core/store/verify.h"

static bool read_head(const char *path, struct backup *backup, struct error *err)
{
	struct link last;
	struct db copy;

	db_open(&copy, path, SQLITE_OPEN_READONLY);
	link_load_last(&copy, &last);
	memcpy(backup->head, link_head(&last).text, sizeof(backup->head));
	return db_close_checked(&copy, err);
}

bool store_backup(struct store *store, const atomic_bool *stop, struct backup *backup,
                  struct error *err)
{
	struct path scratch;

	backup->fd = -1;
	if (!file_create_scratch(store->dir, &scratch, err))
		return false;

	struct reader *reader = reader_take(store, stop);

	db_copy_into(&reader->db, scratch.text);
	if (!reader_return(reader, err))
		goto out;
	if (!read_head(scratch.text, backup, err))
		goto out;
	backup->fd = open(scratch.text, O_RDONLY | O_CLOEXEC);
	if (backup->fd < 0)
		file_failure(err, scratch.text, errno);
out:
	file_remove_database(scratch.text);
	return backup->fd >= 0;
}

struct restore {
	const char *dir, *file;
	const struct kinds *kinds;
	struct path copy, aside;
	bool aside_is_made;
	struct key key; /* that the restored store ends up under */
	bool key_is_installed;
	struct verification verification;
	struct carry carry;
};

static bool check_owner(const char *dir, struct error *err)
{
	struct stat status;

	if (stat(dir, &status) != 0)
		return file_failure(err, dir, errno);
	if (status.st_uid == geteuid())
		return true;

	const struct passwd *owner = getpwuid(status.st_uid);

	return failure(
		err, REASON_PERMISSION_DENIED,
		"%s belongs to another account, which has to own the restored files too. Run "
		"this again with `sudo -u %s`.",
		dir, owner ? owner->pw_name : "OWNER");
}

/* The store's own messages would advise restoring a backup. */
static void reject_backup(const struct restore *restore, struct error *err)
{
	char *advice = strstr(err->message, " Restore a backup");

	if (advice)
		*advice = '\0';
	error_set(err, err->reason, "Nothing was restored from %s. %s%s", restore->file,
	          err->message, advice ? " Try another backup." : "");
}

static bool copy_backup(struct restore *restore, struct error *err)
{
	struct db source;

	if (access(restore->file, R_OK) != 0)
		return failure(err, REASON_INVALID,
		               "Can't read it: %s. Check the path and its permissions.",
		               strerror(errno));
	if (!schema_check_file(restore->file, err))
		return false;
	if (!file_create_scratch(restore->dir, &restore->copy, err))
		return false;
	db_open(&source, restore->file, SQLITE_OPEN_READONLY);
	schema_check(&source);
	db_check_structure(&source);
	db_copy_into(&source, restore->copy.text);
	return db_close_checked(&source, err);
}

static bool find_key_nearby(struct store *store)
{
	DIR *listing = opendir(store->dir);
	struct error ignored;
	bool found = false;

	if (!listing)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(listing));) {
		if (!text_starts_with(entry->d_name, KEY_FILE))
			continue;
		if (key_read(&store->master, path_in(store->dir, entry->d_name).text, &ignored))
			found = chain_opens(&store->db, &store->master);
	}
	closedir(listing);
	return found;
}

static bool find_backup_key(struct store *store, const char *key_file, struct error *err)
{
	if (key_file) {
		if (!key_read(&store->master, key_file, err))
			return false;
		if (chain_opens(&store->db, &store->master))
			return true;
	} else if (find_key_nearby(store)) {
		return true;
	}
	if (!db_check(&store->db, err))
		return false;
	return failure(err, REASON_STORE_FAILED,
	               "No master key in %s opens it. Give --key-file the master key that was in "
	               "force when the backup was made.",
	               key_file ? key_file : store->dir);
}

/* A request may have been decided since the backup, and must not be approved a second time. */
static void void_if_pending(void *store, struct approval *approval)
{
	struct error ignored;

	if (approval->state == APPROVAL_PENDING) {
		approval->state = APPROVAL_VOID;
		approval->closed_at = clock_wall_ms();
		replace_string(&approval->message,
		               "The store was restored from a backup. Ask again.");
		json_decref(approval->exact);
		approval->exact = NULL;
		store_approval_save(store, approval, &ignored);
	}
	approval_free(approval);
}

/* It may have ended since the backup, and the store that knew so may be lost. */
static void void_if_standing(void *store, struct approval *approval)
{
	struct error ignored;

	if (approval->standing == STANDING_ACTIVE)
		store_standing_end(store, approval, STANDING_VOID, NULL,
		                   "The store was restored from a backup.", &ignored);
	approval_free(approval);
}

/*
 * Since the backup, what was being made may have been finished and filled with work, and a
 * suspended sandbox may have been used. Neither may be deleted on the backup's word.
 */
static void spare_sandboxes(struct db *db)
{
	db_script(db, "UPDATE box_groups SET state = 'ready' WHERE state = 'creating';"
	              "UPDATE boxes SET state = 'ready' WHERE state = 'creating';"
	              "UPDATE box_assets SET state = 'ready' WHERE state = 'creating'");
	db_run(db,
	       "UPDATE boxes SET used_at = ?1, suspended_at = iif(suspended_at IS NULL, NULL, ?1)",
	       db_text(time_format(clock_wall_ms()).text));
}

static void note_left(json_t *object, const char *key, const struct left_rows *left)
{
	if (left->count)
		json_object_set_new(object, key,
		                    json_pack("{sI sI sI}", "count", (json_int_t)left->count,
		                              "first", (json_int_t)left->first, "last",
		                              (json_int_t)left->last));
}

static void note_left_behind(json_t *object, const struct restore *restore)
{
	const struct carry *carry = &restore->carry;

	note_left(object, "left_runs", &carry->left_runs);
	note_left(object, "left_audit", &carry->left_audit);
	if (carry->left_runs.count || carry->left_audit.count)
		set_text(object, "replaced", restore->aside.text);
}

/* The key in the directory stays in force, so a restore never brings back a retired one. */
static bool adopt(struct restore *restore, struct store *store, struct error *err)
{
	const struct passwd *account = getpwuid(geteuid());
	json_t *details = json_object();
	struct error ignored;
	int64_t resealed;

	restore->key_is_installed =
		key_read(&restore->key, path_in(restore->dir, KEY_FILE).text, &ignored);
	if (!restore->key_is_installed)
		restore->key = store->master;
	store_enter(store);

	struct chain *chain = store_reseal(store, &restore->key, &resealed);

	if (chain) {
		chain_free(store->chain);
		store->chain = chain;
		store->master = restore->key;
	}
	restore->carry.user = account ? account->pw_name : NULL;
	spare_sandboxes(&store->db);
	carry_over(store, &restore->carry);
	store_approvals_load_open(store, void_if_pending, store, err);
	store_standing_load(store, void_if_standing, store, err);
	set_text(details, "head", restore->verification.head);
	set_int(details, "records", restore->verification.records);
	note_left_behind(details, restore);
	set_list(details, "unread", &restore->carry.unread);
	store_audit_add(store, restore->carry.user, "store.restore", restore->file, NULL, details,
	                err);
	return store_leave(store, err);
}

static bool prepare_copy(struct restore *restore, const char *key_file, struct error *err)
{
	if (!copy_backup(restore, err))
		return false;

	struct store *store = store_attach(restore->dir, restore->copy.text);
	bool ok = false;

	link_load_last(&store->db, &restore->carry.head);
	if (!db_check(&store->db, err))
		goto out;
	if (!find_backup_key(store, key_file, err))
		goto out;
	if (!store_unlock(store, restore->kinds, err))
		goto out;
	if (!store_verify(store, &restore->verification, err))
		goto out;
	if (!adopt(restore, store, err))
		goto out;
	/* Only the one file is moved into place, so nothing may be left in its log. */
	readers_close(store);
	db_script(&store->db, "PRAGMA journal_mode = DELETE");
	ok = db_check(&store->db, err);
out:
	store_close(store);
	return ok;
}

static bool set_aside(struct restore *restore, const char *name, struct error *err)
{
	struct path path = path_in(restore->dir, name);

	if (file_size(path.text) < 0)
		return true;
	if (!restore->aside_is_made && mkdir(restore->aside.text, 0700) != 0)
		return file_failure(err, restore->aside.text, errno);
	restore->aside_is_made = true;
	return file_move(path.text, path_in(restore->aside.text, name).text, restore->aside.text,
	                 err);
}

/* While there is no store, RESTORING_FILE keeps a service from making an empty one. */
static bool swap_in(struct restore *restore, struct error *err)
{
	static const char *const replaced[] = {STORE_FILE, STORE_FILE "-wal", NEXT_KEY_FILE};
	const char *dir = restore->dir;
	struct path ready = path_in(dir, RESTORING_FILE), store = path_in(dir, STORE_FILE);

	if (!file_move(restore->copy.text, ready.text, dir, err))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(replaced); i++)
		if (!set_aside(restore, replaced[i], err))
			return false;
	if (!restore->key_is_installed) {
		if (!set_aside(restore, KEY_FILE, err))
			return false;
		if (!key_write(&restore->key, dir, KEY_FILE, err))
			return false;
	}
	file_remove_database(store.text);
	file_remove_database(path_in(dir, INDEX_FILE).text);
	return file_move(ready.text, store.text, dir, err);
}

static void describe_left(struct buf *message, const char *one, const char *many,
                          const struct left_rows *left)
{
	if (left->count == 1)
		buf_addf(message, " Only that store has %s %lld.", one, (long long)left->first);
	else if (left->count)
		buf_addf(message, " Only that store has %lld %s, numbered %lld to %lld.",
		         (long long)left->count, many, (long long)left->first,
		         (long long)left->last);
}

static void describe_carry(struct buf *message, const struct carry *carry)
{
	if (carry->found_sequel)
		buf_adds(message, " What was revoked since the backup stays revoked, and sandboxes "
		                  "made since are kept.");
	else
		buf_adds(message, " No store here says what happened after the backup, so revoke "
		                  "again what was revoked since.");
	if (carry->entries)
		buf_addf(message, " `sandboxvm audit list` shows what was carried over (%lld).",
		         (long long)carry->entries);
	for (size_t i = 0; i < carry->unread.len; i++)
		buf_addf(message, "%s%s",
		         i ? ", " : " In the replaced store, this could not be read: ",
		         carry->unread.items[i]);
	if (carry->unread.len)
		buf_adds(message, ". That part is as it was in the backup: review it.");
}

static json_t *describe(const struct restore *restore)
{
	json_t *result = json_object();
	struct buf message = {0};

	buf_addf(&message, "Restored %s into %s. Its chain is intact.", restore->file,
	         restore->dir);
	if (restore->aside_is_made)
		buf_addf(&message, " What was there before is in %s.", restore->aside.text);
	describe_left(&message, "run", "runs", &restore->carry.left_runs);
	describe_left(&message, "audit entry", "audit entries", &restore->carry.left_audit);
	describe_carry(&message, &restore->carry);
	set_text(result, "message", message.data);
	set_int(result, "records", restore->verification.records);
	set_text(result, "head", restore->verification.head);
	set_text(result, "replaced", restore->aside_is_made ? restore->aside.text : NULL);
	buf_free(&message);
	return result;
}

json_t *store_restore(const char *dir, const char *file, const char *key_file,
                      const struct kinds *kinds, struct error *err)
{
	struct restore restore = {.dir = dir,
	                          .file = file,
	                          .kinds = kinds,
	                          .aside = path_dated(dir, REPLACED_PREFIX)};
	json_t *result = NULL;

	if (!check_owner(dir, err))
		return NULL;
	if (!prepare_copy(&restore, key_file, err))
		reject_backup(&restore, err);
	else if (swap_in(&restore, err))
		result = describe(&restore);
	if (restore.copy.text[0])
		file_remove_database(restore.copy.text);
	key_wipe(&restore.key);
	strlist_free(&restore.carry.unread);
	return result;
}
