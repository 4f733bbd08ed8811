#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engines/egress_policy.h"

static void test_a_clouds_rule_covers_its_apis_and_not_its_customers(void **state UNUSED)
{
	struct egress_policy policy = {.mode = EGRESS_ALLOWLIST};

	strlist_split(&policy.allow, "SERVICE.cloud.test SERVICE.REGION.cloud.test", " ");
	assert_true(egress_policy_admits(&policy, "sts.cloud.test", 443));
	assert_true(egress_policy_admits(&policy, "ec2.eu-west-1.cloud.test", 443));
	assert_true(egress_policy_admits(&policy, "ec2.us-gov-west-1.cloud.test", 443));
	assert_false(egress_policy_admits(&policy, "bucket.s3.cloud.test", 443));
	assert_false(egress_policy_admits(&policy, "bucket.s3-eu-west-1.cloud.test", 443));
	assert_false(egress_policy_admits(&policy, "bucket.s3.eu-west-1.cloud.test", 443));
	assert_false(egress_policy_admits(&policy, "ec2-1-2-3-4.compute-1.cloud.test", 443));
	assert_false(egress_policy_admits(&policy, "sts.cloud.test.other.test", 443));
	egress_policy_free(&policy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_clouds_rule_covers_its_apis_and_not_its_customers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
