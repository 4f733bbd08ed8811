/* Tampering is named, and nothing that the service itself does looks like tampering. */
#include "tests/unit/store_fixture.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "core/store/backup.h"
#include "core/store/erase.h"
#include "core/store/record.h"

#define DAY_MS (INT64_C(24) * 3600 * 1000)

/* Links 1-2 are run 1, 3 is audit entry 1, 4-5 run 2, 6 audit entry 2, and 7-8 run 3. */
static void add_history(void)
{
	add_run("uptime", "up");
	add_audit("vm.upsert");
	add_run("id", "uid=0");
	add_audit("vm.test");
	add_run("df", "full");
}

static void every_column_is_covered(void **state UNUSED)
{
	const struct table *const tables[] = {&run_table, &approval_table, &audit_table};

	add_run("uptime", "up");
	add_audit("vm.upsert");

	struct approval *approval = add_approval("rm x");

	for (size_t t = 0; t < ARRAY_LEN(tables); t++) {
		const char *name = tables[t]->name;
		char *record = xasprintf("%s %s", tables[t]->kind, t == 1 ? approval->id : "1");
		char *sql = xasprintf("SELECT count(*) FROM pragma_table_info('%s') "
		                      "WHERE name NOT IN ('link', 'number')",
		                      name);

		assert_int_equal(ask(sql), tables[t]->field_count);
		for (size_t i = 1; i < tables[t]->field_count; i++) {
			char *alter = xasprintf("CREATE TABLE kept AS SELECT * FROM %s;"
			                        "UPDATE %s SET \"%s\" = ifnull(\"%s\", '') || '1'",
			                        name, name, tables[t]->fields[i].name,
			                        tables[t]->fields[i].name);
			char *undo = xasprintf(
				"REPLACE INTO %s SELECT * FROM kept; DROP TABLE kept", name);

			edit(alter);
			assert_broken_at(record, "was altered");
			edit(undo);
			free(alter);
			free(undo);
		}
		assert_int_equal(verified(NULL).records, 3);
		free(record);
		free(sql);
	}
	approval_free(approval);
}

static void each_kind_of_tampering_is_named(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{"DELETE FROM runs WHERE id = 2", "run 2", "was removed"},
		{"DELETE FROM audit WHERE id = 1", "audit entry 1", "was removed"},
		{"DELETE FROM runs WHERE id = 2; DELETE FROM chain WHERE id IN (4, 5)", "run 2",
	         "was removed"},
		{"DELETE FROM chain WHERE id = 3", "audit entry 1", "link removed"},
		{"DELETE FROM chain WHERE id = 1", "link 1", "was removed"},
		{"DELETE FROM chain WHERE id > 6", "run 3", "cut off"},
		{"DELETE FROM chain", "run 1", "inserted"},
		{"UPDATE runs SET stdout = 'x' WHERE id > 1", "run 2", "was altered"},
		{"UPDATE runs SET vm = CAST(vm AS BLOB) WHERE id = 2", "run 2", "was altered"},
		{"UPDATE runs SET id = 9 WHERE id = 2", "run 2", "was removed"},
		{"UPDATE runs SET link = 8 WHERE id = 2", "run 2", "was altered"},
		{"UPDATE runs SET link = 99 WHERE id = 2", "run 2", "was altered"},
		{"UPDATE chain SET time_ms = 1 WHERE id = 4", "run 2", "link that was altered"},
		{"INSERT INTO runs (command, status) VALUES ('x', 'succeeded')", "run 4",
	         "inserted"},
		{"INSERT INTO runs (id, link, status) VALUES (-1, 2, 'failed')", "run -1",
	         "inserted"},
		{"INSERT INTO audit (action) VALUES ('x')", "audit entry 3", "inserted"},
		{"INSERT INTO approvals (id, state) VALUES ('a-fake', 'pending')",
	         "approval a-fake", "inserted"},
		/* Starting the service must not turn these into honest, interrupted runs. */
		{"INSERT INTO runs (command, status) VALUES ('x', 'running')", "run 4", "inserted"},
		{"UPDATE runs SET status = 'running' WHERE id = 2", "run 2", "was altered"},
		{"UPDATE runs SET status = 'running', link = 4, stdout = '', stdout_bytes = 0 "
	         "WHERE id = 2",
	         "run 2", "was altered"},
		/* Nor can anyone else pass an erasure off as the service's. */
		{"UPDATE runs SET redacted = 1, command = '[redacted]', stdout = '' WHERE id = 2",
	         "run 2", "was altered"},
		{"DELETE FROM runs WHERE id = 1; INSERT INTO chain SELECT 9, time_ms, 'retention', "
	         "2, "
	         "0, digest, hash FROM chain WHERE id = 8",
	         "retention 2", "inserted"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		close_fixture(NULL);
		open_fixture(NULL);
		add_history();
		edit(cases[i][0]);
		reopen();
		assert_broken_at(cases[i][1], cases[i][2]);
	}
}

static void a_cut_off_tail_shows_against_a_kept_head(void **state UNUSED)
{
	struct verification empty = verified(NULL);

	add_history();

	struct verification older = verified(empty.head);

	add_run("reboot", "");

	struct verification latest = verified(older.head), check = {.known_head = latest.head};

	edit("DELETE FROM runs WHERE id = 4; DELETE FROM chain WHERE id > 8");
	verified(older.head);
	must_fail(store_verify(store, &check, &err), REASON_CHAIN_BROKEN, "cut off");
	check.known_head = "abc";
	must_fail(store_verify(store, &check, &err), REASON_INVALID, "64 hex digits");
}

static void count_approval(void *count, struct approval *approval)
{
	++*(int *)count;
	approval_free(approval);
}

static void an_altered_request_cannot_be_used(void **state UNUSED)
{
	struct approval *approval = add_approval("rm x"), *loaded;
	int open = 0;

	approval_free(add_approval("rm y"));
	must(loaded = store_approval_load(store, approval->id, &err));
	assert_true(json_equal(loaded->exact, approval->exact));
	edit("UPDATE approvals SET required = 5 WHERE number = 1");
	must_fail(store_approval_load(store, approval->id, &err), REASON_CHAIN_BROKEN, "altered");
	must(store_approvals_load_open(store, count_approval, &open, &err));
	assert_int_equal(open, 1);
	approval_free(loaded);
	approval_free(approval);
}

static void redact(int64_t id)
{
	json_t *changed = store_redact(store, id, "root", "leaked", &err);

	must(changed);
	json_decref(changed);
}

static int64_t add_run_of(const struct approval *approval, enum run_status status, const char *out)
{
	struct run *run = sample_run(approval->command, out);

	run->approval = xstrdup(approval->id);
	run->message = xstrdup(approval->command);
	run->status = status;
	return save_run(run);
}

static void redaction_reaches_the_request_and_its_other_runs(void **state UNUSED)
{
	struct approval *approval = add_approval("login s3cretword");
	int64_t held = add_run_of(approval, RUN_BLOCKED, "");

	must_fail(store_redact(store, held, "root", NULL, &err), REASON_BUSY, "a decision");
	approval->state = APPROVAL_APPROVED;
	must(store_approval_save(store, approval, &err));

	int64_t ran = add_run_of(approval, RUN_SUCCEEDED, "echoed s3cretword");

	add_run_of(approval, RUN_RUNNING, "harmless");
	must_fail(store_redact(store, ran, "root", NULL, &err), REASON_BUSY,
	          "Run 3 hasn't finished");
	assert_int_equal(ask("SELECT count(*) FROM runs WHERE redacted"), 0);
	reopen();

	struct verification before = verified(NULL);

	redact(ran);
	assert_true(store_scrub(store));
	assert_false(any_file_holds("s3cretword"));
	assert_int_equal(ask("SELECT count(*) FROM runs WHERE redacted"), 3);
	assert_int_equal(ask("SELECT id FROM runs WHERE stdout = 'harmless'"), 3);
	assert_int_equal(ask("SELECT count(*) FROM secrets WHERE owner LIKE 'approval:%'"), 0);
	assert_int_equal(ask("SELECT count(*) FROM audit WHERE action = 'run.redact'"), 1);
	verified(before.head);
	approval_free(approval);
}

/* Rows move between pages as their neighbours grow and shrink, which might leave copies. */
static void redaction_leaves_no_copy_in_any_file(void **state UNUSED)
{
	enum {
		RUNS = 600,
		AT_ONCE = 12
	};
	struct run *running[AT_ONCE] = {0};
	struct tidy *tidy = tidy_new(store);
	unsigned seed = 1;

	for (int i = 0; i < RUNS + AT_ONCE; i++) {
		struct run **slot = &running[i < RUNS ? rand_r(&seed) % AT_ONCE : i - RUNS];

		if (*slot) {
			(*slot)->status = RUN_SUCCEEDED;
			buf_addf(&(*slot)->output[STREAM_OUT], "%*s%s",
			         rand_r(&seed) % (i % 7 ? 1500 : 20000), "", (*slot)->command);
			save_run(*slot);
		}
		if (i >= RUNS)
			continue;
		*slot = sample_run(i % 3 ? "uptime" : "echo QZXsecret \u00df\u00f8\u00fe", "");
		(*slot)->status = RUN_RUNNING;
		must(store_run_save(store, *slot, &err));
	}
	tidy_fully(tidy);
	for (int id = 1; id <= RUNS; id += 3)
		redact(id);
	tidy_fully(tidy);
	assert_false(any_file_holds("QZXsecret"));
	assert_false(any_file_holds("\u00f8\u00fe"));
	verified(NULL);
	tidy_free(tidy);
}

static void redaction_does_not_hide_tampering(void **state UNUSED)
{
	add_history();
	edit("UPDATE runs SET user = 'bob' WHERE id = 2");
	must_fail(store_redact(store, 2, "root", NULL, &err), REASON_CHAIN_BROKEN, "altered");
	assert_broken_at("run 2", "was altered");
}

static void retain_since(int64_t cutoff)
{
	struct retention retention = {.user = "root", .days = 1, .now = cutoff + DAY_MS};

	while (!retention.done)
		must(store_retain(store, &retention, &err));
}

static int64_t next_millisecond(void)
{
	int64_t now = clock_wall_ms();

	while (clock_wall_ms() == now)
		usleep(200);
	return now + 1;
}

static void retention_removes_only_what_is_old_and_closed(void **state UNUSED)
{
	struct approval *pending = add_approval("rm x"), *denied = add_approval("rm oldword");
	struct run *running = sample_run("sleep 9", "");

	denied->state = APPROVAL_DENIED;
	running->status = RUN_RUNNING;
	must(store_approval_save(store, denied, &err) && store_run_save(store, running, &err));
	add_run("echo oldword", "oldword");
	add_audit("vm.upsert");

	struct verification old = verified(NULL);
	int64_t cutoff = next_millisecond();

	add_run("uptime", "up");
	retain_since(cutoff);
	retain_since(cutoff);
	assert_true(store_scrub(store));
	assert_false(any_file_holds("oldword"));
	assert_int_equal(ask("SELECT group_concat(id, '') FROM runs"), 13);
	assert_int_equal(ask("SELECT count(*) FROM approvals WHERE state = 'pending'"), 1);
	assert_true(ask("SELECT min(action = 'retention.apply') FROM audit"));
	running->status = RUN_FAILED;
	save_run(running);
	verified(old.head);
	assert_int_equal(add_run("id", ""), 4);
	edit("DELETE FROM approvals");

	char *record = xasprintf("approval %s", pending->id);

	assert_broken_at(record, "was removed");
	free(record);
	approval_free(pending);
	approval_free(denied);
}

static void a_clock_that_was_ahead_neither_blocks_retention_nor_hastens_it(void **state UNUSED)
{
	add_history();
	edit("UPDATE chain SET time_ms = time_ms * 2 WHERE id IN (1, 2, 7, 8)");
	retain_since(next_millisecond());
	assert_int_equal(ask("SELECT group_concat(id, '') FROM runs"), 3);
}

static void a_long_retention_pass_is_verifiable_after_each_step(void **state UNUSED)
{
	struct tidy *tidy = tidy_new(store);

	must(store_begin(store, &err));
	for (int i = 0; i < 1500; i++)
		save_run(sample_run("echo \u00df\u00f8\u00fe", ""));
	must(store_end(store, true, &err));
	tidy_fully(tidy);

	struct retention retention = {
		.user = "root", .days = 1, .now = next_millisecond() + DAY_MS};

	for (int step = 0; !retention.done; step++) {
		must(store_retain(store, &retention, &err));
		assert_int_not_equal(ask("SELECT count(*) FROM audit"), 0);
		if (step < 3)
			verified(NULL);
	}
	assert_int_equal(ask("SELECT new ->> 'runs' FROM audit WHERE new ->> 'complete'"), 1500);
	tidy_fully(tidy);
	assert_false(any_file_holds("\u00f8\u00fe"));
	assert_int_equal(add_run("id", ""), 1501);
	verified(NULL);
	tidy_free(tidy);
}

static struct path rotate(void)
{
	json_t *result = store_rotate_key(store, "root", &err);
	struct path retired;

	must(result);
	snprintf(retired.text, sizeof(retired.text), "%s", field_text(result, "retired_key_file"));
	json_decref(result);
	return retired;
}

static void rotation_keeps_secrets_and_heads(void **state UNUSED)
{
	struct approval *approval = add_approval("rm x"), *loaded;

	save_password(1, "hunter2");
	add_history();

	struct verification before = verified(NULL);
	struct path retired = rotate(), key = path_in(dir, KEY_FILE);

	assert_password(1, "hunter2");
	add_run("id", "");
	close_store();
	/* As after a crash between the commit and the renaming. */
	assert_int_equal(rename(key.text, path_in(dir, NEXT_KEY_FILE).text), 0);
	assert_int_equal(rename(retired.text, key.text), 0);
	reopen();
	assert_int_equal(file_size(path_in(dir, NEXT_KEY_FILE).text), -1);
	assert_password(1, "hunter2");
	must(loaded = store_approval_load(store, approval->id, &err));
	assert_true(json_equal(loaded->exact, approval->exact));
	verified(before.head);
	retired = rotate();
	close_store();
	assert_int_equal(rename(retired.text, key.text), 0);
	must_fail(store_open(dir, &no_kinds, &err), REASON_STORE_FAILED, "wrong master key");
	approval_free(loaded);
	approval_free(approval);
}

static struct backup back_up(void)
{
	struct backup backup;
	struct buf bytes = {0};

	must(store_backup(store, NULL, &backup, &err));
	must(read_all(backup.fd, "backup", 1 << 24, &bytes, &err));
	must(file_write(dir, "backup.db", bytes.data, bytes.len, &err));
	close(backup.fd);
	buf_free(&bytes);
	return backup;
}

static bool restore(const char *into, const char *key_file)
{
	json_t *result =
		store_restore(into, path_in(dir, "backup.db").text, key_file, &no_kinds, &err);

	json_decref(result);
	return result != NULL;
}

static void a_restore_works_across_a_rotation_and_keeps_the_old_store(void **state UNUSED)
{
	glob_t aside;

	save_password(1, "hunter2");
	add_history();
	approval_free(add_approval("rm x"));

	struct backup backup = back_up();
	struct path retired = rotate();

	add_run("echo later", "");
	close_store();
	must(restore(dir, NULL));
	unlink(retired.text);
	reopen();
	assert_password(1, "hunter2");
	assert_int_equal(ask("SELECT count(*) FROM runs"), 3);
	assert_int_equal(ask("SELECT count(*) FROM approvals WHERE state = 'void'"), 1);
	assert_int_equal(ask("SELECT count(*) FROM audit WHERE action = 'store.restore'"), 1);
	verified(backup.head);
	assert_true(any_file_holds("echo later"));
	assert_int_equal(glob(path_in(dir, "replaced-*/" STORE_FILE).text, 0, NULL, &aside), 0);
	globfree(&aside);
}

static void a_restore_elsewhere_needs_the_key(void **state UNUSED)
{
	struct path elsewhere = path_in(dir, "elsewhere");

	save_password(1, "hunter2");
	back_up();
	close_store();
	assert_int_equal(mkdir(elsewhere.text, 0700), 0);
	must_fail(restore(elsewhere.text, NULL), REASON_STORE_FAILED, "--key-file");
	must(restore(elsewhere.text, path_in(dir, KEY_FILE).text));
	must(store = store_open(elsewhere.text, &no_kinds, &err));
	assert_password(1, "hunter2");
}

static void an_interrupted_restore_is_not_taken_for_a_new_store(void **state UNUSED)
{
	add_history();
	back_up();
	close_store();
	assert_int_equal(rename(path_in(dir, STORE_FILE).text, path_in(dir, RESTORING_FILE).text),
	                 0);
	must_fail(store_open(dir, &no_kinds, &err), REASON_STORE_FAILED, "was interrupted");
	must(restore(dir, NULL));
	reopen();
	assert_int_equal(ask("SELECT count(*) FROM runs"), 3);
}

static void a_bad_backup_replaces_nothing(void **state UNUSED)
{
	add_history();
	back_up();
	add_run("echo later", "");
	close_store();
	edit_file("backup.db", "UPDATE runs SET user = 'bob' WHERE id = 2");
	must_fail(restore(dir, NULL), REASON_CHAIN_BROKEN, "run 2 was altered");
	assert_int_equal(truncate(path_in(dir, "backup.db").text, 9000), 0);
	must_fail(restore(dir, NULL), REASON_STORE_FAILED, "Try another backup");
	reopen();
	assert_int_equal(ask("SELECT count(*) FROM runs"), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(every_column_is_covered),
		store_test(each_kind_of_tampering_is_named),
		store_test(a_cut_off_tail_shows_against_a_kept_head),
		store_test(an_altered_request_cannot_be_used),
		store_test(redaction_reaches_the_request_and_its_other_runs),
		store_test(redaction_leaves_no_copy_in_any_file),
		store_test(redaction_does_not_hide_tampering),
		store_test(retention_removes_only_what_is_old_and_closed),
		store_test(a_clock_that_was_ahead_neither_blocks_retention_nor_hastens_it),
		store_test(a_long_retention_pass_is_verifiable_after_each_step),
		store_test(rotation_keeps_secrets_and_heads),
		store_test(a_restore_works_across_a_rotation_and_keeps_the_old_store),
		store_test(a_restore_elsewhere_needs_the_key),
		store_test(an_interrupted_restore_is_not_taken_for_a_new_store),
		store_test(a_bad_backup_replaces_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
