#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "client/calls.h"
#include "client/present/remark.h"
#include "client/run_follower.h"

/* Takes over item, so the event's pointers are of no use. */
static struct run_event take(struct run_follower *follower, json_t *item)
{
	struct run_event event =
		run_follower_take(follower, &(struct message){MESSAGE_ITEM, .json = item});

	json_decref(item);
	return event;
}

static json_t *run_item(const char *event, int id, const char *vm, const char *status)
{
	return json_pack("{ss s{si ss ss}}", "event", event, "run", "id", id, "vm", vm, "status",
	                 status);
}

static json_t *request_item(const char *state, int decisions)
{
	json_t *list = json_array();

	while (decisions--)
		json_array_append_new(list, json_object());
	return json_pack("{ss s{ss so}}", "event", "approval", "approval", "state", state,
	                 "decisions", list);
}

static void a_fleet_is_counted_by_status(void **state UNUSED)
{
	struct run_follower follower = {0};
	json_t *params = json_object();
	struct buf names = {0};

	run_follower_begin(&follower, params, RUN_OUTPUT_STORED);
	assert_true(field_bool(params, "with_output"));
	take(&follower, json_pack("{ss s[sss]}", "event", "targets", "targets", "a", "b", "c"));
	take(&follower, run_item("run", 1, "a", "running"));
	take(&follower, run_item("run", 2, "b", "queued"));
	take(&follower, run_item("run", 3, "c", "queued"));
	assert_int_equal(run_follower_count(&follower, "queued", &names), 2);
	assert_string_equal(names.data, "b,c");
	assert_int_equal(take(&follower, run_item("result", 1, "a", "failed")).type,
	                 RUN_EVENT_RESULT);
	assert_int_equal(run_follower_count(&follower, "running", NULL), 0);
	assert_int_equal(follower.results, 1);
	assert_int_equal(follower.targets, 3);
	assert_true(follower.active);
	buf_free(&names);
	json_decref(params);
	run_follower_clear(&follower);
}

static void only_a_wait_for_approval_is_resumed(void **state UNUSED)
{
	const struct error lost = {REASON_SERVICE_UNAVAILABLE, "Lost."};
	struct run_follower follower = {0};

	json_decref(run_follower_join(&follower, 7));
	assert_true(take(&follower, request_item("pending", 0)).newly_held);
	assert_false(take(&follower, request_item("pending", 1)).newly_held);
	assert_false(run_follower_can_resume(&follower));
	run_follower_lose(&follower, &lost);
	assert_true(run_follower_can_resume(&follower));

	json_decref(run_follower_join(&follower, follower.run_id));
	assert_int_equal(follower.failure.reason, REASON_NONE);
	assert_int_equal(take(&follower, request_item("approved", 2)).known_decisions, 1);
	take(&follower, run_item("run", 8, "a", "running"));
	run_follower_lose(&follower, &lost);
	assert_false(run_follower_can_resume(&follower));
	assert_int_equal(follower.run_id, 8);
	run_follower_clear(&follower);
}

struct caller {
	struct calls *calls;
	struct caller *rival;
	int failures;
};

static void call_again(void *owner, const struct message *message)
{
	struct caller *caller = owner;

	assert_int_equal(message->type, MESSAGE_FAILURE);
	caller->failures++;
	calls_forget(caller->calls, caller->rival);
	calls_start(caller->calls, "status", json_object(), call_again, caller);
}

static void handlers_may_start_and_forget_calls_while_all_fail(void **state UNUSED)
{
	struct calls calls = {0};
	struct caller second = {.calls = &calls}, first = {.calls = &calls, .rival = &second};

	calls_start(&calls, "status", NULL, call_again, &first);
	calls_start(&calls, "status", NULL, call_again, &second);
	calls_fail(&calls, &(struct error){REASON_SERVICE_UNAVAILABLE, "Lost."});
	assert_int_equal(first.failures, 1);
	assert_int_equal(second.failures, 0);
	assert_int_equal(calls.len, 1);
	calls_free(&calls);
}

static void assert_remark(enum topic topic, enum audience audience,
                          const struct run_follower *follower, const char *wanted)
{
	char *text = remark_on_follower(topic, audience, follower);

	assert_string_equal(text, wanted);
	free(text);
}

static void each_audience_is_told_of_a_lost_run(void **state UNUSED)
{
	struct run_follower follower = {0};

	json_decref(run_follower_join(&follower, 41));
	assert_remark(TOPIC_WAITING, FOR_AGENT, &follower, "");
	take(&follower, run_item("run", 42, "a", "running"));
	assert_remark(TOPIC_WAITING, FOR_AGENT, &follower,
	              "Run 42 is running, with 0 bytes of output so far");
	run_follower_lose(&follower, &(struct error){REASON_SERVICE_UNAVAILABLE, "Gone."});
	assert_remark(TOPIC_LOST, FOR_CLI, &follower,
	              "See `sandboxvm runs show 42` before you run it again.");
	assert_remark(TOPIC_LOST, FOR_CONSOLE, &follower, "History tells what became of run 42.");
	assert_remark(TOPIC_LOST, FOR_AGENT, &follower,
	              "Don't repeat the command. Once the service is back, vm_wait with run_id 42 "
	              "tells what became of it.");
	run_follower_clear(&follower);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fleet_is_counted_by_status),
		cmocka_unit_test(only_a_wait_for_approval_is_resumed),
		cmocka_unit_test(each_audience_is_told_of_a_lost_run),
		cmocka_unit_test(handlers_may_start_and_forget_calls_while_all_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
