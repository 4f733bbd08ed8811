/* What the service accepts from sandboxvm-ssh about a job. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "protocol/ssh_job.h"

static const struct ssh_terms terms = {0};
static const struct output_plan plan = {.limits = {10, 4}};

static bool takes(struct ssh_progress *progress, unsigned type, const char *fields,
                  const char *data)
{
	struct message message = {type, json_loads(fields, 0, NULL), data, strlen(data)};

	assert_non_null(message.fields);

	bool taken = ssh_progress_take(progress, &message);

	json_decref(message.fields);
	return taken;
}

static void an_end_survives_the_trip(void **state UNUSED)
{
	struct ssh_progress progress = {.terms = &terms, .plan = &plan};
	struct ssh_result result = {.outcome = SSH_EXITED, .exit_code = 137, .signal = "KILL"};
	struct output_summary summary = {.masked = 2};
	struct stream_summary *out = &summary.streams[STREAM_OUT];
	struct buf data = {0};

	*out = (struct stream_summary){.bytes = 50, .truncated = true, .cut = {2, 46, 2}};
	buf_adds(&out->rest, "..yz");
	buf_adds(&out->record, "ab..yz");
	buf_adds(&summary.streams[STREAM_ERR].rest, "oh");

	json_t *fields = ssh_end_write(&result, &summary, true, &data);

	assert_true(ssh_progress_take(&progress,
	                              &(struct message){SSH_ENDED, fields, data.data, data.len}));
	assert_true(progress.ended && progress.reusable);
	assert_int_equal(progress.result.exit_code, 137);
	assert_string_equal(progress.result.signal, "KILL");
	assert_string_equal(progress.summary.streams[STREAM_OUT].record.data, "ab..yz");
	assert_int_equal(progress.summary.streams[STREAM_OUT].cut.length, 46);
	assert_string_equal(progress.summary.streams[STREAM_ERR].rest.data, "oh");
	assert_false(takes(&progress, SSH_STORED_OUT, "{}", "late"));
	json_decref(fields);
	buf_free(&data);
	output_summary_clear(&summary);
	output_summary_clear(&progress.summary);
}

static void stored_output_stays_within_its_limit(void **state UNUSED)
{
	struct ssh_progress progress = {.terms = &terms, .plan = &plan};

	assert_true(takes(&progress, SSH_STORED_ERR, "{}", "abc"));
	assert_false(takes(&progress, SSH_STORED_ERR, "{}", "de"));
	assert_false(takes(&progress, SSH_ENDED,
	                   "{\"outcome\":0,\"exit_code\":0,\"err\":{\"rest\":2}}", "de"));
	assert_true(takes(&progress, SSH_ENDED,
	                  "{\"outcome\":0,\"exit_code\":0,\"err\":{\"rest\":1}}", "d"));
	output_summary_clear(&progress.summary);
}

static void what_was_not_asked_for_is_refused(void **state UNUSED)
{
	static const struct {
		unsigned type;
		const char *fields, *data;
	} cases[] = {
		{SSH_LIVE_OUT, "{}", "x"},
		{SSH_TAKE_INPUT, "{}", ""},
		{SSH_DONE, "{}", ""},
		{SSH_ENDED, "{}", ""},
		{SSH_ENDED, "{\"outcome\":0}", ""},
		{SSH_ENDED, "{\"outcome\":0,\"exit_code\":256}", ""},
		{SSH_ENDED, "{\"outcome\":0,\"exit_code\":0}", "left over"},
		{SSH_ENDED, "{\"outcome\":0,\"exit_code\":0,\"trailer\":1}", "x"},
		{SSH_ENDED, "{\"outcome\":0,\"exit_code\":0,\"out\":{\"cut_tail\":1}}", ""},
		{SSH_ENDED, "{\"outcome\":1,\"exit_code\":0}", ""},
		{SSH_ENDED, "{\"outcome\":2,\"exit_code\":0,\"missing_tools\":[\"nc\"]}", ""},
		{SSH_ENDED, "{\"outcome\":4,\"exit_code\":0}", ""},
		{SSH_ENDED, "{\"outcome\":5,\"exit_code\":0,\"error\":{\"reason\":\"denied\"}}",
	         ""},
		{SSH_ENDED, "{\"outcome\":6,\"exit_code\":0}", ""},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct ssh_progress progress = {.terms = &terms, .plan = &plan};

		if (takes(&progress, cases[i].type, cases[i].fields, cases[i].data))
			fail_msg("took %u %s", cases[i].type, cases[i].fields);
		assert_false(progress.ended);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_end_survives_the_trip),
		cmocka_unit_test(stored_output_stays_within_its_limit),
		cmocka_unit_test(what_was_not_asked_for_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
