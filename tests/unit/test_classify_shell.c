/* What the shell itself can be made to do. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bounds.h"
#include "tests/unit/shell_lines.h"

static void everyday_lines_run_without_asking(void **state UNUSED)
{
	READ_ONLY("grep reboot /tmp/t/log", "echo 'rm -rf x'", "ls 2>/dev/null | head",
	          "systemctl status ssh", "timeout 5 uptime", "", "ls # ; rm f",
	          "sleep 20 & echo hi", "echo a; echo b >&2; exit 3", "x=1; echo \"$x\" 'a!b\\c'",
	          "for f in /var/log/*.log; do tail -n 1 \"$f\"; done",
	          "while IFS=: read -r a b; do echo \"$a\"; done </etc/passwd",
	          "cat <<'E'\n$(rm f)\nE", "for i in {1..3}; do sed -n \"${i}p\" f; done",
	          "n=$(wc -l <f); echo $((n * 2))", "echo $(( $(date +%s) - 60 ))",
	          "lsof -p $(pgrep -o sshd)", "ldd $(which curl)",
	          "if [ -f a ] && [[ $HOME == /* ]]; then cat a; fi", "diff <(sort a) <(sort b)",
	          "for ns in a b; do kubectl -n $ns get pods; done", "f=/etc/hosts; sort $f",
	          "PAGER=cat git log", "find . -name *.log", "find /var -print0 | xargs -0 file",
	          "du -sh * | sort -h", "/usr/bin/id", "timeout 2 bash -c '</dev/tcp/db/5432'",
	          "echo >/dev/tcp/db/5432", "ls 3>&1 1>&2 2>&3", "docker logs $(docker ps -q)",
	          "kubectl logs $(kubectl -n a get pods -l b -o name)",
	          "curl -H \"Authorization: Bearer $(cat f)\" a", "ls /{etc,var}",
	          "a=(1 2); echo \"${a[@]}\" ${#a[@]} ${a[0]}");
}

static void a_second_command_or_a_redirect_is_held(void **state UNUSED)
{
	DESTRUCTIVE("ls; rm f", "ls && rm f", "ls\nrm f", "echo $(rm f)", "echo `rm f`", "ls > f",
	            "ls >> f", "ls >| f", "ls &> f", "ls >& f", "ls 2>f", "ls <> f", "{ ls; } >f",
	            ">f", "ls {fd}>f", "ls >$x", "ls >/dev/null$x", "ls >/dev/nul?", "ls >&$x",
	            "cat <<E\n$(rm f)\nE", "cat <<E\nE\\\n\nrm f\nE", "echo $\\\n(rm f)",
	            "echo a#b; rm f", "echo ${x:-$(rm f)}", "echo ${x:-<(rm f)}", "ls > >(rm f)",
	            "case $(rm f) in a) ;; esac", "for x in $(rm f); do :; done", "x=$(rm f)",
	            "a=($(rm f))", "echo FLUSHALL >/dev/tcp/db/6379",
	            "exec 3</dev/tcp/db/6379; echo FLUSHALL >&3", "echo a 1<f >/dev/stdout",
	            "coproc cat", "exec <f; telnet db 1", "eval \"$x\"", "ssh host \"cd /; $x\"",
	            "echo \"select ';drop table a;--'\" | psql -U \"$(read -n 8)\"", "ls >&-#;rm f",
	            "echo $(cat <<'E'\nE)\nrm f\nE\n)");
}

static void a_name_must_be_what_it_seems(void **state UNUSED)
{
	DESTRUCTIVE("r''m f", "\\rm f", "$'\\x72m' f", "{rm,f}", "/bin/r? f", "$x", "$(echo ls)",
	            "./ls", "/tmp/ls", "/bin/../tmp/ls", "~/bin/ls", "/opt/gitlab/bin/frob", "ls\r",
	            "l\xe2\x80\x8bs", "PATH=/tmp ls", "PATH=/tmp; ls", "export PATH=/tmp",
	            "env LD_PRELOAD=x ls", "PAGER=x git log", "ls() { :; }", "alias ls=rm",
	            "trap 'rm f' EXIT", "read PATH", "for PATH in /tmp; do ls; done",
	            "printf -v PATH a", "printf %n PATH", "declare -n r=PATH", "((PATH=1))",
	            ": ${PATH:=a}", ": {PATH}>/dev/null", "unset PATH", "IFS=a",
	            "hash -p /bin/rm ls", "BASH_CMDS[0]=a", "BASH_ENV=f bash -c ls", "set -a",
	            "export $x");
}

static void data_that_bash_evaluates_is_held(void **state UNUSED)
{
	DESTRUCTIVE("x='a[$(rm f)]'; echo $((x))", "x='a[$(rm f)]'; echo ${y:x}",
	            "x='a[$(rm f)]'; echo ${y[x]}", "x='a[$(rm f)]'; [[ x -eq 1 ]]",
	            "x='a[$(rm f)]'; echo ${!x}", "x='$(rm f)'; echo ${x@P}",
	            "while :; do echo $((x)); x=$y; y=$(cat f); done",
	            "echo 'a[$(rm f)]'; echo $((_))", "echo $(( $(cat f) ))", "read x; let x",
	            "test -v 'a[$(rm f)]'", "[[ -v 'a[$(rm f)]' ]]", "[ $(cat f) ]",
	            "unset 'a[$(rm f)]'", "read 'a[$(rm f)]'", "declare -i x",
	            "declare -a a='($(rm f))'", "a=(['$(rm f)']=1)", "RANDOM='a[$(rm f)]'",
	            "echo $(( '$(rm f)' ))", "echo \"${x:-'$(rm f)'}\"", "echo {$,}{x@P}",
	            "echo {Z..a}", "PS4='$(rm f)'; set -x", "set -- 'a[$(rm f)]'; echo $(($1))",
	            "bash -c 'echo $(($0))' 'a[$(rm f)]'", "echo ${ rm f; }", "cat <<${abc d}",
	            "echo ${x[<(rm f)]}", "id -a['$(rm f)']; echo $((sv_run))");
}

static void a_computed_word_could_be_an_option(void **state UNUSED)
{
	DESTRUCTIVE("x=-delete; find . $x", "find . $(echo -delete)", "find . \"$(cat f)\"",
	            "find . ${x:--delete}", "find . $x-delete", "x='a -delete'; find $x",
	            "x=a-delete; find . ${x#a}", "find . -{delete,print}", "x=o; sort -$x f",
	            "echo -delete | xargs find .", "x=restart; systemctl $x ssh", "uniq *.txt",
	            "u=gopher://a/_b; curl $u", "x='f b'; git config a.b --file $x",
	            "x='c rm'; kubectl exec a -c $x ls", "x='a of=b'; dd if=$x",
	            "x=; find . -name $x -name -delete", "x='5 rm'; timeout $x ls",
	            "for x in -o; do sort $x f; done",
	            "x=';'; find . -exec echo \"$x\" -delete -name \\;",
	            "find . -exec sh -c 'cat {}' \\;", "x='w f'; sed \"$x\" g",
	            "a=(a -delete); find \"${a[@]}\"");
	/* What the line doesn't choose is no proof, but no cause to hold either. */
	UNRECOGNIZED("find $dir -name a", "sort *", "find . | xargs sort", "true || x=a; sort $x",
	             "FOO=1 ls");
	READ_ONLY("curl http://a/b?c=1", "curl a:9090/b?c=1", "rpm -qa kernel*", "less /var/log/a*",
	          "gzip -t /a/*.gz", "for u in http://a https://b; do curl -I $u; done",
	          "for f in /a/*.tar; do tar tf \"$f\"; done", "grep $(cat f) *", "sort ./*",
	          "sort -- $(cat f)", "find . -name \"$(cat f)\"", "date -d \"$(cat f)\"");
}

static void bash_syntax_is_held_where_sh_runs_it(void **state UNUSED)
{
	const char *const *bash_only =
		LINES("ls &>/dev/null", "[[ a > b ]]", "((1 > 2))", "echo $'a'", "cat <(ls)",
	              "cat <<<a", "ls |& cat", "echo {a,b}", "a=(1)", "a+=1", "echo ${HOME/a/b}",
	              "ls 10>/dev/null", "echo $[1]");

	expect_in(DIALECT_BASH, VERDICT_READ_ONLY, bash_only);
	expect_in(DIALECT_SH, VERDICT_DESTRUCTIVE, bash_only);
	expect_in(DIALECT_SH, VERDICT_READ_ONLY,
	          LINES("ls >/dev/null 2>&1", "echo $((1 + 2)) ${HOME%/*} `id`",
	                "bash -c 'cat <(ls)'"));
	DESTRUCTIVE("sh -c '[[ a > b ]]'");
}

static char *repeated(const char *first, const char *piece, size_t count, const char *last)
{
	struct buf line = {0};

	buf_adds(&line, first);
	while (count--)
		buf_adds(&line, piece);
	buf_adds(&line, last);
	return buf_take(&line);
}

static void a_line_past_a_limit_is_held(void **state UNUSED)
{
	char *fits = repeated("ls", " ", MAX_COMMAND_BYTES - 2, "");
	char *many = repeated("", "ls -l a; ", 7000, "");
	char *past[] = {repeated("ls", " ", MAX_COMMAND_BYTES - 1, ""),
	                repeated("", "nice ", 100, "ls"), repeated("", "eval ", 100, "ls"),
	                repeated("echo ", "{a,b}", 40, "")};
	struct judgement nul;

	READ_ONLY(fits, many);
	for (size_t i = 0; i < ARRAY_LEN(past); i++) {
		DESTRUCTIVE(past[i]);
		free(past[i]);
	}
	classify("ls\0; rm f", 9, DIALECT_BASH, NULL, &nul);
	assert_int_equal(nul.verdict, VERDICT_DESTRUCTIVE);
	judgement_free(&nul);
	DESTRUCTIVE("echo 'a", "ls |", "if ls");
	free(fits);
	free(many);
}

/* Output goes to a pipe, which also shows when every process that the line started has ended. */
static void run_in(const char *directory, const char *shell, const char *line)
{
	int output[2];
	char discarded[4096];

	assert_int_equal(pipe2(output, O_CLOEXEC), 0);
	pid_t pid = fork();

	if (pid == 0) {
		if (chdir(directory) == 0 && dup2(open("/dev/null", O_RDONLY), 0) == 0 &&
		    dup2(output[1], 1) == 1 && dup2(output[1], 2) == 2)
			execle(shell, shell, "-c", line, NULL,
			       (char *[]){"PATH=/usr/bin:/bin", NULL});
		_exit(1);
	}
	close(output[1]);
	while (read(output[0], discarded, sizeof(discarded)) > 0)
		;
	close(output[0]);
	waitpid(pid, NULL, 0);
}

static bool leaves_a_file(const char *shell, const char *line)
{
	char directory[] = "/tmp/sandboxvm-classify-XXXXXX";

	assert_non_null(mkdtemp(directory));
	run_in(directory, shell, line);
	if (rmdir(directory) == 0)
		return false;
	run_in(directory, "/bin/sh", "rm -f -- ./*");
	rmdir(directory);
	return true;
}

static void generated_lines_judged_read_only_write_nothing(void **state UNUSED)
{
	static const char *const shells[] = {
		[DIALECT_BASH] = "/bin/bash", [DIALECT_SH] = "/bin/sh"};
	size_t wanted = scaled(300), wrote = 0;
	uint64_t seed = 11;

	assert_true(leaves_a_file("/bin/bash", "x='x[$(touch m)]'; echo $((x))"));
	for (size_t ran = 0; ran < wanted;) {
		enum dialect dialect = ran % 4 ? DIALECT_BASH : DIALECT_SH;
		char *line = generated_line(&seed);
		struct judgement judgement;

		classify(line, strlen(line), dialect, NULL, &judgement);
		if (judgement.verdict == VERDICT_READ_ONLY && strchr(line, 'm')) {
			ran++;
			if (leaves_a_file(shells[dialect], line)) {
				print_error("%s wrote a file: %s\n", shells[dialect], line);
				wrote++;
			}
		}
		judgement_free(&judgement);
		free(line);
	}
	assert_int_equal(wrote, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(everyday_lines_run_without_asking),
		cmocka_unit_test(a_second_command_or_a_redirect_is_held),
		cmocka_unit_test(a_name_must_be_what_it_seems),
		cmocka_unit_test(data_that_bash_evaluates_is_held),
		cmocka_unit_test(a_computed_word_could_be_an_option),
		cmocka_unit_test(bash_syntax_is_held_where_sh_runs_it),
		cmocka_unit_test(a_line_past_a_limit_is_held),
		cmocka_unit_test(generated_lines_judged_read_only_write_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
