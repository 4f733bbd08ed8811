#include "base/bounds.h"
#include "base/quote.h"
#include "shell/walk.h"
#include "tests/unit/bash_syntax.h"
#include "tests/unit/shell_lines.h"

static void expect_as_bash(bool valid, const char *const *lines)
{
	for (; *lines; lines++) {
		if (bash_accepts(*lines) != valid)
			fail_msg("bash disagrees with this test about: %s", *lines);
		if (parser_accepts(*lines) != valid)
			fail_msg("the parser %s: %s", valid ? "refuses" : "accepts", *lines);
	}
}

static void accepts_the_grammar(void **state UNUSED)
{
	expect_as_bash(true,
	               LINES("", "# only a comment", "a | b |& c && d || ! e &", "a &\n\nb",
	                     "if a; then b; elif c; then d; else e; fi >f",
	                     "while a; do b; done <f", "until a\ndo b\ndone", "for x; do a; done",
	                     "for x do a; done", "for x in; do a; done", "for ((;;)) { a; }",
	                     "select x in a; do b; done", "case a in esac",
	                     "case a in (b|c) ;; d) e;& f) g;;& esac",
	                     "echo $(case a in b) c;; esac)", "f() { a; }", "function f { a; }",
	                     "function f() ( a )", "coproc a b", "coproc n { a; }", "time -p a | b",
	                     "a=(1 [2]=b $(c)) d", "declare a=(1)",
	                     "[[ a =~ ^(b|c d)$ && ( ! -f e || f < g ) ]]", "[[ a == @(b|c) ]]",
	                     "((a); (b))", "((1+(2)))", "a {fd}>f 3<>g 4>&- &>>h >|i <<<j",
	                     "a <<E <<-'F'\n$(b)\nE\n\t)\n\tF", "echo \"$(echo \")\")\"",
	                     "echo `echo \\`a\\``", "echo ${a:-${b:-'}'}} $[1] $'\\''",
	                     "i\\\nf a; then b; fi", "echo a#b }", "echo $(# )\n)", "{ { a; } }",
	                     "if (a) then (b) fi", "a<(b)c"));
}

static void refuses_what_bash_refuses(void **state UNUSED)
{
	expect_as_bash(false, LINES("a |", "a &&", ";", "a;;", "a & ;", "| a", "(a", "a)", "()",
	                            "{ a }", "{ }", "if a; fi", "if a; then fi", "for; do a; done",
	                            "while a; done", "case a in b", "done", "echo 'a", "echo \"a",
	                            "echo `a", "echo $(a", "echo ${a", "echo $((1", "echo $'a\\'",
	                            "a >", "a > ;", "f() a", "echo a(b)", "ls !(a)", "[[ a b ]]",
	                            "[[ -f ]]", "[[ a", "(a) b", "a=(b"));
}

static struct script parsed(struct arena *arena, const char *line)
{
	struct script script;

	shell_parse(arena, line, strlen(line), 0, &script);
	return script;
}

static char *first_argument(const char *line)
{
	struct arena arena = {0};
	struct buf text = {0};

	for (const struct part *part = parsed(&arena, line).root->children->words->next->parts;
	     part; part = part->next)
		buf_add(&text, part->text, part->len);
	arena_free(&arena);
	return buf_take(&text);
}

static void removes_quoting(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"x r''\"m\"", "rm"},  {"x \\r\\\nm", "rm"},        {"x $'\\x72\\155'", "rm"},
		{"x $'r\\0z'm", "rm"}, {"x $'\\u0072\\cJ'", "r\n"}, {"x \"\\a\\$\\\"\"", "\\a$\""},
		{"x '\\\n'", "\\\n"},  {"x $'\\x{72}'", "r"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		char *text = first_argument(cases[i][0]);

		assert_string_equal(text, cases[i][1]);
		free(text);
	}
}

static void reads_back_what_was_quoted(void **state UNUSED)
{
	uint64_t seed = 7;

	for (int i = 0; i < 500; i++) {
		char *word = generated_line(&seed);
		struct buf line = {0};

		buf_adds(&line, "x ");
		shell_quote(&line, word);
		char *text = first_argument(line.data);

		assert_string_equal(text, word);
		free(text);
		free(word);
		buf_free(&line);
	}
}

static void points_at_the_error(void **state UNUSED)
{
	struct arena arena = {0};
	struct script script = parsed(&arena, "ls; echo \"a");

	assert_null(script.root);
	assert_string_equal(script.error.what, "is never closed");
	assert_int_equal(script.error.span.start, 9);
	script = parsed(&arena, "ls; done");
	assert_string_equal(script.error.what, "is out of place");
	assert_int_equal(script.error.span.start, 4);
	assert_int_equal(script.error.span.end, 8);
	arena_free(&arena);
}

static bool accepts_nested(const char *open, const char *close, int depth)
{
	struct buf line = {0};

	for (int i = 0; i < depth; i++)
		buf_adds(&line, open);
	buf_adds(&line, "a");
	for (int i = 0; i < depth; i++)
		buf_adds(&line, close);
	bool accepted = parser_accepts(line.data);

	buf_free(&line);
	return accepted;
}

static void limits_nesting(void **state UNUSED)
{
	static const char *const pairs[][2] = {
		{"$( ", " )"},           {"( ", " )"},      {"{ ", "; }"},
		{"${x:-", "}"},          {"$((", "))"},     {"\"$( ", ")\""},
		{"if a; then ", "; fi"}, {"f() { ", "; }"}, {"x=($( ", "))"},
	};

	for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
		assert_true(accepts_nested(pairs[i][0], pairs[i][1], MAX_NESTING));
		assert_false(accepts_nested(pairs[i][0], pairs[i][1], MAX_NESTING + 1));
		assert_false(accepts_nested(pairs[i][0], pairs[i][1], 10000));
	}
}

/* bash -n leaves backquotes, here-documents and arithmetic unread until they run. */
static bool is_checked_late(const char *line)
{
	return strchr(line, '`') || strstr(line, "<<") || strstr(line, "((");
}

static void agrees_with_bash_on_generated_lines(void **state UNUSED)
{
	size_t count = scaled(400), valid = 0, misses = 0;
	uint64_t seed = 20261225;

	for (size_t i = 0; i < count; i++) {
		char *line = generated_line(&seed);
		bool by_bash = bash_accepts(line), by_parser = parser_accepts(line);
		struct judgement judgement = judged(line);
		/* Where they differ, the line must be held; and that may only be seldom. */
		bool excused = judgement.verdict == VERDICT_DESTRUCTIVE;

		valid += by_bash;
		if (by_bash != by_parser && !(by_bash && is_checked_late(line))) {
			print_message("bash %s: %s\n", by_bash ? "accepts" : "refuses", line);
			misses += excused ? 1 : count;
		}
		judgement_free(&judgement);
		free(line);
	}
	assert_in_range(valid, count / 2, count - count / 20);
	assert_in_range(misses, 0, count / 200);
}

static bool list_programs(void *programs, const struct node *node);

static bool on_word(void *programs, const struct word *word, UNUSED enum word_role role)
{
	return shell_visit_substitutions(word, list_programs, programs);
}

static bool on_redirect(void *programs, const struct redirect *redirect)
{
	return shell_visit_substitutions(redirect->target, list_programs, programs);
}

static bool on_command(void *programs, const struct node *node)
{
	buf_adds(programs, word_bare(node->words));
	return true;
}

static bool on_child(void *programs, const struct node *child, UNUSED enum child_role role)
{
	return list_programs(programs, child);
}

static bool list_programs(void *programs, const struct node *node)
{
	static const struct shell_visitor visitor = {on_word, on_redirect, on_command, on_child,
	                                             .redirects_first = true};

	return shell_visit(node, &visitor, programs);
}

static void a_walk_finds_every_command_in_order(void **state UNUSED)
{
	static const char line[] = "x=(1 $(a)) e ${y[$(b)]:-$(c)} >$(d) | f || (g); "
				   "for v in $(i); do j; done < <(h); if k; then l; else m; fi; "
				   "while n; do o; done; case $(p) in `q`) r;; esac; (($(s))); "
				   "[[ $(t) ]]; name() { u; }; coproc v; x <<<$(w)";
	struct arena arena = {0};
	struct buf programs = {0};

	assert_true(list_programs(&programs, parsed(&arena, line).root));
	assert_string_equal(programs.data, "abcdefghijklmnopqrstuvwx");
	buf_free(&programs);
	arena_free(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(accepts_the_grammar),
		cmocka_unit_test(refuses_what_bash_refuses),
		cmocka_unit_test(removes_quoting),
		cmocka_unit_test(reads_back_what_was_quoted),
		cmocka_unit_test(points_at_the_error),
		cmocka_unit_test(limits_nesting),
		cmocka_unit_test(a_walk_finds_every_command_in_order),
		cmocka_unit_test(agrees_with_bash_on_generated_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
