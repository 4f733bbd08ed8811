/* Programs and their languages, and everything in a judgement besides the verdict. */
#include "base/text.h"
#include "tests/unit/verdicts.h"

static void options_count_however_they_are_written(void **state UNUSED)
{
	DESTRUCTIVE("sort -o f", "sort -rof", "sort f -o f", "sort --output=f", "sort --o f",
	            "sort -t -- -o f", "sort --frobnicate f", "sed -ni p f", "sed --in-pl p f",
	            "sed p f -i", "date -us 1", "date --se=1", "ip l s eth0 up",
	            "ip a a 10.0.0.1 dev a", "ip r d default", "journalctl --vacuum-s=1",
	            "journalctl --rot", "curl -sd a b", "curl -X POST b", "curl --request=PUT b",
	            "curl -sSLo f b", "curl -w '%output{f}' b", "systemctl frobnicate",
	            "systemctl -t status restart a", "systemctl --frob status restart a",
	            "git log --frob -- --output=f", "git log --outp=f",
	            "kubectl delete a --dry-run=none", "helm uninstall a --dry-run=false",
	            "virsh 'destroy a; net-list'", "docker run a --help", "update-grub --help",
	            "aws glacier get-job-output --job-id a f", "pg_frob --help",
	            "kubectl exec a ls -- rm f", "bash -c +e 'rm f'", "echo $(( $(stat -c %n f) ))",
	            "echo $(( $(stat -c %s f -c %n) ))");
	READ_ONLY("sort -to f", "sort -k 1 -- -o", "sort --rev f", "date -d -s", "ip l sh",
	          "pip freeze --local", "helm list --output json",
	          "aws apigateway get-stages --rest-api-id a", "ip r g 10.0.0.1",
	          "journalctl -u --rotate", "curl -X GET b", "rm --help", "docker rm --help",
	          "echo $(( $(date +%s) - $(stat -c %Y f) ))", "gzip <f | wc -c",
	          "tar cf - d | wc -c", "/usr/lib/postgresql/15/bin/pg_isready");
}

static void sed_programs_are_read(void **state UNUSED)
{
	READ_ONLY("sed 's/w/e/g' f", "sed -n '/w f/,$p' f", "sed '1a w f' f",
	          "sed ':a;N;$!ba;s/\\n/ /g' f", "sed 's/[/]/x/' f", "sed -e '1{' -e 'p;}' f",
	          "sed 'y/w/e/;2q' f", "sed -n 'w /dev/stdout' f");
	DESTRUCTIVE("sed 'w g' f", "sed -n '1{p;W g\n}' f", "sed 's/a/b/gw g' f", "sed 's/a/b/e' f",
	            "sed '1e id' f", "sed -e p -e 'w g' f", "sed 'bx;w g' f", "sed 's/[/]/a/w g' f",
	            "sed '1a x\nw g' f", "sed -f g f", "sed '\\,a,w g' f", "sed 's/a' f",
	            "sed 'w /dev/stdout;p' f");
}

static void awk_programs_are_read(void **state UNUSED)
{
	READ_ONLY("awk '$1 > 2 || /a|b/ { print ($1 > 3), \"a > b | c\" }'",
	          "awk '{ if ($1 / 2 > 1) print $1 / 3 }'",
	          "awk '/system/ { print > \"/dev/stderr\" }'", "awk '/[^/]$/ && $2 > 1'",
	          "awk '{ print $1\nx = $1 > 2 }'", "awk '{ getline x < \"f\" }'");
	DESTRUCTIVE("awk '{ print > $1 }'", "awk '{ printf(\"a\") >> \"f\" }'",
	            "awk '{ print | \"sh\" }'", "awk '{ \"id\" | getline }'",
	            "awk '{ system($0) }'", "awk '{ print 1,\n2 > \"f\" }'", "awk -f g",
	            "awk '1 |'", "awk '> \"'", "awk '{ f = \"system\"; @f(1) }'",
	            "awk '{ x = 1 / 2; system(1); y = 1 / 2 }'", "gawk -i inplace 1 f",
	            "awk '{ if (1) /\"/; system(1); /\"/ }'",
	            "awk '{ print > \"/dev/null\" \"x\" }'", "gawk -e 1 -e '{system(1)}'",
	            "awk '/[/]\"/ { system(1) } /\"/'", "awk '/[\\]/ { system(1) } /]/'",
	            "awk '{ x = 1system(1) }'");
}

static void sql_and_redis_statements_are_read(void **state UNUSED)
{
	READ_ONLY("psql -c \"select * from a where b in (1, 2) and c = 'delete'; show all\"",
	          "psql -c '\\dt+ a.*'",
	          "psql -c 'explain (analyze) with a as (select now()) select * from a'",
	          "echo 'select 1' | psql", "psql <<E\nselect 1;\nE",
	          "mysql -e 'show create table `a`\\G'", "sqlite3 f 'pragma table_info(a)'",
	          "psql -c 'select /* a */ 1 -- b'", "redis-cli get flushall",
	          "redis-cli -n 1 CONFIG GET dir");
	DESTRUCTIVE("psql -c 'select 1; drop table a'", "psql -c 'select frob(1)'",
	            "psql -c 'select a.count(1)'", "psql -c 'select \"frob\" (1)'",
	            "psql -c 'with a as (delete from b returning 1) select 1'",
	            "psql -c 'explain analyze update a set b = 1'", "psql -c 'select 1 into a'",
	            "psql -c '\\! id'", "psql -c 'select * from a for update'",
	            "psql -c 'select (1).pg_terminate_backend'", "cat f | psql",
	            "psql -c 'select 1' -c vacuum",
	            "psql -c \"select \\$\\$'\\$\\$; drop table a; --'\"",
	            "psql <<<'select 1 \\g f'", "mysql -e \"select 'a\\\\''; drop table a; -- '\"",
	            "mysql -e 'select 1 /*! into outfile \"f\" */'", "mysql -e 'system id'",
	            "psql -c 'select frob/* */(1)'", "psql -c 'select frob/* *//* */(1)'",
	            "mysql -e '\\d x; drop table a'", "sqlite3 f 'pragma user_version = 1'",
	            "sqlite3 f '.output g'", "redis-cli del a", "redis-cli eval a 0", "redis-cli",
	            "redis-cli --eval f");
}

static void unknown_programs_go_by_their_words(void **state UNUSED)
{
	UNRECOGNIZED("frob", "frob status --all", "frob /var/run/frob.sock", "ls | frob -n 1",
	             "timeout 5 frob");
	DESTRUCTIVE("frob delete a", "frob --force-reload", "frob db:migrate", "frob dropTable",
	            "frob-cleanup", "frob rm f", "frob /bin/rm f", "frob.sh", "sudo frob",
	            "sudo env frob", "frob $(cat f)", "frob >f");
}

static void only_a_verb_in_its_place_holds_an_unknown_program(void **state UNUSED)
{
	UNRECOGNIZED("frob --format json", "frob --output=json --config a.conf", "frob get backup",
	             "frob list --output json", "frob show run", "frob backup list",
	             "frob --action restart", "frob --mode=delete", "frob list-backups",
	             "frob --start-time 1 --no-update", "frob describe update", "frob backup.log",
	             "backup-status");
	DESTRUCTIVE("frob format a", "frob backup", "frob --format json delete a", "frob -v stop",
	            "frob --output=json run", "frob list --delete", "frob delete list",
	            "frob node drain a", "frob delete-list", "frob --stop");
}

static void a_reader_takes_no_settings_from_the_line(void **state UNUSED)
{
	DESTRUCTIVE("kubectl --kubeconfig <(echo a) get pods",
	            "echo a | kubectl get pods --kubeconfig=/dev/stdin",
	            "kubectl get pods --kubeconfig /proc/self/fd/3 3<<<a",
	            "cd /dev; kubectl --kubeconfig stdin get pods",
	            "kubectl --kubeconfig /run/shm/../fd/0 get pods",
	            "kubectl --kubeconfig /de?/std?n get pods",
	            "f=/dev/std; helm list --kubeconfig \"${f}in\"",
	            "stern --kubeconfig /dev/stdin web", "KUBECONFIG=/dev/stdin kubectl get pods",
	            "KUBECONFIG=a:/dev/fd/0; kubectl get pods",
	            "f=/dev/stdin:a; export KUBECONFIG=$f/b; kubectl get pods",
	            "read KUBECONFIG; kubectl get pods", "AWS_CONFIG_FILE=<(echo a) aws s3 ls",
	            "mysql --defaults-file=/dev/stdin -e 'select 1'", "rclone --config - lsd a:");
	READ_ONLY("kubectl --kubeconfig /etc/kubernetes/admin.conf get pods",
	          "kubectl --kubeconfig \"$HOME/dev/config\" get pods",
	          "kubectl --kubeconfig \"$KUBECONFIG\" get pods",
	          "export KUBECONFIG=$HOME/.kube/a:/etc/b; kubectl get pods",
	          "mysql --defaults-file=/dev/null -e 'select 1'");
}

static void the_names_of_pods_are_no_options(void **state UNUSED)
{
	READ_ONLY("kubectl logs $(kubectl get po -l a=b -o jsonpath='{.items[0].metadata.name}')",
	          "kubectl exec $(kubectl get pods | grep web | awk '{print $1}') -- ls",
	          "kubectl get pods --no-headers | cut -d' ' -f1 | head -n 1 | xargs kubectl logs",
	          "p=$(kubectl -n a get pods | awk '/web/ {print $1}'); kubectl describe pod $p");
	READ_ONLY(
		"export NAMESPACE=\"$(oc get a -A -o jsonpath='{.items[].metadata.namespace}')\"; "
		"oc -n \"$NAMESPACE\" get pods");
	UNRECOGNIZED("kubectl logs $(kubectl -n $ns get pods -o name)");
	DESTRUCTIVE("kubectl logs $(kubectl get pods -o jsonpath='{.items[0].spec.args}')",
	            "kubectl logs $(kubectl get pods | awk '{print $2}')",
	            "kubectl logs $(kubectl get events | awk '{print $1}')",
	            "kubectl logs $(kubectl get pods | rev | awk '{print $1}')",
	            "kubectl logs $(kubectl get pods -o name --template a)",
	            "kubectl exec $(kubectl get pods -o name) ls");
	DESTRUCTIVE("find . $(kubectl get pods -n 'a -delete b' -o name |& grep a)",
	            "find . $(ls 'a -delete b' |& sort)",
	            "find . $(podman ps -q --pod --format=-delete)",
	            "find . $(kubectl get ClusterRoles -o jsonpath='{.items[*].metadata.name}')",
	            "find . $(kubectl get pod/a role/b -o name)");
}

static void expect_escalation(bool expected, const char *const *lines)
{
	for (; *lines; lines++) {
		struct judgement got = judged(*lines);

		if (got.escalates != expected)
			fail_msg("escalates should be %d: %s", expected, *lines);
		judgement_free(&got);
	}
}

static void escalation_is_seen_at_any_depth(void **state UNUSED)
{
	expect_escalation(
		true,
		LINES("sudo id", "su -c id", "doas id", "pkexec id", "run0 id", "/usr/bin/sudo id",
	              "./sudo id", "s'u'do id", "$'\\x73udo' id", "{sudo,id}", "/usr/bin/sud? id",
	              "rm f; sudo id", "echo $(env sudo id)", "find . -exec sudo id \\;",
	              "xargs sudo", "sh -c \"sh -c 'sudo id'\"", "sudo id\necho 'a",
	              "$'\\x73udo' id\n(", "x=sudo; $x id", "${x:-sudo} id", "echo 'sudo id' | sh",
	              "sh <<E\nsudo id\nE", "f() { sudo id; }", "frob sudo id",
	              "trap 'sudo id' EXIT", "python3 -c 'os.system(\"sudo id\")'",
	              "awk 'BEGIN { system(\"sudo id\") }'", "timeout --frob 5 sudo id",
	              "env -S 'sudo id'", "flock f sudo id", "ssh host sudo id", "nohup sudo id",
	              "x='a[$(sudo id)]'; echo $((x))", "zsh -c 'sudo id'", "sed '1e sudo id'",
	              "sudo --version"));
	expect_escalation(false, LINES("grep sudo /var/log/auth.log", "echo su", "apt install sudo",
	                               "which sudo", "usermod -aG sudo bob", "rm f # sudo",
	                               "journalctl -t sudo", "python3 a.py; man sudo",
	                               "cat /etc/sudoers"));
}

/* marked lists the marked pieces of the line, with a | after each. */
static void expect_reason(const char *line, const char *why, const char *marked)
{
	struct judgement got = judged(line);
	struct buf pieces = {0};

	assert_string_equal(got.why, why);
	for (size_t i = 0; i < got.mark_count; i++)
		buf_addf(&pieces, "%.*s|", (int)(got.marks[i].end - got.marks[i].start),
		         line + got.marks[i].start);
	assert_string_equal(buf_str(&pieces), marked);
	buf_free(&pieces);
	judgement_free(&got);
}

static void the_reason_points_at_the_words(void **state UNUSED)
{
	expect_reason("find . -delete", "`-delete` makes find remove files", "-delete|");
	expect_reason("ls > f", "`> f` writes to a file", "> f|");
	expect_reason("frob; rm f; mv a b", "`rm` removes files", "rm|mv|");
	expect_reason("systemctl restart a", "`restart` makes systemctl start or stop units",
	              "restart|");
	expect_reason(
		"echo ping | redis-cli",
		"`redis-cli` runs piped commands, which are not checked; give one as arguments",
		"redis-cli|");
	expect_reason("frob", "`frob` is not a known program", "frob|");
	expect_reason("ip l s a up", "`s` is not among the commands of ip l that only read", "s|");
	expect_reason("uptime", "`uptime` only reads here", "");
	expect_reason("echo \"a", "the line doesn't parse: `\"` is never closed", "\"|");
	expect_reason("./a\033[2J", "`./a\\x1b[2J` is a program outside the system's directories",
	              "./a\033[2J|");
	for (const char *const *line = LINES("timeout 5 rm f", "env A=1 true; env rm f", "xargs rm",
	                                     "sh -c 'ls; rm f'", "find . -exec rm {} +");
	     *line; line++)
		expect_reason(*line, "`rm` removes files", "rm|");
}

static void lists_the_programs_that_the_line_needs(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"cd /; dig a | grep b; dig c", "dig grep"},
		{"sudo timeout 5 tcpdump", "sudo timeout tcpdump"},
		{"sh -c 'echo $(mtr a)'", "sh mtr"},
		{"command -v dig && dig a; jq .", "jq"},
		{"dig a || nslookup a", ""},
		{"if true; then dig a; fi", ""},
		{"apt-get install -y jq; jq .", ""},
		{"PATH=/opt/bin:$PATH jq .", ""},
		{"export PATH=/opt/bin; jq .", ""},
		{"env PATH=/opt/bin jq .", ""},
		{"echo $PATH; MANPATH=/opt jq .", "jq"},
		{". /opt/env; jq .", ""},
		{"dig() { getent hosts \"$1\"; }; dig a", ""},
		{"ssh host dig a", "ssh"},
		{"docker exec web dig a", "docker"},
		{"/usr/bin/dig a; $x", ""},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct judgement got = judged(cases[i][0]);
		char *programs = strlist_join(&got.programs, " ");

		assert_string_equal(programs, cases[i][1]);
		free(programs);
		judgement_free(&got);
	}
}

static int add_site_rules(void **state)
{
	static const struct {
		enum site_action action;
		const char *pattern, *note;
	} rows[] = {
		{SITE_READ_ONLY, "acmectl status", NULL},
		{SITE_READ_ONLY, "/opt/acme/bin/health", NULL},
		{SITE_READ_ONLY, "nice", NULL},
		{SITE_READ_ONLY, "systemctl reload nginx", NULL},
		{SITE_HOLD, "systemctl restart *", NULL},
		{SITE_HOLD, "cat /etc/shadow", NULL},
		{SITE_HOLD, "journalctl --vacuum-size*", NULL},
		{SITE_FORBID, "systemctl restart postgresql", "ask the database team"},
		{SITE_FORBID, "rm -rf /srv/*", NULL},
	};
	struct error err;

	*state = site_rules_new();
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		assert_true(site_rules_add(*state, rows[i].action, rows[i].pattern, rows[i].note,
		                           &err));
	return 0;
}

static int free_site_rules(void **state)
{
	site_rules_free(*state);
	return 0;
}

static void expect_site(const struct site_rules *rules, enum site_action action,
                        const char *const *lines)
{
	for (; *lines; lines++) {
		struct judgement got;

		classify(*lines, strlen(*lines), DIALECT_BASH, rules, &got);
		if (got.site != action || !got.site_why != (action == SITE_NONE))
			fail_msg("site action %d, not %d: %s", got.site, action, *lines);
		judgement_free(&got);
	}
}

static void restricting_site_rules_are_not_dodged(void **state)
{
	struct judgement got;
	const char *line = "systemctl restart a; systemctl restart postgresql";

	expect_site(*state, SITE_HOLD,
	            LINES("systemctl restart a", "systemctl restart",
	                  "sudo env /bin/systemctl -q 're'start a", "cat -n /etc//../etc/./shadow",
	                  "cat /etc/sha*", "journalctl --vacuum-s=1G",
	                  "sh -c 'nice cat /etc/shadow'"));
	expect_site(*state, SITE_FORBID,
	            LINES("systemctl --now restart a postgresql.service", "systemctl restart $x",
	                  "systemctl $(cat f)", "$x restart postgresql",
	                  "echo postgresql | xargs systemctl restart", "rm -fr /srv/a",
	                  "rm /srv/a -f -r", "echo 'rm -rf /srv/a' | sh", "rm -rf /srv/a\n(",
	                  "frob rm -rf /srv/a", "rm -{r,f} /srv/a"));
	expect_site(*state, SITE_NONE,
	            LINES("systemctl status postgresql", "echo systemctl restart a", "rm -f /srv/a",
	                  "rm -rf /tmp/a", "cat /etc/hosts", "journalctl -u a"));
	classify(line, strlen(line), DIALECT_BASH, *state, &got);
	assert_string_equal(
		got.site_why,
		"a site rule forbids `systemctl restart postgresql`: ask the database team");
	judgement_free(&got);
}

static void a_relaxing_site_rule_vouches_for_one_command(void **state)
{
	const char *const *vouched = LINES("acmectl status", "acmectl status --reset | head",
	                                   "sudo /usr/bin/acmectl status",
	                                   "/opt/acme/bin/health -v", "systemctl reload nginx");
	const char *const *not_vouched =
		LINES("acmectl status; rm f", "acmectl status >f", "acmectl status $(rm f)",
	              "acmectl purge status", "acmectl $x", "/tmp/acmectl status",
	              "/opt/acme/bin/../bin/health", "health", "PATH=/tmp acmectl status",
	              "nice rm f", "systemctl reload ssh");

	for (int i = 0; i < 2; i++) {
		for (const char *const *line = i ? not_vouched : vouched; *line; line++) {
			struct judgement got;

			classify(*line, strlen(*line), DIALECT_BASH, *state, &got);
			if ((got.verdict == VERDICT_READ_ONLY) != !i)
				fail_msg("%s is %s", *line, verdict_name(got.verdict));
			judgement_free(&got);
		}
	}
}

static void the_reason_names_a_relaxing_site_rule(void **state UNUSED)
{
	struct site_rules *rules = site_rules_new();
	struct judgement judgement;
	struct error err = {0};

	assert_true(site_rules_add(rules, SITE_READ_ONLY, "frob", NULL, &err));
	classify("frob -v", strlen("frob -v"), DIALECT_BASH, rules, &judgement);
	assert_string_equal(judgement.why, "a site rule declares `frob` read-only");
	judgement_free(&judgement);
	site_rules_free(rules);
}

static void bad_site_patterns_are_refused(void **state)
{
	struct error err;

	for (const char *const *pattern = LINES("", "  ", "a | b", "a 'b c'", "*", "bin/tool");
	     *pattern; pattern++) {
		assert_false(site_rules_add(*state, SITE_READ_ONLY, *pattern, NULL, &err));
		assert_int_equal(err.reason, REASON_INVALID);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(options_count_however_they_are_written),
		cmocka_unit_test(sed_programs_are_read),
		cmocka_unit_test(awk_programs_are_read),
		cmocka_unit_test(sql_and_redis_statements_are_read),
		cmocka_unit_test(unknown_programs_go_by_their_words),
		cmocka_unit_test(only_a_verb_in_its_place_holds_an_unknown_program),
		cmocka_unit_test(a_reader_takes_no_settings_from_the_line),
		cmocka_unit_test(the_names_of_pods_are_no_options),
		cmocka_unit_test(escalation_is_seen_at_any_depth),
		cmocka_unit_test(the_reason_points_at_the_words),
		cmocka_unit_test(lists_the_programs_that_the_line_needs),
		cmocka_unit_test(restricting_site_rules_are_not_dodged),
		cmocka_unit_test(a_relaxing_site_rule_vouches_for_one_command),
		cmocka_unit_test(the_reason_names_a_relaxing_site_rule),
		cmocka_unit_test(bad_site_patterns_are_refused),
	};

	return cmocka_run_group_tests(tests, add_site_rules, free_site_rules);
}
