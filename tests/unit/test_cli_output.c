/* What the command line makes of text from outside: exports, folding, and a terminal's filter. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "cli/relay.h"
#include "client/export.h"
#include "client/fold.h"

static void csv_cells_are_never_formulas(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"plain", "plain"},
		{"=1+1", "'=1+1"},
		{"-rf", "'-rf"},
		{"@all", "'@all"},
		{" \n+1", "\"' \n+1\""},
		{"\tx", "\"'\tx\""},
		{"\r=1", "\\r=1"},
		{"\uff1d1", "'\uff1d1"},
		{"a,\"b\"", "\"a,\"\"b\"\"\""},
		{"a\033[2J\u202e", "a\\x1b[2J\\u202e"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct exporter exporter = {.kind = EXPORT_AUDIT, .format = EXPORT_CSV};
		json_t *entry =
			json_pack("{si ss s{si}}", "id", 7, "target", cases[i][0], "new", "n", 1);
		char *wanted = xasprintf("7,,,,%s,,\"{\"\"n\"\":1}\"\r\n", cases[i][1]);
		struct buf out = {0};

		export_item(&exporter, entry, &out);
		assert_string_equal(out.data, wanted);
		buf_free(&out);
		free(wanted);
		json_decref(entry);
	}
}

static void json_hides_nothing_and_loses_nothing(void **state UNUSED)
{
	json_t *value = json_pack("{ss}", "t", "\u00e9\x7f\xc2\x9b\u202e\U000e0041\033");
	struct buf out = {0};

	export_json_line(&out, value);
	assert_string_equal(out.data,
	                    "{\"t\":\"\u00e9\\u007f\\u009b\\u202e\\udb40\\udc41\\u001B\"}\n");

	json_t *again = json_loads(out.data, 0, NULL);

	assert_true(json_equal(value, again));
	json_decref(again);
	json_decref(value);
	buf_free(&out);
}

static void add_run(struct fold *fold, const char *vm, const char *status, const char *output)
{
	json_t *run = json_pack("{ss ss ss ss}", "vm", vm, "status", status, "stdout", output,
	                        "stderr", "");

	fold_add(fold, run);
	json_decref(run);
}

static void only_identical_results_fold(void **state UNUSED)
{
	static const char *const wanted[] = {"web2,web10", "db1", "web1"};
	struct fold fold = {0};

	add_run(&fold, "web1", "failed", "same");
	add_run(&fold, "db1", "succeeded", "other");
	add_run(&fold, "web10", "succeeded", "same");
	add_run(&fold, "web2", "succeeded", "same");
	fold_sort(&fold);
	assert_int_equal(fold.len, ARRAY_LEN(wanted));
	for (size_t i = 0; i < fold.len; i++) {
		char *names = strlist_join(&fold.groups[i].vms, ",");

		assert_string_equal(names, wanted[i]);
		free(names);
	}
	fold_free(&fold);
}

static void a_terminal_gets_only_colours_however_output_is_split(void **state UNUSED)
{
	const char *text =
		"\033[1;31m\033[Kr\u00e9d\033[m\r\n\033]52;c;x\a\033[2J1\r2\xe9\u202e\033[";
	const char *wanted =
		"\033[1;31mr\u00e9d\033[m\n\\x1b]52;c;x\\x07\\x1b[2J1\n2\\xe9\\u202e\\x1b[";

	for (size_t split = 0; split <= strlen(text); split++) {
		struct relay relay = {0};
		struct buf out = {0};

		relay_filter(&relay, text, split, false, &out);
		relay_filter(&relay, text + split, strlen(text) - split, true, &out);
		assert_string_equal(out.data, wanted);
		buf_free(&relay.held);
		buf_free(&out);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(csv_cells_are_never_formulas),
		cmocka_unit_test(json_hides_nothing_and_loses_nothing),
		cmocka_unit_test(only_identical_results_fold),
		cmocka_unit_test(a_terminal_gets_only_colours_however_output_is_split),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
