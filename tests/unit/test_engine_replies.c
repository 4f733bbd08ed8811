#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engines/replies.h"

static void a_listing_holds_only_what_is_the_groups(void **state UNUSED)
{
	struct listing_reply listing =
		reply_listing("box sandboxvm-t-1 running\nbox sandboxvm-t-2 frozen\n"
	                      "box sandboxvm-tt-3 running\nbox sandboxvm-t-* stopped\n"
	                      "secret sandboxvm-t-4\nvolume sandboxvm-t-5\nimage theirs\n",
	                      "t");

	assert_int_equal(engine_things_count(&listing.things), 3);
	assert_true(strlist_has(&listing.running, "sandboxvm-t-1"));
	assert_true(strlist_has(&listing.frozen, "sandboxvm-t-2"));
	assert_true(strlist_has(&listing.things.volumes, "sandboxvm-t-5"));
	assert_false(listing.is_whole);
	listing_reply_free(&listing);
}

static void a_description_is_whole_or_refused(void **state UNUSED)
{
	static const char *const malformed[] = {
		"h record:6",       "h record:zz",         "h record",   "h other:61",
		"h mount:ro:61:62", "h mount:no:61:62:63", "h bytes:-1", "other record:61",
	};
	struct description_reply read;

	assert_true(
		reply_description("h record: hostname:610a62 mount:ro::2f64:2f70\n", "h", &read));
	assert_null(read.record);
	assert_string_equal(read.hostname, "a\nb");
	assert_int_equal(read.mount_count, 1);
	assert_null(read.mounts[0].volume);
	assert_string_equal(read.mounts[0].directory, "/d");
	assert_string_equal(read.mounts[0].path, "/p");
	assert_true(read.mounts[0].read_only);
	description_reply_free(&read);
	for (size_t i = 0; i < ARRAY_LEN(malformed); i++)
		assert_false(reply_description(malformed[i], "h", &read));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_listing_holds_only_what_is_the_groups),
		cmocka_unit_test(a_description_is_whole_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
