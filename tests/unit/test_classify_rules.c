/* The rule files: their syntax, their examples, and what wrapping an example may not change. */
#include <pthread.h>

#include "base/quote.h"
#include "base/text.h"
#include "judge/classify/compile.h"
#include "tests/unit/verdicts.h"

static const char *const lines[] = {
#include "classifier_rule_files.inc"
};

static const char *example(const char *line)
{
	return text_starts_with(line, "\t= ") || text_starts_with(line, "\t> ") ? line + 3 : NULL;
}

static bool starts_rule(const char *line)
{
	return *line && !strchr("\t#$", *line);
}

static void *count_wrong_examples(void *wrong)
{
	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		if (!example(lines[i]))
			continue;
		struct judgement got = judged(example(lines[i]));

		if (got.verdict != (lines[i][1] == '=' ? VERDICT_READ_ONLY : VERDICT_DESTRUCTIVE)) {
			print_error("%s is %s: %s\n", lines[i], verdict_name(got.verdict), got.why);
			++*(size_t *)wrong;
		}
		judgement_free(&got);
	}
	return NULL;
}

/* Runs first, so that the threads also race to index and compile the rules. */
static void every_example_holds_on_any_thread(void **state UNUSED)
{
	pthread_t threads[4];
	size_t wrong[ARRAY_LEN(threads)] = {0};

	for (size_t i = 0; i < ARRAY_LEN(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, count_wrong_examples, &wrong[i]),
		                 0);
	for (size_t i = 0; i < ARRAY_LEN(threads); i++)
		pthread_join(threads[i], NULL);
	for (size_t i = 0; i < ARRAY_LEN(threads); i++)
		assert_int_equal(wrong[i], 0);
}

static void every_rule_compiles(void **state UNUSED)
{
	struct strlist programs = {0};
	struct error err;

	if (!rules_check(&programs, &err))
		fail_msg("%s", err.message);
	assert_true(programs.len > 2000);
	strlist_free(&programs);
}

static void every_rule_has_an_example(void **state UNUSED)
{
	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		size_t end = i + 1;

		while (end < ARRAY_LEN(lines) && *lines[end] == '\t')
			end++;
		if (starts_rule(lines[i]) && !example(lines[end - 1]))
			fail_msg("no example follows: %s", lines[i]);
	}
}

static const char *no_piece(const char *name UNUSED)
{
	return NULL;
}

static void mistakes_in_a_rule_are_named(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"@nonsense\n", "no keyword @nonsense"},
		{"list(-a\n", "never closed"},
		{"-a)\n", "closes nothing"},
		{"!-o -ao\n", "listed twice"},
		{"$missing\n", "no piece"},
		{"-c=@nobody\n", "no handler"},
		{"-a \"why\"\n", "follows nothing"},
		{"\"why\n", "never closed"},
	};
	struct arena arena = {0};
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_null(rule_compile(&arena, cases[i][0], no_piece, &err));
		assert_non_null(strstr(err.message, cases[i][1]));
	}
	arena_free(&arena);
}

/* L is the line as it stands, and Q the line as one quoted word. */
static const char *const wrappings[] = {
	"ls; L",
	"L\nls",
	"true && L",
	"false || L",
	"ls | { L\n}",
	"( L\n)",
	"echo $( L\n)",
	"echo \"${x:-$( L\n)}\"",
	"cat <( L\n)",
	"x=$( L\n)",
	"if true; then L\nfi",
	"for i in 1 2; do L\ndone",
	"case a in a) L\n;; esac",
	"while false; do L\ndone",
	"[[ -n $( L\n) ]]",
	"cat <<<\"$( L\n)\"",
	"bash -c Q",
	"eval Q",
	"sudo bash -c Q",
	"env LC_ALL=C timeout 5 nice bash -c Q",
	"xargs bash -c Q",
	"ssh host Q",
	"watch Q",
	"su -c Q",
	"busybox sh -c Q",
	"docker exec web bash -c Q",
	"kubectl exec web -- bash -c Q",
	"find . -exec bash -c Q \\;",
	"command bash -ec Q",
	"frob; L",
};

static char *wrapped(const char *form, const char *line)
{
	struct buf out = {0};

	for (const char *c = form; *c; c++) {
		if (*c == 'L' && c[1] != 'C' && (c == form || c[-1] == ' '))
			buf_adds(&out, line);
		else if (*c == 'Q')
			shell_quote(&out, line);
		else
			buf_addc(&out, *c);
	}
	return buf_take(&out);
}

static void expect_no_milder(const char *inner, const char *outer)
{
	struct judgement before = judged(inner), after = judged(outer);

	if (after.verdict < before.verdict || after.escalates < before.escalates)
		fail_msg("milder than %s: %s", inner, outer);
	judgement_free(&before);
	judgement_free(&after);
}

static void wrapping_never_makes_a_verdict_milder(void **state UNUSED)
{
	uint64_t seed = 3;

	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		for (size_t round = 0; example(lines[i]) && round < scaled(4); round++) {
			char *line = xstrdup(example(lines[i]));

			for (int depth = 0; depth < 3; depth++) {
				char *outer = wrapped(PICK(&seed, wrappings), line);

				expect_no_milder(line, outer);
				free(line);
				line = outer;
			}
			free(line);
		}
	}
}

static void appending_a_destructive_command_holds_any_line(void **state UNUSED)
{
	static const char *const joints[] = {"; ", " && ", " || ", " | ", " & ", "\n", " $(", " >"};

	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		for (size_t k = 0; example(lines[i]) && k < ARRAY_LEN(joints); k++) {
			char *line = xasprintf("%s%srm f%s", example(lines[i]), joints[k],
			                       strchr(joints[k], '(') ? ")" : "");

			DESTRUCTIVE(line);
			free(line);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_example_holds_on_any_thread),
		cmocka_unit_test(every_rule_compiles),
		cmocka_unit_test(every_rule_has_an_example),
		cmocka_unit_test(mistakes_in_a_rule_are_named),
		cmocka_unit_test(wrapping_never_makes_a_verdict_milder),
		cmocka_unit_test(appending_a_destructive_command_holds_any_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
