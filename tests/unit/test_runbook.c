#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "judge/runbook/pattern.h"
#include "judge/runbook/template.h"

static bool fill(const char *command, const char *pattern, const char *value,
                 struct runbook_line *line, struct error *err)
{
	struct runbook_form form = {
		(char *)command, {{(char *)"v", (char *)pattern, (char *)value}}, 1};

	return template_fill(&form, line, err);
}

static void patterns_agree_with_the_c_library(void **state UNUSED)
{
	static const char *const patterns[] = {
		"a",      "a|b|ab", "[a-b]+", "(a|b)*c",       "a{2}",  "a{1,2}b?", "a{2,}",
		"(a*)*b", "^a+$",   "^a|b$",  "[^a]",          ".*",    "a.b",      "[]a]+",
		"(a|)b",  "a\\.b",  "\\w+",   "[[:alpha:]-]+", "a{,2}", "(ab){0}c", "((a|b)c?){2}",
	};
	static const char *const values[] = {"",    "a",   "b",   "ab",  "aa",   "aaa",
	                                     "aab", "abc", "a\n", "\na", "a\nb", "c",
	                                     "a.b", "]a",  "a-b", "acb"};
	struct error err;

	for (size_t p = 0; p < ARRAY_LEN(patterns); p++) {
		struct pattern *pattern = pattern_compile(patterns[p], &err);
		regmatch_t match;
		regex_t regex;

		assert_non_null(pattern);
		assert_int_equal(regcomp(&regex, patterns[p], REG_EXTENDED | REG_NEWLINE), 0);
		for (size_t v = 0; v < ARRAY_LEN(values); v++) {
			bool whole = !regexec(&regex, values[v], 1, &match, 0) && !match.rm_so &&
			             !values[v][match.rm_eo];

			if (pattern_matches(pattern, values[v], FIRST_ANYHOW) != whole)
				fail_msg("%s on \"%s\"", patterns[p], values[v]);
		}
		regfree(&regex);
		pattern_free(pattern);
	}
}

static void bad_and_costly_patterns_are_refused(void **state UNUSED)
{
	static const char *const patterns[] = {
		"(",     ")",     "[a",     "[[:nope:]]", "*.log",         "a{2,1}",
		"a{",    "a\\",   "(a)\\1", "[\\b]",      "(a{999}){999}", "a{99999999999}",
		"(?=a)", "[a\\]", "[a\\",   "[[:a",
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
		if (pattern_compile(patterns[i], &err))
			fail_msg("%s was taken", patterns[i]);
}

static void risky_patterns_get_a_warning(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"[a-z][a-z.-]*", ""},
		{"x|-[a-z]{3}q", "a leading - (an option)"},
		{"/var/log/[a-z]+", "a leading / (any directory)"},
		{"[a-z][a-z./]+", ".. (a parent directory)"},
		{"[a-z-]+", ""},
		{"[a-z]+(\\n[a-z]+)*", "several lines"},
	};
	struct runbook_line line;
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_true(fill("ls {v}", cases[i][0], NULL, &line, &err));
		assert_string_equal(line.warnings.items[0], cases[i][1]);
		runbook_line_clear(&line);
	}
}

static void a_value_must_be_what_its_author_meant(void **state UNUSED)
{
	static const struct {
		const char *command, *pattern, *taken, *refused;
	} cases[] = {
		{"ls {v}", "^\\d+$", "42", "d"},
		{"ls {v}", "\\D\\S\\W", "ab.", "1b."},
		{"ls {v}", "[\\w.-]+", "a_1.b-c", "\\"},
		{"ls {v}", "[a\\-c\\]\\.]+", "a-].", "b"},
		{"ls {v}", "[^\\d]", "d", "1"},
		{"ls {v}", "(?:a|b)+", "ab", ":a"},
		{"ls {v}", ".*", "a b", "a\nb"},
		{"ls {v}", "[^/]+\\s?", "a ", "a\n"},
		{"ls {v}", "[a-z-]+", "a-l", "-l"},
		{"ls {v}", "-l|[a-z-]+", "-l", "-a"},
		{"ls {v}", "[-+]?[0-9-]+", "-1", "a"},
		{"ls '{v}'.log", ".*", "a", "-l"},
		{"ls {v} --hide={v}", ".*", "a", "-l"},
		{"sudo -- sh -c 'ls {v}'", ".*", "a", "-l"},
		{"x={v}; ls $x", "[a-z-]+", "a", "-l"},
		{"export x={v}; ls $x", "[a-z-]+", "a", "-l"},
		{"ssh {v} uptime", ".*", "db1", "-oProxyCommand=id"},
		{"ls --hide={v} ./{v} -- {v}", "[a-z-]+", "-l", "1"},
		{"psql -c 'vacuum {v}'", "^(users|orders)$", "orders", "other"},
	};
	struct runbook_line line;
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		if (!fill(cases[i].command, cases[i].pattern, cases[i].taken, &line, &err))
			fail_msg("%s with %s: %s", cases[i].command, cases[i].pattern, err.message);
		runbook_line_clear(&line);
		if (fill(cases[i].command, cases[i].pattern, cases[i].refused, &line, &err))
			fail_msg("%s was written", line.text);
		assert_int_equal(err.reason, REASON_FORBIDDEN);
		runbook_line_clear(&line);
	}
}

static void assert_prints(const char *shell, const char *line, const char *expected)
{
	struct buf command = {0};
	char printed[256] = "";

	buf_addf(&command, "%s -c ", shell);
	shell_quote(&command, line);

	FILE *output = popen(command.data, "r"); // NOLINT(cert-env33-c)

	assert_non_null(output);
	if (!fread(printed, 1, sizeof(printed) - 1, output) || strcmp(printed, expected) != 0)
		fail_msg("%s printed %s", line, printed);
	assert_int_equal(pclose(output), 0);
	buf_free(&command);
}

static void a_value_stays_one_word_of_text(void **state UNUSED)
{
	static const char *const commands[] = {
		"printf '<%s>' {v}",
		"printf '<%s>' {{v}}",
		"printf '<%s>' $v",
		"printf '<%s>' \"${v}\"",
		"printf '<%s>' '{v}'",
		"sh -c 'printf \"<%s>\" {v}'",
		"sh -c \"printf '<%s>' '{v}'\"",
		"env bash -c 'sh -c \"printf \\\"<%s>\\\" {v}\"'",
		"eval printf \"'<%s>'\" {v}",
		"printf '<%s>' {v}>&1",
	};
	static const char *const values[] = {"", "2", "a b,c", "$(echo x) `echo y` $HOME; echo z",
	                                     "'\"\\ \n#*{v}~\\"};
	struct runbook_line line;
	struct error err;

	for (size_t c = 0; c < ARRAY_LEN(commands); c++) {
		for (size_t v = 0; v < ARRAY_LEN(values); v++) {
			char *expected = xasprintf("<%s>", values[v]);

			if (!fill(commands[c], "(.|\\n)*", values[v], &line, &err))
				fail_msg("%s: %s", commands[c], err.message);
			assert_prints("sh", line.text, expected);
			assert_prints("bash", line.text, expected);
			runbook_line_clear(&line);
			free(expected);
		}
	}
}

static void other_braces_are_left_alone(void **state UNUSED)
{
	struct runbook_line line;
	struct error err;

	assert_true(
		fill("find {v} -exec ls {} + | awk '{print $1}'; docker ps -f '{{.ID}}' $var \\$v",
	             ".*", "d", &line, &err));
	assert_string_equal(
		line.text,
		"find d -exec ls {} + | awk '{print $1}'; docker ps -f '{{.ID}}' $var \\$v");
	runbook_line_clear(&line);
}

static bool admits(const char *command, const char *pattern)
{
	struct runbook_line line;
	struct error err;
	bool ok = fill(command, pattern, NULL, &line, &err);

	runbook_line_clear(&line);
	return ok;
}

static void a_place_admits_only_what_stays_text(void **state UNUSED)
{
	static const char *const patterns[] = {"[0-9]+", "[a-z]+", "[a-z/]+", ".*"};
	/* With how many of those patterns each command is taken. */
	static const struct {
		const char *command;
		size_t taken;
	} cases[] = {
		{"true", 0},
		{"echo '{v}", 0},
		{"echo ${v:-x}", 0},
		{"{v} status", 0},
		{"sudo timeout 5 {v}", 0},
		{"sh -c {v}", 0},
		{"eval {v}", 0},
		{"ssh db1 {v}", 0},
		{"find . -exec {v} {} +", 0},
		{"sh /opt/{v}.sh", 0},
		{"python3 {v}", 0},
		{"echo $(({v} + 1))", 1},
		{"awk '{print {v}}' f", 1},
		{"sed -n {v} f", 1},
		{"psql -tAc 'select f({v})'", 1},
		{"python3 -c 'print({v})'", 1},
		{"x={v}; eval \"$x\"", 1},
		{"PATH={v} ls", 1},
		{"echo {v} | python3", 1},
		{"gawk -i inplace '{print {v}}' f", 1},
		{"jq --arg a b '.{v}' f", 1},
		{"tar --to-command={v} -xf a", 1},
		{"ssh -oProxyCommand={v} db1 ls", 1},
		{"systemd-run -u x {v}", 1},
		{"env LD_PRELOAD={v} ls", 1},
		{"sudo BASH_ENV={v} bash -c true", 1},
		{"env x={v} sh -c 'eval $x'", 1},
		{"curl {v} | sh", 1},
		{"echo {v} | xargs rm", 1},
		{"unknown-wrapper zsh -c 'echo {v}'", 1},
		{"psql -c \"select 1 from t where n = '{v}'\"", 2},
		{"sed -i 's/^level=.*/level={v}/' f", 2},
		{"read {v}", 2},
		{"x={v}; rm $x", 3},
		{"ls $'{v}'", 3},
		{"ls $(basename {v})", 3},
		{"sudo -u app -i ls {v}", 3},
		{"scp f db1:{v}", 3},
		{"env x={v} sh -c 'rm $x'", 3},
		{"sh -c 'rm $1' sh {v}", 3},
		{"ls `dirname {v}`", 3},
		{"sudo systemctl restart {v}", 4},
		{"kill $(cat /run/{v}.pid)", 4},
		{"find {v} -name '*.log' | xargs rm", 4},
		{"awk -v n={v} '{print n}' {v}", 4},
		{"python3 -c 'import sys; print(sys.argv[1])' {v}", 4},
		{"sh deploy.sh {v}", 4},
		{"sudo grep -i {v} f", 4},
		{"jq --arg a {v} '.[$a]' {v}", 4},
		{"echo {v} | python3 -m json.tool", 4},
		{"sudo logger unit={v}", 4},
		{"echo {v} >> {v}.log", 4},
		{"ssh db1 touch {v}", 4},
	};

	for (size_t c = 0; c < ARRAY_LEN(cases); c++)
		for (size_t p = 0; p < ARRAY_LEN(patterns); p++)
			if (admits(cases[c].command, patterns[p]) != (p < cases[c].taken))
				fail_msg("%s with %s", cases[c].command, patterns[p]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_agree_with_the_c_library),
		cmocka_unit_test(bad_and_costly_patterns_are_refused),
		cmocka_unit_test(risky_patterns_get_a_warning),
		cmocka_unit_test(a_value_must_be_what_its_author_meant),
		cmocka_unit_test(a_value_stays_one_word_of_text),
		cmocka_unit_test(other_braces_are_left_alone),
		cmocka_unit_test(a_place_admits_only_what_stays_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
