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

/* Bytes that the test lends. */
#define BYTES(text) \
	{ \
		(char *)(text), sizeof(text) - 1 \
	}

static bool takes(struct ssh_progress *progress, unsigned type, const char *data)
{
	return ssh_progress_take(progress, &(struct message){type, NULL, data, strlen(data)});
}

/* With that many bytes added to the message, or taken off it. */
static bool takes_end(struct ssh_progress *progress, const struct ssh_end *end, int extra)
{
	struct buf data = {0};

	ssh_end_write(end, &data);

	bool taken = ssh_progress_take(
		progress, &(struct message){SSH_ENDED, NULL, data.data, data.len + (size_t)extra});

	buf_free(&data);
	return taken;
}

static void a_job_survives_the_trip(void **state UNUSED)
{
	struct ssh_terms sent = {.script = "cat \xff",
	                         .input = BYTES("a\0b"),
	                         .stop_script = "",
	                         .timeout_seconds = 7};
	struct ssh_terms got;
	struct output_plan got_plan;
	struct buf data = {0};

	strlist_split(&sent.tools, "dig nc", " ");
	assert_null(ssh_job_write(&sent, &plan, &data));
	assert_true(ssh_job_read(&(struct message){SSH_RUN, NULL, data.data, data.len}, &got,
	                         &got_plan));
	assert_string_equal(got.script, "cat \xff");
	assert_int_equal(got.input.len, 3);
	assert_memory_equal(got.input.data, "a\0b", 3);
	assert_string_equal(got.stop_script, "");
	assert_null(got.resize_script);
	assert_int_equal(got.timeout_seconds, 7);
	assert_int_equal(got.tools.len, 2);
	assert_int_equal(got_plan.limits[STREAM_ERR], 4);
	ssh_job_clear(&got, &got_plan);
	strlist_free(&sent.tools);
	buf_free(&data);
}

static void a_login_carries_no_password_for_sudo(void **state UNUSED)
{
	struct ssh_request got,
		sent = {.credential.secrets = {[SECRET_PASSWORD] = BYTES("to log in"),
	                                       [SECRET_SUDO_PASSWORD] = BYTES("for sudo")}};
	struct buf data = {0};

	ssh_request_write(&sent, 1000, &data);
	assert_null(memmem(data.data, data.len, "for sudo", strlen("for sudo")));
	ssh_request_read(&(struct message){SSH_LOG_IN, NULL, data.data, data.len}, &got);
	assert_string_equal(got.credential.secrets[SECRET_PASSWORD].data, "to log in");
	ssh_request_clear(&got);
	buf_free(&data);
}

static void an_end_survives_the_trip(void **state UNUSED)
{
	struct ssh_progress progress = {.terms = &terms, .plan = &plan};
	const struct stream_summary *streams = progress.end.summary.streams;
	struct ssh_end end = {
		.result = {.outcome = SSH_EXITED, .exit_code = 137, .signal = "KILL"},
		.summary.streams = {{50, true, BYTES("..yz"), {2, 46, 2}, BYTES("ab..yz")},
	                            {.rest = BYTES("oh")}},
		.reusable = true,
	};

	assert_true(takes_end(&progress, &end, 0));
	assert_true(progress.ended && progress.end.reusable);
	assert_int_equal(progress.end.result.exit_code, 137);
	assert_string_equal(progress.end.result.signal, "KILL");
	assert_string_equal(streams[STREAM_OUT].record.data, "ab..yz");
	assert_int_equal(streams[STREAM_OUT].cut.length, 46);
	assert_string_equal(streams[STREAM_ERR].rest.data, "oh");
	assert_false(takes(&progress, SSH_STORED_OUT, "late"));
	output_summary_clear(&progress.end.summary);
}

static void only_a_script_that_checks_first_passes_and_only_once(void **state UNUSED)
{
	struct ssh_progress progress = {.terms = &terms, .plan = &plan};

	assert_false(takes(&progress, SSH_CHECKED, ""));
	progress.plan = &(struct output_plan){.checks_first = true};
	assert_true(takes(&progress, SSH_CHECKED, ""));
	assert_false(takes(&progress, SSH_CHECKED, ""));
}

static void stored_output_stays_within_its_limit(void **state UNUSED)
{
	struct ssh_progress progress = {.terms = &terms, .plan = &plan};
	struct ssh_end end = {.summary.streams[STREAM_ERR].rest = BYTES("de")};

	assert_false(takes(&progress, SSH_FURTHER_OUT, "not a follow"));
	assert_true(takes(&progress, SSH_STORED_ERR, "abc"));
	assert_false(takes(&progress, SSH_STORED_ERR, "de"));
	assert_false(takes_end(&progress, &end, 0));
	end.summary.streams[STREAM_ERR].rest.len = 1;
	assert_true(takes_end(&progress, &end, 0));
	output_summary_clear(&progress.end.summary);
}

static void what_was_not_asked_for_is_refused(void **state UNUSED)
{
	static char *other_tool[] = {"nc", NULL};
	static const struct ssh_end sound,
		unsound[] = {
			{.result.exit_code = 256},
			{.result.exit_code = -1},
			{.result.may_be_running = true},
			{.result.error.reason = REASON_DENIED},
			{.result.outcome = SSH_KEY_FETCHED},
			{.result.outcome = SSH_TOOLS_MISSING},
			{.result = {SSH_TOOLS_MISSING,
	                            .missing_tools = {.items = other_tool, .len = 1}}},
			{.result = {SSH_TIMED_OUT, .signal = "KILL"}},
			{.result.outcome = SSH_CANCELLED},
			{.result = {SSH_FAILED, .error.reason = REASON_DENIED}},
			{.result = {SSH_GUARD_STOPPED, .guard.text = "/etc/passwd"}},
			{.result.guard.action = EFFECT_OTHER + 1},
			{.result.outcome = SSH_FAILED + 1},
			{.summary.trailer = BYTES("x")},
			{.summary.masked = -1},
			{.summary.streams[STREAM_OUT].cut.tail = 1},
			{.summary.streams[STREAM_OUT].cut.length = 1},
			{.summary.streams[STREAM_OUT].tag = BYTES("x")},
		};
	struct ssh_progress progress = {.terms = &terms, .plan = &plan};

	assert_false(takes(&progress, SSH_LIVE_OUT, "x"));
	assert_false(takes(&progress, SSH_TAKE_INPUT, ""));
	assert_false(takes(&progress, SSH_DONE, ""));
	assert_false(takes(&progress, SSH_ENDED, ""));
	assert_false(takes_end(&progress, &sound, 1));
	assert_false(takes_end(&progress, &sound, -1));
	for (size_t i = 0; i < ARRAY_LEN(unsound); i++)
		if (takes_end(&progress, &unsound[i], 0))
			fail_msg("took end %zu", i);
	assert_true(takes_end(&progress, &sound, 0));
}

static bool takes_event(struct ssh_progress *progress, struct terminal_event event)
{
	struct buf data = {0};

	terminal_event_write(&event, &data);

	bool taken = ssh_progress_take(progress,
	                               &(struct message){SSH_TIMED, NULL, data.data, data.len});

	buf_free(&data);
	return taken;
}

static void a_recording_is_in_order_and_within_bounds(void **state)
{
	struct ssh_terms terms = {0};
	struct ssh_progress progress = {.terms = &terms};
	struct terminal_event size = {5, 24, 80, NULL, 0}, output = {5, 0, 0, "a", 1};

	(void)state;
	assert_false(takes_event(&progress, size));
	assert_false(takes(&progress, SSH_RECORD_FULL, ""));
	terms.terminal.on = true;
	assert_false(takes_event(&progress, output));
	assert_false(takes_event(&progress, (struct terminal_event){5, 24, 9999, NULL, 0}));
	assert_true(takes_event(&progress, size));
	assert_true(takes_event(&progress, output));
	assert_false(takes_event(&progress, (struct terminal_event){4, 0, 0, "a", 1}));
	assert_false(takes_event(&progress, (struct terminal_event){5, 0, 0, "\xff", 1}));
	progress.timed_bytes = MAX_RECORDING_BYTES;
	assert_false(takes_event(&progress, output));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recording_is_in_order_and_within_bounds),
		cmocka_unit_test(a_job_survives_the_trip),
		cmocka_unit_test(a_login_carries_no_password_for_sudo),
		cmocka_unit_test(an_end_survives_the_trip),
		cmocka_unit_test(only_a_script_that_checks_first_passes_and_only_once),
		cmocka_unit_test(stored_output_stays_within_its_limit),
		cmocka_unit_test(what_was_not_asked_for_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
