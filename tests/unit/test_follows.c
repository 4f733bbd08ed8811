/* Which lines go on until they are stopped, and how their output becomes lines. */
#include "client/line_splitter.h"
#include "tests/unit/verdicts.h"

static void expect_going_on(bool expected, const char *const *lines)
{
	size_t misses = 0;

	for (; *lines; lines++) {
		struct judgement got = judged(*lines);

		if (got.goes_on != expected || got.verdict != VERDICT_READ_ONLY) {
			print_error("%s\n\tgoes on: %d; %s\n", *lines, got.goes_on, got.why);
			misses++;
		}
		judgement_free(&got);
	}
	assert_int_equal(misses, 0);
}

static void these_go_on(void **state UNUSED)
{
	expect_going_on(
		true,
		LINES("tail -f x", "tail -n0 -F x y", "tail -100f x", "tail x --follow=name",
	              "/usr/bin/tail -fn 5 x | grep y", "cd /var/log && sudo tail -f x",
	              "bash -c 'tail -f x'", "journalctl -fu nginx", "journalctl -u app -b -f",
	              "dmesg -Tw", "vmstat 1", "vmstat -S M 2", "iostat -x sda 1", "pidstat -p 1 5",
	              "ping db1", "ping -i 2 10.0.0.1", "free -s 1", "top -b", "ip monitor",
	              "kubectl -n shop logs -f web", "kubectl get pods -w", "docker logs -f web",
	              "docker compose logs --follow", "docker stats", "tcpdump -ni eth0"));
}

static void these_end(void **state UNUSED)
{
	expect_going_on(
		false, LINES("tail x", "tail -n 5 -- -f", "tail --help", "echo tail -f x",
	                     "grep -f x y", "journalctl -ufoo", "journalctl -u f", "dmesg -T",
	                     "vmstat", "vmstat 1 5", "pidstat -p 1", "ping -c 3 db1",
	                     "ping db1 -qc3", "ping -w 5 db1", "free -s 1 -c 2", "top -bn1",
	                     "ip route", "kubectl get -f x.yaml", "kubectl logs --follow=false web",
	                     "docker ps -f name=x", "docker logs events",
	                     "docker stats --no-stream", "tcpdump -c 5", "tcpdump -r x.pcap"));
}

static void note_line(void *seen, const struct live_line *line)
{
	buf_addf(seen, "%s%d[%.*s]", line->vm, line->stream, (int)line->len, line->text);
}

static void lines_stay_whole_and_apart(void **state UNUSED)
{
	struct buf seen = {0};
	struct line_splitter splitter = {.take = note_line, .context = &seen, .longest = 8};
	json_t *a = json_pack("{si ss}", "id", 1, "vm", "a");
	json_t *b = json_pack("{si ss}", "id", 2, "vm", "b");

	line_splitter_add(&splitter, a);
	line_splitter_add(&splitter, b);
	line_splitter_feed(&splitter, 1, STREAM_OUT, "on", 2);
	line_splitter_feed(&splitter, 2, STREAM_OUT, "x\r\n\nlast", 8);
	line_splitter_feed(&splitter, 1, STREAM_ERR, "1234567\xc3\xa9\n", 10);
	line_splitter_feed(&splitter, 1, STREAM_OUT, "e\n", 2);
	line_splitter_finish(&splitter);
	assert_string_equal(seen.data, "b0[x]b0[]a1[1234567]a1[\xc3\xa9]a0[one]b0[last]");
	json_decref(a);
	json_decref(b);
	buf_free(&seen);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(these_go_on),
		cmocka_unit_test(these_end),
		cmocka_unit_test(lines_stay_whole_and_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
