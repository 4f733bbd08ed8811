/*
 * The model-labelled cases in mask_cases/, one a line. Every secret in them is made up.
 *
 *   ## words          a comment
 *   TEXT              output, in which each «secret» is masked and nothing else changes
 *   COMMAND ⇒ TEXT    the output of that command
 *   ! TEXT            a command line
 *   ? CASE            one whose right result the rules are known to miss
 *
 * ⏎ ⇥ ␀ ␛ are a newline, a tab, NUL and escape. ¦ is nothing: it keeps a token's prefix from
 * scanners. ℝ is 20 random characters, and ℍ 16 hex digits.
 */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/io.h"
#include "base/text.h"
#include "mask/mask.h"

struct example {
	char *command; /* that printed it, or NULL */
	bool is_command, is_missed;
	struct buf text, masked;
};

static struct example *examples;
static size_t example_count;
static struct mask_rules *rules;

/* Appends what the text starts with to out, and returns its length in the text. */
static size_t expand(const char *text, struct buf *out)
{
	static const struct {
		const char *sign, *bytes;
		size_t len;
	} signs[] = {
		{"⏎", "\n", 1},
		{"⇥", "\t", 1},
		{"␀", "", 1},
		{"␛", "\033", 1},
		{"¦", "", 0},
		{"ℝ", "x7Kq2mVd9LpT4wZc8RbN", 20},
		{"ℍ", "9f2c41d07be35a68", 16},
	};

	for (size_t i = 0; i < ARRAY_LEN(signs); i++)
		if (text_starts_with(text, signs[i].sign)) {
			buf_add(out, signs[i].bytes, signs[i].len);
			return strlen(signs[i].sign);
		}
	buf_addc(out, *text);
	return 1;
}

static struct example parse_example(const char *line)
{
	bool is_missed = text_starts_with(line, "? ");

	line += is_missed ? strlen("? ") : 0;

	struct example example = {.is_command = text_starts_with(line, "! "),
	                          .is_missed = is_missed};
	const char *arrow = strstr(line, " ⇒ ");
	bool in_secret = false;

	if (arrow) {
		example.command = xmemdup(line, (size_t)(arrow - line));
		line = arrow + strlen(" ⇒ ");
	} else if (example.is_command) {
		line += strlen("! ");
	}
	while (*line) {
		if (text_starts_with(line, in_secret ? "»" : "«")) {
			in_secret = !in_secret;
			buf_adds(&example.masked, in_secret ? MASK_MARKER : "");
			line += strlen("«");
			continue;
		}
		if (!in_secret)
			expand(line, &example.masked);
		line += expand(line, &example.text);
	}
	return example;
}

static int load_examples(UNUSED void **state)
{
	glob_t files;

	rules = mask_rules_new();
	assert_int_equal(glob("tests/unit/mask_cases/*.txt", 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct buf text = {0};
		struct error err;

		assert_true(read_file(files.gl_pathv[i], 1 << 20, &text, &err));
		for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
			if (!*line || text_starts_with(line, "## "))
				continue;
			examples = xreallocarray(examples, example_count + 1, sizeof(*examples));
			examples[example_count++] = parse_example(line);
		}
		buf_free(&text);
	}
	globfree(&files);
	return 0;
}

static int free_examples(UNUSED void **state)
{
	for (size_t i = 0; i < example_count; i++) {
		free(examples[i].command);
		buf_free(&examples[i].text);
		buf_free(&examples[i].masked);
	}
	free(examples);
	mask_rules_release(rules);
	return 0;
}

/* In reads of 1 to largest bytes, or whole without a seed. */
static void mask_output(const char *command, const struct buf *text, size_t largest, unsigned *seed,
                        struct buf *out)
{
	struct masker *masker = masker_new(rules);

	if (command)
		masker_expect_output(masker, command);
	for (size_t at = 0, len; at < text->len; at += len) {
		len = seed ? 1 + (size_t)rand_r(seed) % largest : text->len;
		len = len < text->len - at ? len : text->len - at;
		masker_feed(masker, text->data + at, len, out);
	}
	masker_finish(masker, out);
	masker_free(masker);
}

/* Frees got. */
static bool is_same(struct buf *got, const struct buf *expected)
{
	bool same = got->len == expected->len && !memcmp(buf_str(got), buf_str(expected), got->len);

	if (!same) {
		struct buf shown = {0};

		buf_adds(&shown, "expected: ");
		text_escape(&shown, expected->data, expected->len, 0);
		buf_adds(&shown, "\ngot:      ");
		text_escape(&shown, got->data, got->len, 0);
		print_error("%s\n", shown.data);
		buf_free(&shown);
	}
	buf_free(got);
	return same;
}

static void masks_the_secrets_and_nothing_else(UNUSED void **state)
{
	size_t wrong = 0;

	for (const struct example *example = examples; example < examples + example_count;
	     example++) {
		struct buf out = {0};

		if (example->is_command)
			mask_command(rules, example->text.data, example->text.len, &out);
		else
			mask_output(example->command, &example->text, 0, NULL, &out);
		if (example->is_missed) {
			assert_string_not_equal(buf_str(&out), buf_str(&example->masked));
			buf_free(&out);
		} else {
			wrong += !is_same(&out, &example->masked);
		}
	}
	assert_int_equal(wrong, 0);
}

static void masks_generated_passwords_whole(UNUSED void **state)
{
	static const char alphabet[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/!#%&*(@^";
	static const char *const forms[][2] = {
		{"DB_PASSWORD=", "\n"},
		{"  password: ", "\n"},
		{"token = ", "\n"},
		{"{\"secret\": \"", "\"}"},
	};
	unsigned seed = 3;
	size_t wrong = 0;

	for (size_t round = 0; round < 400; round++) {
		const char *const *form = forms[round % ARRAY_LEN(forms)];
		struct buf text = {0}, expected = {0}, out = {0};

		buf_adds(&text, form[0]);
		for (int i = 0; i < 20; i++)
			buf_addc(&text, alphabet[(size_t)rand_r(&seed) % strlen(alphabet)]);
		buf_adds(&text, form[1]);
		buf_addf(&expected, "%s" MASK_MARKER "%s", form[0], form[1]);
		mask_output(NULL, &text, 0, NULL, &out);
		wrong += !is_same(&out, &expected);
		buf_free(&text);
		buf_free(&expected);
	}
	assert_int_equal(wrong, 0);
}

static void assert_split_is_same(const char *command, const struct buf *text, size_t largest,
                                 unsigned *seed)
{
	struct buf whole = {0}, pieces = {0};

	mask_output(command, text, 0, NULL, &whole);
	mask_output(command, text, largest, seed, &pieces);
	assert_true(is_same(&pieces, &whole));
	buf_free(&whole);
}

static void splitting_a_case_changes_nothing(UNUSED void **state)
{
	unsigned seed = 1;

	for (size_t i = 0; i < example_count; i++) {
		assert_split_is_same(examples[i].command, &examples[i].text, 1, &seed);
		assert_split_is_same(examples[i].command, &examples[i].text, 9, &seed);
	}
}

/* Long enough for the window to slide, and with cases that are cut short and run together. */
static void splitting_a_medley_changes_nothing(UNUSED void **state)
{
	static const char *const commands[] = {
		NULL,       "vault kv get x", NULL, "cat .pgpass /etc/shadow /run/secrets/x; id",
		"cat a.py",
	};
	unsigned seed = 2;

	for (size_t round = 0; round < 40; round++) {
		struct buf text = {0};

		while (text.len < 20000) {
			const struct buf *part =
				&examples[(size_t)rand_r(&seed) % example_count].text;

			buf_add(&text, part->data,
			        round % 2 ? part->len : (size_t)rand_r(&seed) % part->len);
			buf_adds(&text, (const char *[]){"", " ", "\n", "\n"}[rand_r(&seed) % 4]);
		}
		assert_split_is_same(commands[round % ARRAY_LEN(commands)], &text,
		                     round < 10 ? 3 : 300, &seed);
		buf_free(&text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(masks_the_secrets_and_nothing_else),
		cmocka_unit_test(masks_generated_passwords_whole),
		cmocka_unit_test(splitting_a_case_changes_nothing),
		cmocka_unit_test(splitting_a_medley_changes_nothing),
	};

	return cmocka_run_group_tests(tests, load_examples, free_examples);
}
