#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/encode.h"
#include "core/policy/keyring.h"
#include "mask/mask.h"

static char *masked(const struct keyring_entry *entry, const char *secret, const char *text)
{
	struct mask_spec *spec = mask_spec_new(0);
	struct buf held = SECRET_BUF, out = {0};

	buf_adds(&held, secret);
	keyring_entry_mask(entry, &held, spec);

	struct mask_rules *rules = mask_rules_from_spec(spec, NULL);

	mask_text(rules, text, strlen(text), &out);
	mask_rules_release(rules);
	mask_spec_release(spec);
	buf_free(&held);
	return buf_take(&out);
}

static void assert_masked(const struct keyring_entry *entry, const char *secret, const char *text,
                          const char *expected)
{
	char *result = masked(entry, secret, text);

	assert_string_equal(result, expected);
	free_wiped(result);
}

static void a_token_is_masked_in_each_url_encoding(void **state UNUSED)
{
	static const char *const forms[] = {"q7~Zebra/41+x=", "q7~Zebra%2F41%2Bx%3D",
	                                    "q7~Zebra/41%2Bx%3D", "q7%7EZebra%2F41%2Bx%3D"};
	const struct keyring_entry entry = {.kind = KEYRING_AWS};

	for (size_t i = 0; i < ARRAY_LEN(forms); i++)
		assert_masked(&entry, forms[0], forms[i], MASK_MARKER);
	assert_masked(&entry, forms[0], "q7~Zebra", "q7~Zebra");
}

/* What is left is the text around it, and at most two bytes of each end. */
static void a_token_is_masked_in_base64_at_any_length_and_offset(void **state UNUSED)
{
	const struct keyring_entry entry = {.kind = KEYRING_FORGE_READ};
	struct buf secret = {0};

	for (buf_adds(&secret, "k~?>Q7w"); secret.len < 400;) {
		buf_addc(&secret, (char)('!' + secret.len * secret.len % 89));
		for (int before = 0; before < 3; before++) {
			struct buf plain = {0}, text = {0};

			buf_addf(&plain, "%.*s%s\n", before, "u:", secret.data);
			base64_encode(&text, plain.data, plain.len);

			char *result = masked(&entry, secret.data, text.data);

			assert_non_null(strstr(result, MASK_MARKER));
			assert_in_range(strlen(result), 0, strlen(MASK_MARKER) + 8);
			free_wiped(result);
			buf_free(&plain);
			buf_free(&text);
		}
	}
	buf_free(&secret);
}

static void of_a_key_file_only_the_key_is_masked(void **state UNUSED)
{
	static const char file[] =
		"{\n\"project_id\": \"web-production\",\n\"private_key\": \"-----BEGIN X-----\\n"
		"firstLineOfTheKey\\nsecondLineOfTheKey\\n-----END X-----\\n\"\n}";
	const struct keyring_entry entry = {.kind = KEYRING_GCLOUD};

	assert_masked(&entry, file, "\"project_id\": \"web-production\",\nsecondLineOfTheKey\n",
	              "\"project_id\": \"web-production\",\n" MASK_MARKER "\n");
	assert_masked(&entry, file, "-----BEGIN X-----", "-----BEGIN X-----");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_token_is_masked_in_each_url_encoding),
		cmocka_unit_test(a_token_is_masked_in_base64_at_any_length_and_offset),
		cmocka_unit_test(of_a_key_file_only_the_key_is_masked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
