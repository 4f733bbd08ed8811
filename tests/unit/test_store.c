/* Opening a store, what it keeps, and what it does when something is wrong. */
#include "tests/unit/store_fixture.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"

static void assert_same_json(json_t *a, json_t *b)
{
	struct buf left = {0}, right = {0};

	json_append(&left, a);
	json_append(&right, b);
	assert_string_equal(buf_str(&left), buf_str(&right));
	buf_free(&left);
	buf_free(&right);
	json_decref(a);
	json_decref(b);
}

static void a_run_comes_back_byte_for_byte(void **state UNUSED)
{
	struct run *run = sample_run("printf 'caf\351'; -- \"x\"", "");

	buf_add(&run->output[STREAM_OUT], "caf\351\0end", 8);
	buf_adds(&run->output[STREAM_ERR], "007");
	strlist_split(&run->approved_by, "bob carol", " ");
	run->chat = xstrdup("1e3");
	run->reason = REASON_TIMEOUT;
	run->exit_code = -1;
	run->started_at = clock_wall_ms();
	must(store_run_save(store, run, &err));
	reopen();

	struct run *loaded = store_run_load(store, run->id, &err);
	json_t *json = run_to_json(loaded, true), *summary = run_to_json(loaded, false);

	assert_string_equal(loaded->command, run->command);
	assert_int_equal(loaded->output[STREAM_OUT].len, 8);
	assert_memory_equal(loaded->output[STREAM_OUT].data, "caf\351\0end", 8);
	assert_true(field_bool(json, "stdout_lossy"));
	assert_false(field_bool(json, "stderr_lossy"));
	assert_true(json_is_null(json_object_get(json, "exit_code")));
	assert_true(json_is_null(json_object_get(json, "duration_ms")));
	assert_null(json_object_get(summary, "stdout"));
	assert_same_json(json, run_to_json(run, true));
	assert_int_equal(verified(NULL).records, 1);
	must_fail(store_run_load(store, 99, &err), REASON_NOT_FOUND, "no run 99");
	json_decref(summary);
	run_free(loaded);
	run_free(run);
}

static void every_field_of_a_run_has_its_column(void **state UNUSED)
{
	struct run *run = run_new();
	json_t *json = run_to_json(run, true), *value;
	const char *name;

	json_object_foreach (json, name, value) {
		char *sql = xasprintf("SELECT 1 FROM pragma_table_info('runs') WHERE name = '%s'",
		                      name);

		assert_int_equal(ask(sql), 1);
		free(sql);
	}
	json_decref(json);
	run_free(run);
}

static void unfinished_runs_read_interrupted(void **state UNUSED)
{
	for (enum run_status status = RUN_QUEUED; status <= RUN_RUNNING; status++) {
		struct run *run = sample_run("sleep 9", "");

		run->status = status;

		int64_t id = save_run(run);

		reopen();
		must(run = store_run_load(store, id, &err));
		assert_int_equal(run->status, RUN_FAILED);
		assert_int_equal(run->reason, REASON_INTERRUPTED);
		assert_int_equal(run->exit_code, -1);
		assert_int_equal(run->may_be_running, status == RUN_RUNNING);
		run_free(run);
	}
	assert_int_equal(verified(NULL).records, 2);
}

static void take_vm(void *slot, struct vm *vm)
{
	*(struct vm **)slot = vm;
}

static void deleting_a_vm_takes_its_secrets_and_leaves_its_runs(void **state UNUSED)
{
	struct vm *vm = vm_new("web1"), *loaded = NULL;

	vm->host = xstrdup("10.0.0.4");
	vm->policy = POLICY_REVIEWED;
	vm->facts = json_pack("{ss}", "os", "Debian");
	strlist_add(&vm->tags, "prod");
	must(store_vm_save(store, vm, &err));
	vm->strict = false;
	must(store_vm_save(store, vm, &err));
	save_password(vm->id, "hunter2-hunter2");
	add_run("uptime", "up");
	must(store_vms_load(store, take_vm, &loaded, &err));
	assert_same_json(vm_to_json(vm), vm_to_json(loaded));
	must(store_vm_delete(store, vm->id, &err));
	assert_password(vm->id, "");
	assert_int_equal(ask("SELECT count(*) FROM runs"), 1);
	vm->id = 0;
	must(store_vm_save(store, vm, &err));
	assert_int_not_equal(vm->id, loaded->id);
	vm_free(loaded);
	vm_free(vm);
}

static void secrets_are_sealed_to_their_vm_and_field(void **state UNUSED)
{
	struct credential credential;

	save_password(1, "hunter2-hunter2");
	approval_free(add_approval("masked"));
	assert_false(any_file_holds("hunter2"));
	assert_false(any_file_holds("the exact text"));
	assert_true(any_file_holds("masked"));
	edit("INSERT INTO secrets SELECT 'vm:2', field, sealed FROM secrets WHERE owner = 'vm:1'");
	credential_init(&credential);
	must_fail(store_credential_load(store, 2, &credential, &err), REASON_STORE_FAILED,
	          "decrypt");
	assert_password(1, "hunter2-hunter2");
	edit("UPDATE secrets SET field = 'sudo_password' WHERE owner = 'vm:1'");
	must_fail(store_credential_load(store, 1, &credential, &err), REASON_STORE_FAILED,
	          "decrypt");
}

static void grants_settings_and_stopped_chats_are_kept(void **state UNUSED)
{
	struct grant grant = {.subject = xstrdup("%ops"), .role = ROLE_AGENT};
	struct grants grants = {0};

	must(store_grant_save(store, &grant, &err));
	grant.read_only = true;
	strlist_add(&grant.tags, "db");
	must(store_grant_save(store, &grant, &err));
	must(store_setting_save(store, "a", "1", &err) &&
	     store_setting_save(store, "a", "02", &err));
	must(store_setting_save(store, "b", "1", &err) &&
	     store_setting_save(store, "b", NULL, &err));
	must(store_chat_set_stopped(store, "c1", NULL, true, &err));
	must(store_chat_set_stopped(store, "c1", "bot", true, &err));
	must(store_chat_set_stopped(store, "c1", "bot", false, &err));
	reopen();
	must(store_grants_load(store, &grants, &err));
	assert_int_equal(grants.len, 1);
	assert_same_json(grant_to_json(&grant), grant_to_json(grants.items));
	assert_same_json(store_settings_load(store, &err), json_pack("{ss}", "a", "02"));
	assert_same_json(store_stopped_chats_load(store, &err),
	                 json_pack("[{sssn}]", "chat", "c1", "user"));
	must(store_grant_delete(store, &grant, &err));
	assert_int_equal(ask("SELECT count(*) FROM grants"), 0);
	grants_free(&grants);
	grant_clear(&grant);
}

static void count_entry(void *count, json_t *entry UNUSED)
{
	++*(int *)count;
}

static void a_transaction_is_all_or_nothing(void **state UNUSED)
{
	int announced = 0;

	store_watch_audit(store, count_entry, &announced);
	must(store_begin(store, &err));
	add_audit("vm.upsert");
	error_set(&err, REASON_INVALID, "mine");
	must_fail(store_end(store, false, &err), REASON_INVALID, "mine");

	must(store_begin(store, &err) && store_begin(store, &err));
	add_audit("vm.upsert");
	assert_false(store_end(store, false, &err));
	must_fail(store_end(store, true, &err), REASON_STORE_FAILED, "Nothing was stored");
	assert_int_equal(ask("SELECT count(*) FROM audit") + announced, 0);

	must(store_begin(store, &err));
	add_audit("vm.upsert");
	assert_int_equal(announced, 0);
	must(store_end(store, true, &err));
	assert_int_equal(announced, 1);
	assert_int_equal(verified(NULL).records, 1);
}

static void files_are_private_whatever_the_umask(void **state UNUSED)
{
	mode_t before = umask(0);
	struct stat status;
	glob_t files;

	close_fixture(NULL);
	open_fixture(NULL);
	for (int i = 0; i < 130; i++)
		save_run(sample_run("uptime", "up"));

	struct tidy *tidy = tidy_new(store);

	tidy_fully(tidy);
	umask(before);
	assert_int_equal(glob(path_in(dir, "*").text, 0, NULL, &files), 0);
	assert_int_equal(files.gl_pathc, 7);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		assert_int_equal(stat(files.gl_pathv[i], &status), 0);
		assert_int_equal(status.st_mode & 0777, 0600);
	}
	globfree(&files);
	tidy_free(tidy);
}

static char *contents(const char *name)
{
	struct buf bytes = {0};

	must(read_file(path_in(dir, name).text, 1 << 24, &bytes, &err));
	return buf_take(&bytes);
}

static void assert_refused_untouched(const char *name, const char *words)
{
	int64_t size = file_size(path_in(dir, name).text);
	char *before = contents(name);

	must_fail(store_open(dir, &no_kinds, &err), REASON_STORE_FAILED, words);

	char *after = contents(name);

	assert_int_equal(file_size(path_in(dir, name).text), size);
	assert_memory_equal(before, after, (size_t)size);
	free(before);
	free(after);
}

static void a_newer_store_is_refused_untouched(void **state UNUSED)
{
	close_store();
	edit("PRAGMA user_version = 999");
	assert_refused_untouched(STORE_FILE, "newer version");
	assert_int_equal(file_size(path_in(dir, STORE_FILE "-wal").text), -1);
}

static void so_is_one_whose_log_alone_is_newer(void **state UNUSED)
{
	struct db db;

	close_store();
	db_open(&db, path_in(dir, STORE_FILE).text, SQLITE_OPEN_READWRITE);
	sqlite3_db_config(db.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	db_script(&db, "PRAGMA user_version = 999");
	db_close(&db);
	assert_refused_untouched(STORE_FILE, "newer version");
	assert_refused_untouched(STORE_FILE "-wal", "newer version");
}

static void a_store_that_is_too_old_is_not_called_corrupt(void **state UNUSED)
{
	close_store();
	edit("PRAGMA user_version = 4");
	assert_refused_untouched(STORE_FILE, "has format 4");
}

static void a_missing_or_wrong_key_is_never_replaced(void **state UNUSED)
{
	const char *other = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n";
	char *key = contents(KEY_FILE), *pasted = xasprintf("\xef\xbb\xbf %.44s\r\n\r\n", key);

	save_password(1, "hunter2");
	close_store();
	unlink(path_in(dir, KEY_FILE).text);
	assert_refused_untouched(STORE_FILE, "master.key is missing");
	assert_int_equal(file_size(path_in(dir, KEY_FILE).text), -1);
	must(file_write(dir, KEY_FILE, other, strlen(other), &err));
	assert_refused_untouched(KEY_FILE, "wrong master key");
	must(file_write(dir, KEY_FILE, "", 0, &err));
	assert_refused_untouched(STORE_FILE, "not a master key");
	must(file_write(dir, KEY_FILE, pasted, strlen(pasted), &err));
	reopen();
	assert_password(1, "hunter2");
	free(pasted);
	free(key);
}

static void a_crash_during_creation_leaves_a_usable_directory(void **state UNUSED)
{
	char *key = contents(KEY_FILE);

	close_store();
	assert_int_equal(rename(path_in(dir, STORE_FILE).text, path_in(dir, "scratch-abc").text),
	                 0);
	reopen();

	char *kept = contents(KEY_FILE);

	assert_string_equal(key, kept);
	assert_int_equal(file_size(path_in(dir, "scratch-abc").text), -1);
	free(kept);
	free(key);
}

static void a_corrupt_or_emptied_store_is_not_started_afresh(void **state UNUSED)
{
	close_store();
	assert_int_equal(truncate(path_in(dir, STORE_FILE).text, 5000), 0);
	assert_refused_untouched(STORE_FILE, "corrupt");
	must(file_write(dir, STORE_FILE, "", 0, &err));
	assert_refused_untouched(STORE_FILE, "--restore");
}

static void writes_resume_when_there_is_room_again(void **state UNUSED)
{
	struct run *run = sample_run("uptime", "up");
	struct rlimit before;

	getrlimit(RLIMIT_FSIZE, &before);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, before.rlim_max});

	bool saved = store_run_save(store, run, &err);

	setrlimit(RLIMIT_FSIZE, &before);
	must_fail(saved, REASON_STORE_FAILED, "File too large");
	assert_int_equal(run->id, 0);
	assert_int_equal(save_run(run), 1);
	assert_int_equal(verified(NULL).records, 1);
}

static void a_store_that_was_moved_away_takes_no_writes(void **state UNUSED)
{
	struct run *run = sample_run("uptime", "up");

	assert_int_equal(rename(path_in(dir, STORE_FILE).text, path_in(dir, "away").text), 0);
	must_fail(store_run_save(store, run, &err), REASON_STORE_FAILED, "moved");
	assert_int_equal(rename(path_in(dir, "away").text, path_in(dir, STORE_FILE).text), 0);
	assert_int_equal(save_run(run), 1);
}

/* The child acknowledges each run once it is stored, and now and then rotates the key. */
static void write_until_killed(int acknowledgements)
{
	store = store_open(dir, &no_kinds, &err);
	for (int i = 1; store; i++) {
		int64_t id = add_run("uptime", "up");

		if (!write_all(acknowledgements, &id, sizeof(id)))
			break;
		if (i % 2)
			json_decref(store_rotate_key(store, "root", &err));
	}
	_exit(1);
}

static void nothing_acknowledged_is_lost_to_a_kill(void **state UNUSED)
{
	unsigned seed = 7;

	save_password(1, "hunter2");
	for (int round = 0; round < 40; round++) {
		struct verification before = verified(NULL);
		int64_t id, last = 0;
		int ends[2], status;

		close_store();
		assert_int_equal(pipe(ends), 0);

		pid_t child = fork();

		if (child == 0)
			write_until_killed(ends[1]);
		close(ends[1]);
		assert_int_equal(read(ends[0], &last, sizeof(last)), sizeof(last));
		usleep((useconds_t)rand_r(&seed) % 6000);
		kill(child, SIGKILL);
		waitpid(child, &status, 0);
		assert_true(WIFSIGNALED(status));
		while (read(ends[0], &id, sizeof(id)) == sizeof(id))
			last = id;
		close(ends[0]);
		reopen();
		assert_true(ask("SELECT max(id) FROM runs WHERE status = 'succeeded'") >= last);
		assert_int_equal(ask("SELECT count(*) FROM runs WHERE status = 'running'"), 0);
		assert_password(1, "hunter2");
		verified(before.head);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(a_run_comes_back_byte_for_byte),
		store_test(every_field_of_a_run_has_its_column),
		store_test(unfinished_runs_read_interrupted),
		store_test(deleting_a_vm_takes_its_secrets_and_leaves_its_runs),
		store_test(secrets_are_sealed_to_their_vm_and_field),
		store_test(grants_settings_and_stopped_chats_are_kept),
		store_test(a_transaction_is_all_or_nothing),
		store_test(files_are_private_whatever_the_umask),
		store_test(a_newer_store_is_refused_untouched),
		store_test(so_is_one_whose_log_alone_is_newer),
		store_test(a_store_that_is_too_old_is_not_called_corrupt),
		store_test(a_missing_or_wrong_key_is_never_replaced),
		store_test(a_crash_during_creation_leaves_a_usable_directory),
		store_test(a_corrupt_or_emptied_store_is_not_started_afresh),
		store_test(writes_resume_when_there_is_room_again),
		store_test(a_store_that_was_moved_away_takes_no_writes),
		store_test(nothing_acknowledged_is_lost_to_a_kill),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
