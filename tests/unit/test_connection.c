/* The client library against the real socket code, with a few handlers in place of the service. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/io.h"
#include "client/client.h"
#include "service/listener.h"

enum {
	MEGABYTE = 1024 * 1024,
	PIECE = 50000,
};

static struct {
	char directory[32];
	char *socket;
	struct service service;
	struct connections connections;
	struct listener *listener;
	struct client *client;
	int sessions, dispatched, aborts, interrupts;
	bool refuse;
	struct call *held[300];
	size_t held_count;
	int64_t produced;
} lab;

struct session *session_open(UNUSED struct service *service, uid_t uid, struct error *err)
{
	assert_int_equal(uid, geteuid());
	if (lab.refuse) {
		error_set(err, REASON_BUSY, "Too many.");
		return NULL;
	}
	lab.sessions++;
	return (struct session *)&lab;
}

void session_close(UNUSED struct session *session)
{
	lab.sessions--;
}

static struct error err;

static void count_abort(UNUSED struct call *call, bool interrupt)
{
	*(interrupt ? &lab.interrupts : &lab.aborts) += 1;
}

static void stream(struct call *call)
{
	static char piece[PIECE];

	while (lab.produced < field_int(call->params, "pieces", 0) && !call_is_abandoned(call)) {
		if (call_is_congested(call))
			return;
		memset(piece, (int)(lab.produced % 256), sizeof(piece));
		call_output(call, (int64_t)1 << 40 | lab.produced++, STREAM_ERR, piece,
		            sizeof(piece));
	}
	call_reply(call, NULL);
}

static json_t *filler(size_t len)
{
	char *zeros = xcalloc(len, 1);
	json_t *text = json_stringn(len > 1 ? memset(zeros, 'x', len) : zeros, len);

	free(zeros);
	return json_pack("{so}", "text", text);
}

void service_dispatch(struct call *call)
{
	lab.dispatched++;
	call->on_abort = count_abort;
	if (strcmp(call->method, "hold") == 0) {
		lab.held[lab.held_count++] = call;
	} else if (strcmp(call->method, "stream") == 0) {
		call->on_drain = stream;
		stream(call);
	} else {
		if (field_given(call->params, "item_bytes"))
			call_item(call, filler((size_t)field_int(call->params, "item_bytes", 0)));
		call_reply(call, json_incref(call->params));
	}
}

static void turn(int times)
{
	while (times-- > 0)
		event_base_loop(lab.service.base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

static int receive(struct client *client, struct message *message)
{
	int64_t deadline = clock_steady_ms() + 60000;
	int got;

	while (!(got = client_receive(client, message, 0, &err))) {
		assert_true(clock_steady_ms() < deadline);
		turn(1);
	}
	return got;
}

static struct message expect(enum message_type type, uint32_t call)
{
	struct message message;

	assert_int_equal(receive(lab.client, &message), 1);
	assert_int_equal(message.type, type);
	assert_int_equal(message.call, call);
	return message;
}

static void expect_failure(uint32_t call, const char *reason)
{
	assert_string_equal(field_text(expect(MESSAGE_FAILURE, call).json, "reason"), reason);
}

static void reconnect(void)
{
	client_close(lab.client);
	lab.client = client_connect(CLIENT_NEVER_START, &err);
	assert_non_null(lab.client);
}

static void send_raw(const char *method, uint32_t call, int version)
{
	json_t *request = json_pack("{ss}", "method", method);
	struct buf frame = {0};

	frame_add_json(&frame, FRAME_REQUEST, call, request);
	frame.data[1] = (char)version;
	/* Byte by byte, so that every partial frame is seen. */
	for (size_t i = 0; i < frame.len; i++) {
		assert_true(write_all(client_pollfd(lab.client).fd, frame.data + i, 1));
		turn(1);
	}
	json_decref(request);
	buf_free(&frame);
}

static int set_up(UNUSED void **state)
{
	memset(&lab, 0, sizeof(lab));
	snprintf(lab.directory, sizeof(lab.directory), "/tmp/sandboxvm-XXXXXX");
	lab.socket = xasprintf("%s/socket", mkdtemp(lab.directory));
	setenv("SANDBOXVM_SOCKET", lab.socket, 1);
	lab.service = (struct service){.base = event_base_new(), .socket_path = lab.socket};
	lab.listener = listener_open(&lab.service, &lab.connections, &err);
	reconnect();
	return 0;
}

static int tear_down(UNUSED void **state)
{
	client_close(lab.client);
	listener_close(lab.listener);
	connections_close(&lab.connections);
	event_base_free(lab.service.base);
	free(lab.socket);
	return rmdir(lab.directory) || lab.sessions;
}

static void answers_come_in_order_and_may_hold_nul(UNUSED void **state)
{
	uint32_t held = client_send(lab.client, "hold", NULL);
	uint32_t echo = client_send(lab.client, "echo", json_pack("{si}", "item_bytes", 1));

	assert_int_equal(
		json_string_length(json_object_get(expect(MESSAGE_ITEM, echo).json, "text")), 1);
	assert_int_equal(field_int(expect(MESSAGE_REPLY, echo).json, "item_bytes", 0), 1);
	error_set(&err, REASON_DENIED, "No.");
	call_fail_with(lab.held[0], &err, json_pack("{si}", "detail", 7));
	assert_int_equal(field_int(expect(MESSAGE_FAILURE, held).json, "detail", 0), 7);
	expect_failure(client_send(lab.client, "echo", filler(1)), "invalid");
}

static void size_limits_fail_only_their_call(UNUSED void **state)
{
	expect(MESSAGE_REPLY, client_send(lab.client, "echo", filler(MAX_REQUEST_BYTES - 100)));
	expect_failure(client_send(lab.client, "echo", filler(MAX_REQUEST_BYTES)), "too_large");
	expect_failure(
		client_send(lab.client, "echo", json_pack("{si}", "item_bytes", MAX_ANSWER_BYTES)),
		"too_large");
	expect(MESSAGE_REPLY, client_send(lab.client, "echo", NULL));
}

static void a_slow_reader_slows_its_stream_and_loses_nothing(UNUSED void **state)
{
	uint32_t call = client_send(lab.client, "stream", json_pack("{si}", "pieces", 1000));

	turn(100);
	assert_in_range(lab.produced * PIECE, 1, 2 * MEGABYTE);
	client_abort(lab.client, call, true);
	turn(2);
	assert_int_equal(lab.interrupts, 1);
	for (int64_t i = 0; i < 1000; i++) {
		struct message message = expect(MESSAGE_OUTPUT, call);

		assert_int_equal(message.run_id, (int64_t)1 << 40 | i);
		assert_int_equal(message.stream, STREAM_ERR);
		assert_int_equal(message.len, PIECE);
		assert_int_equal((unsigned char)message.data[PIECE - 1], i % 256);
	}
	expect(MESSAGE_REPLY, call);
}

static void a_stream_ends_when_its_client_goes(UNUSED void **state)
{
	client_send(lab.client, "stream", json_pack("{si}", "pieces", 1000));
	turn(10);
	reconnect();
	turn(10);
	assert_int_equal(lab.aborts, 1);
	assert_int_equal(lab.sessions, 1);
	assert_true(lab.produced < 1000);
}

static void a_call_and_its_session_outlive_the_client(UNUSED void **state)
{
	uint32_t call = client_send(lab.client, "hold", NULL);

	turn(5);
	/* An interrupt that was sent just before the end counts, even after a failed write. */
	client_abort(lab.client, call, true);
	reconnect();
	call_output(lab.held[0], 1, STREAM_OUT, "x", 1);
	turn(10);
	assert_int_equal(lab.interrupts, 1);
	assert_int_equal(lab.aborts, 1);
	assert_true(call_is_abandoned(lab.held[0]));
	call_reply(lab.held[0], NULL);
	assert_int_equal(lab.sessions, 2);
	turn(1);
	assert_int_equal(lab.sessions, 1);
}

static void requests_wait_while_their_answers_are_unread(UNUSED void **state)
{
	for (uint32_t i = 0; i < 40; i++)
		client_send(lab.client, "echo", json_pack("{si}", "item_bytes", MEGABYTE / 2));
	turn(100);
	assert_in_range(lab.dispatched, 1, 12);
	for (uint32_t call = 1; call <= 40; call++) {
		expect(MESSAGE_ITEM, call);
		expect(MESSAGE_REPLY, call);
	}
}

static void a_client_that_never_reads_is_dropped(UNUSED void **state)
{
	char *piece = xcalloc(MEGABYTE, 1);
	int sent = 0;

	client_send(lab.client, "hold", NULL);
	turn(5);
	for (; !lab.aborts && sent < 100; sent++) {
		call_output(lab.held[0], 1, STREAM_OUT, piece, MEGABYTE);
		turn(1);
	}
	assert_in_range(sent, 64, 66);
	free(piece);
}

static void open_calls_are_limited(UNUSED void **state)
{
	for (int i = 0; i < 257; i++)
		client_send(lab.client, "hold", NULL);
	expect_failure(257, "busy");
	call_reply(lab.held[0], NULL);
	expect(MESSAGE_REPLY, 1);
	expect(MESSAGE_REPLY, client_send(lab.client, "echo", NULL));
}

static void a_broken_frame_ends_only_its_connection(UNUSED void **state)
{
	static const struct {
		char bytes[FRAME_HEADER_BYTES + 1];
		enum reason reason;
	} frames[] = {
		{"GET / HTTP/1", REASON_INVALID},
		{"S\1\1\0\0\0\0\1\xff\xff\xff\xff", REASON_TOO_LARGE},
		{"S\1\x63\0\0\0\0\1\0\0\0\0", REASON_INVALID},
		{"S\1\1\0\0\0\0\0\0\0\0\0", REASON_INVALID},
	};
	struct message message;

	for (size_t i = 0; i < ARRAY_LEN(frames); i++) {
		assert_true(write_all(client_pollfd(lab.client).fd, frames[i].bytes,
		                      FRAME_HEADER_BYTES));
		assert_int_equal(receive(lab.client, &message), -1);
		assert_int_equal(err.reason, frames[i].reason);
		reconnect();
	}
	expect(MESSAGE_REPLY, client_send(lab.client, "echo", NULL));
	assert_int_equal(lab.sessions, 1);
}

static void another_version_can_only_stop(UNUSED void **state)
{
	send_raw("status", 1, PROTOCOL_VERSION + 1);
	assert_non_null(
		strstr(field_text(expect(MESSAGE_FAILURE, 1).json, "message"), "sandboxvm stop"));
	send_raw("stop", 2, PROTOCOL_VERSION + 1);
	expect(MESSAGE_REPLY, 2);
	assert_int_equal(lab.dispatched, 1);
}

static void a_refused_client_is_told_why(UNUSED void **state)
{
	lab.refuse = true;
	turn(1);
	assert_null(client_call(lab.client, "echo", NULL, NULL, NULL, &err));
	assert_int_equal(err.reason, REASON_BUSY);
	assert_string_equal(err.message, "Too many.");
}

static void the_socket_stays_for_a_last_moment_client(UNUSED void **state)
{
	assert_false(listener_withdraw(lab.listener));
	expect(MESSAGE_REPLY, client_send(lab.client, "echo", NULL));
	reconnect();
	turn(5);
	assert_true(listener_withdraw(lab.listener));
	assert_null(client_connect(CLIENT_START_SERVICE, &err));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(answers_come_in_order_and_may_hold_nul),
		TEST(size_limits_fail_only_their_call),
		TEST(a_slow_reader_slows_its_stream_and_loses_nothing),
		TEST(a_stream_ends_when_its_client_goes),
		TEST(a_call_and_its_session_outlive_the_client),
		TEST(requests_wait_while_their_answers_are_unread),
		TEST(a_client_that_never_reads_is_dropped),
		TEST(open_calls_are_limited),
		TEST(a_broken_frame_ends_only_its_connection),
		TEST(another_version_can_only_stop),
		TEST(a_refused_client_is_told_why),
		TEST(the_socket_stays_for_a_last_moment_client),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
