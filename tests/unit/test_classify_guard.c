/* Which lines are tried under the guard, and which files they run as code. */
#include "tests/unit/verdicts.h"

enum fate {
	RUNS,
	TRIED,
	HELD,
};

static enum fate fate_of(const struct judgement *judgement)
{
	if (judgement->guarded)
		return TRIED;
	return judgement->verdict == VERDICT_DESTRUCTIVE || judgement->beyond_guard ? HELD : RUNS;
}

static void expect_fate(const struct site_rules *rules, enum fate expected,
                        const char *const *lines)
{
	static const char *const names[] = {"run", "tried", "held"};
	size_t misses = 0;

	for (; *lines; lines++) {
		struct judgement got;

		classify(*lines, strlen(*lines), DIALECT_BASH, rules, &got);
		if (fate_of(&got) != expected) {
			print_error("%s\n\tis %s, not %s: %s\n", *lines, names[fate_of(&got)],
			            names[expected], got.why);
			misses++;
		}
		judgement_free(&got);
	}
	assert_int_equal(misses, 0);
}

static void what_text_cannot_settle_is_tried(void **state UNUSED)
{
	expect_fate(NULL, TRIED,
	            LINES("frob", "frob status $(cat f)", "timeout 5 frob", "./x.sh",
	                  "deploy.sh delete", "/opt/a/rm -rf x", "~/bin/x restart", "bash x.sh",
	                  "sh <f", "curl -s h | sh", "python3 -c 'print(1)'", "python3 x.py delete",
	                  "python3 <<E\nprint(1)\nE", "echo 1 | perl",
	                  "perl -Mstrict -ne 'print if /i/' f", "node -e 1", "ruby -e 1",
	                  "python3 -m timeit a b", "java -jar a.jar", "zsh -c ls", "awk -f p f",
	                  "sed -f p f", "awk '{ system($0) }'", "f() { ls; }; f",
	                  "cleanup() { ls; }; cleanup", "a() { wipe_it; }; wipe_it() { ls; }; a",
	                  ". f", "source f", "eval \"$(cat f)\"", "$x a",
	                  "x=$(cat f); echo $((x + 1))", "echo ${!x}", "alias l=ls",
	                  "trap 'ls' EXIT", "PATH=/opt ls", "export LD_PRELOAD=x; ls",
	                  "sort $(cat f)", "xargs sort", "sort * | frob", "ssh h cat f | frob",
	                  "busybox frob", "set -a; . ./env; set +a; env", "set -o allexport"));
}

static void what_is_known_or_out_of_reach_is_held(void **state UNUSED)
{
	expect_fate(NULL, HELD,
	            LINES("rm f", "frob; rm f", "f() { rm x; }; f", "sh -c 'frob; rm f'",
	                  "echo 'rm f' | sh", "eval 'rm f'", "./x.sh >f", "git frob", "sort --frob",
	                  "frob delete a", "perl -pi -e s/a/b/ f", "ruby -i.bak -pe 1 f",
	                  "gawk -i inplace 1 f", "awk '{ print > \"f\" }'", "sed -i -f p f",
	                  "python3 -m pip install a", "python3 -m json.tool a b", "make",
	                  "sudo frob", "sudo ./x.sh", "sudo ls | frob",
	                  "sudo -n true; python3 -c 1", "python3 -c 'os.system(\"sudo id\")'",
	                  "frob 'a", "cat f | psql", "psql -f f", "ssh h frob",
	                  "ssh h python3 -c 1", "docker exec a frob", "kubectl exec a -- ./x",
	                  "nsenter -t 1 -n frob", "frob; ssh h frob"));
}

static void known_readers_run_as_they_are(void **state UNUSED)
{
	expect_fate(NULL, RUNS,
	            LINES("ls", "sudo ls", "kubectl -n $NS get pods", "sort *", "FROB=1 ls",
	                  "sh -c \"ls $DIR\"", "python3 -m json.tool $F", "eval ls",
	                  "ssh h uptime"));
}

static void a_held_line_names_what_holds_it(void **state UNUSED)
{
	struct judgement got = judged("python3 -c 1; rm f; ./x");

	assert_string_equal(got.why, "`rm` removes files");
	assert_int_equal(got.mark_count, 1);
	assert_int_equal(got.marks->start, strlen("python3 -c 1; "));
	judgement_free(&got);

	got = judged("ssh h frob");
	assert_int_equal(got.verdict, VERDICT_UNRECOGNIZED);
	assert_string_equal(got.why, "`frob` is not a known program, and it would run where the "
	                             "guard can't follow");
	judgement_free(&got);
}

static void expect_under_rules(enum fate code, const char *const *patterns)
{
	for (; *patterns; patterns++) {
		struct site_rules *rules = site_rules_new();
		struct judgement got;
		struct error err;

		assert_true(site_rules_add(rules, SITE_FORBID, *patterns, NULL, &err));
		classify("./x", 3, DIALECT_BASH, rules, &got);
		if (fate_of(&got) != code || (code == HELD && !strstr(got.why, *patterns)))
			fail_msg("under the rule %s: %s", *patterns, got.why);
		expect_fate(rules, TRIED, LINES("quux"));
		judgement_free(&got);
		site_rules_free(rules);
	}
}

static void a_rule_on_a_read_holds_unreadable_code(void **state UNUSED)
{
	expect_under_rules(HELD, LINES("cat /etc/shadow", "systemctl *", "systemctl st*", "docker",
	                               "kubectl get secret*", "kubectl * secrets", "* /etc/shadow",
	                               "psql *", "frob", "perl", "ssh prod*", "vault kv",
	                               "kubectl secrets"));
	expect_under_rules(TRIED, LINES("rm -r /var/lib/*", "systemctl restart x*", "reboot",
	                                "mkfs*", "dd of=/dev/sd*", "kubectl delete *", "git push",
	                                "sed -i", "frob delete", "/bin/rm", "apt install *",
	                                "iptables -F", "systemctl stop *", "docker rm *"));
}

static void input_can_keep_a_line_from_the_guard(void **state UNUSED)
{
	struct judgement got = judged("bash");

	classify_input(NULL, "ls", 2, NULL, &got);
	assert_int_equal(fate_of(&got), TRIED);
	classify_input(NULL, "sudo ls", 7, NULL, &got);
	assert_int_equal(fate_of(&got), HELD);
	judgement_free(&got);
}

static void lists_the_files_that_run_as_code(void **state UNUSED)
{
	static const char *const places[] = {"", "~", "PATH:", "?"};
	static const char *const cases[][2] = {
		{"./x.sh; /opt/a/b; ./x.sh", "x.sh* /opt/a/b* "},
		{"frob; ls; f() { :; }; f", "PATH:frob* "},
		{"bash -e x.sh a; sh <y; cat z | sh; sh -c ./w", "x.sh y z w* "},
		{"python3 -W ignore -u x.py y; python3 - <z", "x.py z "},
		{"python3 -c 1 a; python3 -m b c; perl -ne 1 d; node --eval 1; sh -n e", ""},
		{"perl -I lib -w x.pl; php -f y.php; deno run z.ts", "x.pl y.php z.ts "},
		{". ./a; source b", "a PATH:b b "},
		{"awk -f a f; sed --file=b f; psql -f c; mysql <d", "a b c d "},
		{"sudo -u a timeout 5 bash /x", "/x "},
		{"cd /a && ./x; cd b || exit; sh ../y", "/a/x* /a/b/../y "},
		{"(cd /a; ./x); echo $(cd /b); cd /c | ls; sh -c 'cd /d'; ./y", "/a/x* y* "},
		{"~/x; sh \"$HOME/y\"; cd; ./z; cd ${HOME}/d; ./w", "~x* ~y ~z* ~d/w* "},
		{"sh $d/x; ~bob/y; $HOMER/z", "?$d/x ?~bob/y* ?$HOMER/z* "},
		{"cd $d; ./x; /y", "?./x* /y* "},
		{"if true; then cd /a; fi; ./x", "?./x* "},
		{"for i in 1 2; do ./x; done; while ./y; do :; done", "x* y* "},
		{"for i in 1 2; do ./x; cd ..; done", "?x* "},
		{"env -C /a ./x; sudo -i ./y; ./z", "?./x* ?./y* z* "},
		{"PATH=/a frob; HOME=/b; ~/x", "?frob* ?~/x* "},
		{"ssh h /x; docker exec a sh /y", "?/x* ?/y "},
		{"rm f; ./x", "x* "},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct judgement got = judged(cases[i][0]);
		struct buf list = {0};

		for (size_t k = 0; k < got.script_count; k++)
			buf_addf(&list, "%s%s%s ", places[got.scripts[k].place],
			         got.scripts[k].path, got.scripts[k].executed ? "*" : "");
		assert_string_equal(buf_str(&list), cases[i][1]);
		buf_free(&list);
		judgement_free(&got);
	}
}

static void the_last_script_stands_for_those_past_the_limit(void **state UNUSED)
{
	struct buf line = {0};

	for (int i = 0; i <= MAX_SCRIPTS; i++)
		buf_addf(&line, "./s%d; ", i);
	struct judgement got = judged(line.data);

	assert_int_equal(got.script_count, MAX_SCRIPTS);
	assert_int_equal(got.scripts[MAX_SCRIPTS - 2].place, SCRIPT_FROM_START);
	assert_int_equal(got.scripts[MAX_SCRIPTS - 1].place, SCRIPT_UNKNOWN);
	judgement_free(&got);
	buf_free(&line);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_text_cannot_settle_is_tried),
		cmocka_unit_test(what_is_known_or_out_of_reach_is_held),
		cmocka_unit_test(known_readers_run_as_they_are),
		cmocka_unit_test(a_held_line_names_what_holds_it),
		cmocka_unit_test(a_rule_on_a_read_holds_unreadable_code),
		cmocka_unit_test(input_can_keep_a_line_from_the_guard),
		cmocka_unit_test(lists_the_files_that_run_as_code),
		cmocka_unit_test(the_last_script_stands_for_those_past_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
