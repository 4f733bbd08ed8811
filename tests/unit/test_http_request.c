#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "helpers/ingress/http_request.h"

#define GET "GET / HTTP/1.1\r\n"

static void refuses_what_servers_could_read_differently(UNUSED void **state)
{
	static const char *const heads[] = {
		"\r\n",
		"GET /\r\n\r\n",
		"GET  / HTTP/1.1\r\n\r\n",
		"GET / HTTP/2.0\r\n\r\n",
		"GET http://elsewhere/ HTTP/1.1\r\n\r\n",
		"CONNECT elsewhere:22 HTTP/1.1\r\n\r\n",
		GET "Name : value\r\n\r\n",
		GET "Name: value\r\n folded\r\n\r\n",
		GET "Name: value\nOther: value\r\n\r\n",
		GET "Host: a\r\nHost: b\r\n\r\n",
		GET "Host: a/b\r\n\r\n",
		GET "Content-Length: +1\r\n\r\n",
		GET "Content-Length: 1, 1\r\n\r\n",
		GET "Content-Length: 99999999999999999999\r\n\r\n",
		GET "Content-Length: 0\r\nContent-Length: 5\r\n\r\n",
		GET "Content-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n",
		GET "Transfer-Encoding: gzip, chunked\r\n\r\n",
	};

	for (size_t i = 0; i < ARRAY_LEN(heads); i++) {
		struct http_request request;

		if (http_request_parse(&request, heads[i], strlen(heads[i])))
			fail_msg("accepted %s", heads[i]);
		http_request_clear(&request);
	}
}

static void takes_every_token_out(UNUSED void **state)
{
	static const char head[] = "GET /a?sandboxvm_token=svmi_1&b=2 HTTP/1.1\r\n"
				   "authorization: bearer  svmi_2\r\n"
				   "x-sandboxvm-token: svmi_3\r\n"
				   "Cookie: a=1; sandboxvm_token_18000=svmi_4;b=2\r\n"
				   "Referer: http://host/?sandboxvm_token=svmi_5\r\n"
				   "Upgrade: h2c\r\n"
				   "Authorization: Bearer theirs\r\n\r\n";
	struct http_request request;

	assert_true(http_request_parse(&request, head, strlen(head)));
	assert_string_equal(request.head.data, "GET /a?b=2 HTTP/1.1\r\nCookie: a=1; b=2\r\n"
	                                       "Authorization: Bearer theirs\r\n");
	assert_string_equal(request.query_token, "svmi_1");
	assert_true(strlist_has(&request.header_tokens, "svmi_2"));
	assert_true(strlist_has(&request.header_tokens, "svmi_3"));
	assert_true(strlist_has(&request.cookie_tokens, "svmi_4"));
	assert_false(request.upgrades);
	http_request_clear(&request);
}

/* Where the chunked body ends when text arrives step bytes at a time, or -1. */
static ssize_t find_end(const char *text, size_t step)
{
	struct http_body body = {.state = BODY_CHUNK_SIZE};
	size_t len = strlen(text), used = 0, arrived = 0;

	while (body.state != BODY_OVER) {
		ssize_t taken = http_body_take(&body, text + used, arrived - used);

		if (taken < 0 || (!taken && arrived == len))
			return -1;
		used += (size_t)taken;
		if (!taken)
			arrived = arrived + step < len ? arrived + step : len;
	}
	return (ssize_t)used;
}

static void finds_the_end_of_chunks_however_they_arrive(UNUSED void **state)
{
	static const char good[] = "5\r\n0\r\n\r\n\r\nA;name=x\r\n0123456789\r\n0\r\n\r\nGET";
	static const char *const bad[] = {
		"\r\n0\r\n\r\n",           "0x1\r\na\r\n0\r\n\r\n",
		"1\r\nab\r\n0\r\n\r\n",    "1;a\nb\r\na\r\n0\r\n\r\n",
		"0\r\nTrailer: a\r\n\r\n", "10000000000000000\r\n\r\n",
	};

	for (size_t step = 1; step < sizeof(good); step++) {
		assert_int_equal(find_end(good, step), strlen(good) - strlen("GET"));
		for (size_t i = 0; i < ARRAY_LEN(bad); i++)
			assert_int_equal(find_end(bad[i], step), -1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refuses_what_servers_could_read_differently),
		cmocka_unit_test(takes_every_token_out),
		cmocka_unit_test(finds_the_end_of_chunks_however_they_arrive),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
