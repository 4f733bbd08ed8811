/* Every store that a release has written still opens, whole. */
#include "tests/unit/store_fixture.h"

static void load_dump(const char *path, const char *key)
{
	struct buf sql = {0};

	close_store();
	unlink(path_in(dir, STORE_FILE).text);
	must(read_file(path, 1 << 20, &sql, &err));
	edit(sql.data);
	must(file_write(dir, KEY_FILE, key, strlen(key), &err));
	reopen();
	buf_free(&sql);
}

static void check_vm(void *count, struct vm *vm)
{
	++*(int *)count;
	assert_string_equal(vm->host, "10.0.0.4");
	assert_string_equal(vm->fingerprint, "SHA256:example");
	assert_true(vm->strict && vm->policy == POLICY_REVIEWED && strlist_has(&vm->tags, "prod"));
	assert_password(vm->id, "example password");
	vm_free(vm);
}

/* It has been through retention, a redaction and a rotation, and ends with an unfinished run. */
static void format_5_opens_whole(void **state UNUSED)
{
	const char *head = "3a6c1829b4c69a290b03f7d2f0b1f233e34c0f0ab78922584f4e83ae879778e2";
	struct grants grants = {0};
	struct approval *approval;
	struct run *run;
	json_t *settings;
	int vms = 0;

	load_dump("tests/unit/store_format_5.sql", "qw880lyOCBZSBmk3hL+R0lZsKrimdFCQkcRwchH6JnM=");
	assert_int_equal(verified(head).records, 7);
	must(store_vms_load(store, check_vm, &vms, &err));
	assert_int_equal(vms, 1);
	must(store_grants_load(store, &grants, &err));
	assert_non_null(grants_find(&grants, "%ops", ROLE_OPERATOR));
	must(settings = store_settings_load(store, &err));
	assert_true(field_is(settings, "approval_ttl_seconds", "600"));
	must(approval = store_approval_load(store, "a-tsbc", &err));
	assert_true(field_is(approval->exact, "command", "the exact text"));
	assert_int_equal(json_array_size(approval->decisions), 1);
	must(run = store_run_load(store, 2, &err));
	assert_memory_equal(run->output[STREAM_OUT].data, "caf\351\0end", 8);
	assert_int_equal(ask("SELECT id FROM runs WHERE reason = 'interrupted'"), 4);
	assert_int_equal(add_run("uptime", "up"), 5);
	verified(head);
	run_free(run);
	approval_free(approval);
	json_decref(settings);
	grants_free(&grants);
}

int main(void)
{
	const struct CMUnitTest tests[] = {store_test(format_5_opens_whole)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
