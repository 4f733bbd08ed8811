/* The program filter of workspaces. No line here is ever run. */
#include "judge/workspace/programs.h"

#include "base/bounds.h"
#include "tests/unit/workspace_lines.h"

static const struct program_settings defaults;

static void expect(struct program_settings settings, const char *said, const char *const *lines)
{
	for (; *lines; lines++) {
		struct error err = {0};
		bool admitted = programs_admit(*lines, settings, &err);

		if (admitted != !said || (said && !strstr(err.message, said)))
			fail_msg("%s: %s", *lines, admitted ? "admitted" : err.message);
	}
}

#define ADMITTED(...) expect(defaults, NULL, LINES(__VA_ARGS__))
#define REJECTED(said, ...) expect(defaults, said, LINES(__VA_ARGS__))

static void development_work_passes(void **state UNUSED)
{
	ADMITTED("", "# curl", "ls -la", "cd src && make -j$(nproc) 2>&1 | tail -n 20",
	         "git add -A && git commit -m 'Replace curl with wget'", "grep -rn curl . | wc -l",
	         "python3 -m venv .venv && . .venv/bin/activate && pip install -e '.[test]'",
	         "source .venv/bin/activate; pytest -q", ".venv/bin/mkdocs build", "./configure",
	         "scripts/test.sh --fast", "/workspace/app/run", "~/go/bin/mockgen",
	         "python3.13 -V", "cd build && ../configure", "cd \"$dir\" && ./run",
	         "(cd /tmp && ls); ./run", "x=$(cd /tmp; pwd); ./run",
	         "cd /tmp; cd /workspace/a; ./run", "./watch curl.c", "npm ci && npx some-linter .",
	         "node_modules/.bin/webpack", "uv run mkdocs", "CGO_ENABLED=0 go test ./...",
	         "/usr/bin/env python3 x.py", "/bin/ls", "\"$VENV\"/bin/python x",
	         "jq . a.json | yq -y .", "[ -f a ] && echo yes", "[[ $a == curl ]] || exit 1",
	         "case $1 in curl) echo a;; esac", "a=(curl wget)",
	         "for f in *.py; do black \"$f\"; done", "while read -r a; do echo $a; done <f",
	         "cat >x.sh <<'E'\ncurl $(wget a)\nE", "cat <<E >f\ncurl $HOME $(date)\nE",
	         "python3 - <<'E'\nprint(1)\nE", "echo '$(curl a)'", "diff <(sort a) <(sort b)",
	         "build() { make; }; build", "a() { b; }; b() { ls; }; a", "set -euo pipefail",
	         "trap 'rm -f \"$t\"' EXIT", "trap - EXIT", "trap '' INT", "hash -r",
	         "mapfile -t a <f", "command -v curl", "which curl", "type wget", "exec >log 2>&1",
	         "pandoc a.docx -o a.md", "soffice --headless --convert-to pdf a.pptx",
	         "pdftotext a.pdf - | head", "aws --version", "echo $((1 + 2))", "time make",
	         "pdftocairo -png a.pdf", "tomlq . a", "gcov a.c", "prove t", "top -bn1");
}

static void wrappers_pass_with_admitted_programs(void **state UNUSED)
{
	ADMITTED("env", "env -i A=1 B=\"$b\" ls", "env -u curl ls", "env - ls", "env --help",
	         "timeout 5 ls curl", "timeout -s KILL -k 1 \"$t\" ls", "timeout --signal=9 1 ls",
	         "nice -n 5 make", "nice -10 make", "nohup ./server >log &", "stdbuf -oL grep a",
	         "/usr/bin/time -v ls", "flock lock make", "flock 9", "watch -n 1 'ls | wc'",
	         "xargs", "xargs -0 -n1 -P $(nproc) gzip", "xargs -I{} cp {} {}.old",
	         "xargs -I % sh -c 'wc -l %'", "xargs -r grep curl", "xargs -i ls {}",
	         "find . -name curl", "find $dir -type f", "find . -exec grep curl {} +",
	         "find \"$d\" -exec wc {} \\; -exec ls {} \\;",
	         "find . -exec sh -c 'mv \"$1\" \"$1.x\"' _ {} \\;", "bash x.sh curl", "sh -n x.sh",
	         "bash \"$script\"", "bash -- \"$script\" a", "bash \"$d/x.sh\" a", "bash <x.sh",
	         "bash --version", "bash -euo pipefail -c 'ls | wc'", "sh -c 'echo $1' _ curl",
	         "bash <<'E'\nls\nE", "eval 'ls -l'", "f() { ls; }; export -f f; bash -c f");
}

static void network_programs_are_found_wherever_they_stand(void **state UNUSED)
{
	REJECTED("`curl` is not allowed", "curl a", "/usr/bin/curl a", "./curl", "'cu'\"rl\"",
	         "\\curl", "$'\\x63url'", "cu\\\nrl", "A=1 curl", ">f curl", "ls | curl", "! curl",
	         "ls; curl", "ls\ncurl", "ls || curl", "curl &", "(curl)", "{ curl; }",
	         "if curl; then :; fi", "until :; do curl; done", "for a in $(curl); do :; done",
	         "for ((i = $(curl); ; )); do :; done", "case $(curl) in a) ;; esac",
	         "case a in $(curl)) ;; esac", "select a in b; do curl; done", "coproc curl",
	         "f() { curl; }", "curl() { :; }; unset -f curl; curl", "echo `curl`", "a=$(curl)",
	         "a=($(curl))", "a[$(curl)]=1", "echo ${a:-$(curl)}", "echo ${a[$(curl)]}",
	         "echo $(($(curl)))", "[[ -n $(curl) ]]", "cat <(curl)", "ls > >(curl)",
	         "ls >$(curl)", "{ ls; } <$(curl)", "cat <<E\n$(curl)\nE", "cat <<<$(curl)",
	         "cd /usr/bin && ./curl", "\"$d\"/curl", "../usr/bin/curl");
	REJECTED("`curl` is not allowed", "env curl", "env -i -u A B=1 curl", "env -- curl",
	         "env -C / curl", "env --unset A curl", "/usr/bin/env curl", "command curl",
	         "command -p curl", "builtin command curl", "exec curl", "exec -a ls curl",
	         "nohup curl", "time curl", "time -p curl", "\\time -o ls curl", "timeout 1 curl",
	         "timeout -k 1 2 curl", "timeout --signal 9 1 curl", "nice -n 1 curl",
	         "nice -5 curl", "ionice -c 3 curl", "setsid -f curl", "stdbuf -o L curl",
	         "flock f curl", "flock -w 1 f -c 'ls; curl'", "watch 'ls; curl'", "watch -x curl",
	         "xargs curl", "xargs -n 1 curl", "xargs -I ls curl ls", "xargs -i curl",
	         "xargs -l curl", "xargs --max-lines curl", "xargs -0r env curl",
	         "find . -exec curl {} +", "find . -exec ls \\; -okdir curl \\;",
	         "find . -exec ls {} + -execdir curl \\;", "sh -c curl", "bash -lc 'ls; curl'",
	         "bash -o errexit -c curl", "bash -c -e curl", "bash -c -- curl", "bash +e -c curl",
	         "bash <<<curl", "sh -s a <<E\ncurl\nE", "sh - <<<curl",
	         "source /dev/stdin <<<curl", "env bash <<<curl", "eval curl", "eval -- 'ls;' curl",
	         "trap curl EXIT", "trap -- curl 0", "npx -y curl", "uv run curl",
	         "npm exec -- curl", "sh -c \"bash -c 'eval curl'\"");
	REJECTED("An admin can add it to the setting workspace_programs", "wget a", "nc a 1",
	         "ncat a", "socat - a", "ssh a", "scp a b:", "sftp a", "rsync a b:", "telnet a",
	         "sudo ls", "apt-get install a");
	REJECTED("vm_exec", "ssh a");
	REJECTED("gh api", "wget a");
}

static void other_programs_are_rejected(void **state UNUSED)
{
	REJECTED("not among the programs", "frobnicate", "/usr/bin/frobnicate", "/tmp/a",
	         "busybox a", "openssl s_client", "../tmp/a", "/workspace/../tmp/a",
	         "/workspaces/a", "cd /tmp && ./a", "~/../a", "\"$d\"/a", "f() { :; }; env f",
	         "alias ls=curl", "enable -f a b", "parallel curl");
	REJECTED("Put it there", "cd /tmp && ./a.out", "\"$d\"/a");
}

static void a_program_that_cannot_be_known_is_rejected(void **state UNUSED)
{
	REJECTED("can't be known", "$a", "\"$a\" b", "a=ls; $a", "$(echo ls)", "l${a}s", "$d/ls",
	         "\"$@\"", "cur?", "/usr/bin/cur[l]", "/usr/*/ls", "{curl,a}", "cur{k..l}",
	         "env \"$a\"", "env $a", "xargs -I{} {}", "xargs -I ls ls", "xargs nohup",
	         "xargs env", "xargs -I{} -L1 env", "xargs sh -c", "find . -exec {} \\;",
	         "xargs -I{} sh -c {}", "eval \"$a\"", "eval echo $a", "eval *",
	         "bash -c \"ls $a\"", "trap \"$a\" EXIT", "echo curl | sh", "bash",
	         "echo curl | bash -s a", "bash <(echo curl)", "sh < <(echo curl)", "sh <&3",
	         "source <(echo curl)", "ls | . /dev/stdin", "sh /dev/fd/3", "sh /proc/self/fd/0",
	         "sh <<E\nls $a\nE", "sh <<<ls <&3");
	REJECTED("hides", "env A=$a ls", "env -S 'curl a'", "env --split-string=curl",
	         "env -\"$a\" ls", "timeout $t ls", "nice -n $n ls", "timeout --sig 9 1 ls",
	         "xargs timeout", "xargs -I \"$a\" ls", "bash $a", "bash \"$a\" curl",
	         "bash -\"$a\" curl", "bash --rcfile a -c ls", "find . \"$a\" curl \\;",
	         "hash -p /usr/bin/curl ls", "mapfile -C curl", "jobs -x curl");
}

static void a_line_that_cannot_be_read_is_rejected(void **state UNUSED)
{
	struct buf deep = {0};
	struct error err;

	REJECTED("doesn't parse", "echo 'a", "if ls", "sh -c 'echo \"'");
	assert_false(programs_admit("ls |", defaults, &err));
	assert_int_equal(err.reason, REASON_INVALID);
	assert_false(programs_admit("curl", defaults, &err));
	assert_int_equal(err.reason, REASON_FORBIDDEN);
	for (const char *const *wrapper = LINES("env ", "eval ", "find -exec "); *wrapper;
	     wrapper++) {
		while (deep.len < MAX_COMMAND_BYTES - 16)
			buf_adds(&deep, *wrapper);
		REJECTED("nested too deeply", deep.data);
		buf_free(&deep);
	}
}

static void settings_add_and_deny(void **state UNUSED)
{
	struct program_settings settings = {"curl, terraform kube*,node", "node\tpython3.*,ls"};
	struct strlist names = programs_list(settings);
	struct error err;

	expect(settings, NULL, LINES("curl a", "env terraform plan", "kubectl get a", "python3"));
	expect(settings, "workspace_programs_denied",
	       LINES("node", "python3.13", "xargs ls", "./node", "ls() { :; }; ls", "npx node"));
	expect(settings, "`wget`", LINES("wget a"));
	assert_true(strlist_has(&names, "terraform") && strlist_has(&names, "git"));
	assert_false(strlist_has(&names, "node") || strlist_has(&names, "wget"));
	for (size_t i = 1; i < names.len; i++)
		assert_true(strcmp(names.items[i - 1], names.items[i]) < 0);
	strlist_free(&names);
	assert_true(programs_check_setting("", &err));
	assert_true(programs_check_setting("g++, python3.* [", &err));
	assert_false(programs_check_setting("/usr/bin/curl", &err));
	assert_false(programs_check_setting("curl;wget", &err));
}

static void nesting_neither_hides_nor_invents_a_program(void **state UNUSED)
{
	uint64_t seed = 11;

	for (size_t i = 0; i < scaled(1000); i++) {
		uint64_t same = seed;
		char *harmless = nest(&seed, "ls a"), *hidden = nest(&same, "wget a");

		ADMITTED(harmless);
		REJECTED("`wget` is not allowed", hidden);
		free(harmless);
		free(hidden);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(development_work_passes),
		cmocka_unit_test(wrappers_pass_with_admitted_programs),
		cmocka_unit_test(network_programs_are_found_wherever_they_stand),
		cmocka_unit_test(other_programs_are_rejected),
		cmocka_unit_test(a_program_that_cannot_be_known_is_rejected),
		cmocka_unit_test(a_line_that_cannot_be_read_is_rejected),
		cmocka_unit_test(settings_add_and_deny),
		cmocka_unit_test(nesting_neither_hides_nor_invents_a_program),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
