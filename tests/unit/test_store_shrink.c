/* The space that retention frees goes back to the file system. */
#include "tests/unit/store_fixture.h"

#include "base/clock.h"
#include "core/store/erase.h"
#include "core/store/reader.h"
#include "core/store/shrink.h"

enum {
	LARGE_RUNS = 40,
	LARGE_BYTES = 200 * 1000,
	SMALL_FILE_BYTES = 512 * 1024,
	DAY_MS = 24 * 3600 * 1000,
};

static int64_t size_of(const char *name)
{
	return file_size(path_in(dir, name).text);
}

static void add_large_runs(void)
{
	struct buf output = {0};

	for (unsigned line = 0; output.len < LARGE_BYTES; line++)
		buf_addf(&output, "%x\n", line * 2654435761U);
	must(store_begin(store, &err));
	for (int i = 0; i < LARGE_RUNS; i++)
		save_run(sample_run("dmesg", output.data));
	must(store_end(store, true, &err));
	buf_free(&output);
}

static void delete_all_history(void)
{
	struct retention retention = {
		.user = "root", .days = 1, .now = clock_wall_ms() + 2 * (int64_t)DAY_MS};

	while (ask("SELECT count(*) FROM runs"))
		must(store_retain(store, &retention, &err));
}

static void shrink_in_place(void)
{
	assert_int_equal(store_shrink_need(store), SHRINK_IN_PLACE);
	for (bool done = false; !done;)
		must(store_shrink(store, &done, &err));
	assert_true(store_scrub(store));
	assert_in_range(size_of(STORE_FILE), 1, SMALL_FILE_BYTES);
	assert_int_equal(store_shrink_need(store), SHRINK_NOTHING);
}

static void the_store_and_its_index_shrink(void **state UNUSED)
{
	struct tidy *tidy = tidy_new(store);

	add_large_runs();
	tidy_fully(tidy);
	tidy_free(tidy);

	int64_t full_index = size_of(INDEX_FILE);

	tidy = tidy_new(store);
	delete_all_history();
	shrink_in_place();
	tidy_fully(tidy);
	assert_in_range(size_of(INDEX_FILE), 1, full_index / 2);
	tidy_free(tidy);
	must(store_check(store, &err));
	verified(NULL);
}

/* As a release made it, but full of space that retention has freed. */
static struct store_copy *copy_of_old_file(void)
{
	struct store_copy *copy;

	close_store();
	edit("PRAGMA auto_vacuum = NONE; VACUUM");
	reopen();
	add_large_runs();
	delete_all_history();
	assert_int_equal(store_shrink_need(store), SHRINK_BY_COPY);
	add_run("echo plumtree", "plumtree");
	must(store_setting_save(store, "syslog", "true", &err));
	must(copy = store_copy_make(store, NULL, &err));
	return copy;
}

static void a_copy_takes_over_with_all_that_was_written_meanwhile(void **state UNUSED)
{
	struct store_copy *copy = copy_of_old_file();
	int64_t redacted = LARGE_RUNS + 1;

	json_decref(store_redact(store, redacted, "root", NULL, &err));
	add_run("uptime", "up");
	approval_free(add_approval("rm x"));
	save_password(1, "hunter2");
	must(store_setting_save(store, "syslog", NULL, &err));

	struct verification before = verified(NULL);

	must(store_copy_swap_in(store, copy, &err));
	store_copy_free(copy);
	assert_in_range(size_of(STORE_FILE), 1, SMALL_FILE_BYTES);
	assert_false(any_file_holds("plumtree"));
	assert_int_equal(verified(before.head).records, before.records);
	assert_password(1, "hunter2");
	assert_int_equal(ask("SELECT count(*) FROM settings"), 0);
	assert_int_equal(add_run("uptime", "up"), redacted + 2);
	must(store_check(store, &err));

	reopen();
	add_large_runs();
	delete_all_history();
	shrink_in_place();
}

static void a_copy_waits_for_readers_and_other_programs(void **state UNUSED)
{
	struct store_copy *copy = copy_of_old_file();
	struct reader *reader = reader_take(store, NULL);
	struct db other;

	must_fail(store_copy_swap_in(store, copy, &err), REASON_BUSY, "reading");
	must(reader_return(reader, &err));
	db_open(&other, path_in(dir, STORE_FILE).text, SQLITE_OPEN_READONLY);
	db_run(&other, "SELECT id FROM runs");
	must_fail(store_copy_swap_in(store, copy, &err), REASON_BUSY, "reading");
	db_close(&other);
	add_run("uptime", "up");
	must(store_copy_swap_in(store, copy, &err));
	store_copy_free(copy);
	assert_int_equal(ask("SELECT count(*) FROM runs"), 2);
	verified(NULL);
}

static void a_copy_that_retention_overtook_is_refused(void **state UNUSED)
{
	struct store_copy *copy = copy_of_old_file();

	add_large_runs();
	delete_all_history();
	must_fail(store_copy_swap_in(store, copy, &err), REASON_CANCELLED, "Retention");
	store_copy_free(copy);
	add_run("uptime", "up");
	verified(NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(the_store_and_its_index_shrink),
		store_test(a_copy_takes_over_with_all_that_was_written_meanwhile),
		store_test(a_copy_waits_for_readers_and_other_programs),
		store_test(a_copy_that_retention_overtook_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
