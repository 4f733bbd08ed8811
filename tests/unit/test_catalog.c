/* What only other kinds of host print. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "catalog/readers.h"

static json_t *report_of(const char *operation, const char *printed)
{
	struct plan plan = {.operation = operation_find(operation), .limit = DEFAULT_ROWS};
	struct mask_rules *masks = mask_rules_new();
	struct report report = report_new(&plan, masks, 1, MAX_SECONDS);

	report_read(&report, printed, strlen(printed));

	json_t *object = report_to_json(&report, "web1", 1);

	report_free(&report);
	mask_rules_release(masks);
	return object;
}

static const json_t *row(const json_t *report, size_t index)
{
	return json_array_get(json_object_get(report, "rows"), index);
}

static void the_longest_prefix_in_proc_wins(UNUSED void **state)
{
	json_t *report = report_of("net.route",
	                           "target\t10.1.2.3\n"
	                           "table\tIface Destination Gateway Flags RefCnt Use Metric Mask\n"
	                           "table\teth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\n"
	                           "table\teth1\t0000010A\t0109000A\t0003\t0\t0\t0\t0000FFFF\n"
	                           "table\teth2\t0003010A\t00000000\t0001\t0\t0\t0\t00FFFFFF\n"
	                           "hop\ttraceroute to 10.1.2.3 (10.1.2.3), 12 hops max\n"
	                           "hop\t 1  10.0.9.1  0.412 ms\nhop\t 2  *\n");

	assert_true(field_is(row(report, 0), "interface", "eth1"));
	assert_true(field_is(row(report, 0), "gateway", "10.0.9.1"));
	assert_true(field_is(row(report, 1), "address", "10.0.9.1"));
	assert_int_equal(field_int(row(report, 2), "hop", 0), 2);
	assert_false(field_given(row(report, 2), "address"));
	json_decref(report);
}

static void sockets_are_read_in_either_byte_order(UNUSED void **state)
{
	json_t *little =
		report_of("net.ports", "socket\ttcp 00000000000000000000000001000000:0016 0 7\n");
	json_t *big = report_of("net.ports", "big-endian\t\nsocket\tudp 0A000004:0035 0 7\n");

	assert_true(field_is(row(little, 0), "address", "::1"));
	assert_true(field_is(row(big, 0), "address", "10.0.0.4"));
	assert_int_equal(field_int(row(big, 0), "port", 0), 53);
	json_decref(little);
	json_decref(big);
}

static void private_ranges_end_where_they_should(UNUSED void **state)
{
	static const char *const inside[] = {"172.16.0.0", "172.31.255.255", "100.127.0.1",
	                                     "fd00::1", "::ffff:10.0.0.1"};
	static const char *const outside[] = {"172.32.0.0", "11.0.0.0", "100.128.0.1",
	                                      "2001:db8::1", "10.example"};

	for (size_t i = 0; i < ARRAY_LEN(inside); i++) {
		assert_true(address_is_private(inside[i]));
		assert_false(address_is_private(outside[i]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_longest_prefix_in_proc_wins),
		cmocka_unit_test(sockets_are_read_in_either_byte_order),
		cmocka_unit_test(private_ranges_end_where_they_should),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
