#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "client/typed_line.h"
#include "protocol/directory.h"

static void a_line_is_unfinished_only_if_more_could_mend_it(void **state UNUSED)
{
	static const char *const unfinished[] = {
		"echo 'a",    "echo \"a $(b", "ls |",  "a &&",      "a ||\n",
		"ls \\",      "if a; then",   "{ a",   "case x in", "cat <<E",
		"cat <<E\nx", "echo `a",      "f() {", "(a",        "echo ${a",
	};
	static const char *const wrong[] = {"ls )", "fi",       "a | | b", "a;; b",
	                                    "ls >", "echo `'`", "fi 'a",   "cat <<E\n$(\nE"};
	static const char *const whole[] = {"ls \\\\", "cat <<E\nx\nE", "a # it's", "a &"};

	for (size_t i = 0; i < ARRAY_LEN(unfinished); i++)
		if (line_check(unfinished[i], NULL) != LINE_UNFINISHED)
			fail_msg("%s", unfinished[i]);
	for (size_t i = 0; i < ARRAY_LEN(wrong); i++)
		if (line_check(wrong[i], NULL) != LINE_WRONG)
			fail_msg("%s", wrong[i]);
	for (size_t i = 0; i < ARRAY_LEN(whole); i++)
		if (line_check(whole[i], NULL) != LINE_WHOLE)
			fail_msg("%s", whole[i]);
}

static void a_cd_counts_only_where_it_moves_the_whole_line(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{"cd", "~", ""},
		{"cd - ", "-", ""},
		{"cd \"a b\"; ls", "a b", "ls"},
		{"cd ~/x && a || b", "~/x", "a || b"},
		{"cd '~'", "./~", ""},
		{"cd -- -x # y", "-x", ""},
		{"cd $HOME/x", "~/x", ""},
		{"cd \"${HOME}\"; ls", "~", "ls"},
		{"cd ${HOME}x", NULL, ""},
		{"cd ${HOME%/*}", NULL, ""},
		{"cd ~root", NULL, ""},
		{"cd $D\nls", NULL, "ls"},
		{"cd -P a", NULL, ""},
		{"cd a*", NULL, ""},
	};
	static const char *const others[] = {"cd a || b", "cd a | b", "cd a && b &",
	                                     "(cd a)",    "ls; cd a", "cd a >f",
	                                     "X=1 cd a",  "cdx",      ""};
	struct line_cd cd;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_true(line_starts_with_cd(cases[i][0], &cd));
		assert_string_equal(cd.path ? cd.path : "?", cases[i][1] ? cases[i][1] : "?");
		assert_string_equal(cases[i][0] + cd.rest, cases[i][2]);
		free(cd.path);
	}
	for (size_t i = 0; i < ARRAY_LEN(others); i++)
		if (line_starts_with_cd(others[i], &cd))
			fail_msg("%s", others[i]);

	static const struct {
		const char *line;
		enum line_loss loss;
	} losses[] = {
		{"ls; mkdir x && cd x", LINE_LOSES_CD},
		{"ls && cd x && ls", LINE_LOSES_CD},
		{"cd x || exit", LINE_LOSES_CD},
		{"cd x 2>/dev/null", LINE_LOSES_CD},
		{"if true; then \\cd x; fi", LINE_LOSES_CD},
		{"builtin pushd x", LINE_LOSES_CD},
		{"D=/tmp/x", LINE_LOSES_SETTING},
		{"ls && export D=1", LINE_LOSES_SETTING},
		{". venv/bin/activate", LINE_LOSES_SETTING},
		{"ls; (cd x)", LINE_LOSES_NOTHING},
		{"echo cd $(cd x) | cd y", LINE_LOSES_NOTHING},
		{"D=1 ls; umask", LINE_LOSES_NOTHING},
		{"D=1; echo $D", LINE_LOSES_NOTHING},
		{"fi", LINE_LOSES_NOTHING},
	};

	for (size_t i = 0; i < ARRAY_LEN(losses); i++)
		if (line_find_loss(losses[i].line) != losses[i].loss)
			fail_msg("%s", losses[i].line);
}

static void only_programs_that_must_be_there_are_looked_for(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"rm x; frob | sudo nitz", "frob nitz"},
		{"./a && ./b", "./a"},
		{"f() { rm x; }; f", ""},
		{". ./env; frob", ""},
		{"PATH=/opt/bin frob", ""},
		{"ssh db frob", ""},
		{"apt-get install frob && frob", ""},
		{"frob || rm x", ""},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct strlist programs = {0};
		bool escalates;

		line_list_unknown_programs(cases[i][0], &programs, &escalates);

		char *all = strlist_join(&programs, " ");

		assert_string_equal(all, cases[i][1]);
		free(all);
		strlist_free(&programs);
	}
}

static void a_path_is_resolved_by_its_text(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{NULL, "a", "~/a"},     {"/var//log/", "../lib/./x", "/var/lib/x"},
		{"/", "../..", "/"},    {"a", "../../..", "~/../.."},
		{"/etc", "~/x", "~/x"}, {"/etc", "./~", "/etc/~"},
		{"~a", ".", "~/~a"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		char *path = directory_resolve(cases[i][0], cases[i][1]);

		assert_string_equal(path, cases[i][2]);
		free(path);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_line_is_unfinished_only_if_more_could_mend_it),
		cmocka_unit_test(a_cd_counts_only_where_it_moves_the_whole_line),
		cmocka_unit_test(only_programs_that_must_be_there_are_looked_for),
		cmocka_unit_test(a_path_is_resolved_by_its_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
