/* A store in a directory of its own, for each test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <ftw.h>
#include <glob.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/json.h"
#include "core/policy/run_kind.h"
#include "core/store/db.h"
#include "core/store/files.h"
#include "core/store/tidy.h"
#include "core/store/verify.h"

static const struct kinds no_kinds;
static char dir[PATH_MAX];
static struct store *store;
static struct error err;

#define must(call) \
	do { \
		if (!(call)) \
			fail_msg("%s: %s", #call, err.message); \
	} while (0)

#define must_fail(call, expected, words) \
	do { \
		assert_false(call); \
		if (err.reason != (expected) || !strstr(err.message, words)) \
			fail_msg("%s: %s: %s", #call, reason_name(err.reason), err.message); \
	} while (0)

#define store_test(test) cmocka_unit_test_setup_teardown(test, open_fixture, close_fixture)

static inline void close_store(void)
{
	store_close(store);
	store = NULL;
}

static inline void reopen(void)
{
	close_store();
	must(store = store_open(dir, &no_kinds, &err));
}

static inline int open_fixture(void **state UNUSED)
{
	snprintf(dir, sizeof(dir), "%s/sandboxvm-store-XXXXXX",
	         getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
	assert_non_null(mkdtemp(dir));
	reopen();
	return 0;
}

static inline int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                               struct FTW *walk UNUSED)
{
	return remove(path);
}

static inline int close_fixture(void **state UNUSED)
{
	close_store();
	return nftw(dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Goes behind the store's back. */
static inline void edit_file(const char *name, const char *sql)
{
	struct db db;

	db_open(&db, path_in(dir, name).text, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
	db_script(&db, sql);
	must(db_check(&db, &err));
	db_close(&db);
}

static inline void edit(const char *sql)
{
	edit_file(STORE_FILE, sql);
}

static inline int64_t ask(const char *sql)
{
	struct db db;

	db_open(&db, path_in(dir, STORE_FILE).text, SQLITE_OPEN_READONLY);

	int64_t answer = db_get(&db, sql);

	must(db_check(&db, &err));
	db_close(&db);
	return answer;
}

/* In a child: closing a descriptor here would drop the store's locks. */
static inline bool any_file_holds(const char *text)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		execlp("grep", "grep", "-rqaF", "--", text, dir, (char *)NULL);
		_exit(2);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_in_range(WEXITSTATUS(status), 0, 1);
	return WEXITSTATUS(status) == 0;
}

static inline struct run *sample_run(const char *command, const char *output)
{
	struct run *run = run_new();

	run->target = (struct target){.kind = TARGET_VM, .id = 1};
	run->vm = xstrdup("web1");
	run->user = xstrdup("alice");
	run->kind = xstrdup("command");
	run->trigger = xstrdup("manual");
	run->command = xstrdup(command);
	run->status = RUN_SUCCEEDED;
	run->exit_code = 0;
	buf_adds(&run->output[STREAM_OUT], output);
	run->output_bytes[STREAM_OUT] = (int64_t)strlen(output);
	return run;
}

/* Frees run. */
static inline int64_t save_run(struct run *run)
{
	must(store_run_save(store, run, &err));

	int64_t id = run->id;

	run_free(run);
	return id;
}

/* As the service does it: once when it starts, and again when it ends. */
static inline int64_t add_run(const char *command, const char *output)
{
	struct run *run = sample_run(command, "");

	run->status = RUN_RUNNING;
	must(store_run_save(store, run, &err));
	run->status = RUN_SUCCEEDED;
	buf_adds(&run->output[STREAM_OUT], output);
	run->output_bytes[STREAM_OUT] = (int64_t)strlen(output);
	return save_run(run);
}

static inline struct approval *add_approval(const char *command)
{
	struct approval *approval = approval_new();

	approval->kind = xstrdup("command");
	approval->command = xstrdup(command);
	approval->requested_by = xstrdup("alice");
	approval->exact = json_pack("{ss}", "command", "the exact text");
	json_array_append_new(approval->targets,
	                      json_pack("{ssss}", "name", "web1", "target", "vm:1"));
	must(store_approval_save(store, approval, &err));
	return approval;
}

static inline void add_audit(const char *action)
{
	must(store_audit_add(store, "root", action, "web1", json_true(), json_false(), &err));
}

static inline void save_password(int64_t vm_id, const char *password)
{
	struct credential credential;

	credential_init(&credential);
	buf_adds(&credential.secrets[SECRET_PASSWORD], password);
	must(store_credential_save(store, vm_id, &credential, &err));
	credential_wipe(&credential);
}

static inline void assert_password(int64_t vm_id, const char *password)
{
	struct credential credential;

	credential_init(&credential);
	must(store_credential_load(store, vm_id, &credential, &err));
	assert_string_equal(buf_str(&credential.secrets[SECRET_PASSWORD]), password);
	credential_wipe(&credential);
}

static inline struct verification verified(const char *known_head)
{
	struct verification verification = {.known_head = known_head};

	must(store_verify(store, &verification, &err));
	return verification;
}

static inline void assert_broken_at(const char *record, const char *finding)
{
	struct verification verification = {0};

	must_fail(store_verify(store, &verification, &err), REASON_CHAIN_BROKEN, finding);
	assert_string_equal(verification.record, record);
}

static inline void tidy_fully(struct tidy *tidy)
{
	struct tidy_outcome outcome;

	do {
		tidy_step(tidy, true, NULL, &outcome);
		assert_string_equal(outcome.error.message, "");
	} while (outcome.more);
	assert_true(outcome.index_is_clean);
	assert_true(store_scrub(store));
}
