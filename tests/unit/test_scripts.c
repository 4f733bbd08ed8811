#include "shell_scratch.h"

#include "base/json.h"
#include "kinds/install/tools.h"
#include "kinds/probe/facts.h"

/* For each manager, a made-up plan that only adds, and one that upgrades too. */
static const struct {
	const char *manager, *program, *adds, *upgrades, *call;
} plans[] = {
	{"dnf", "dig", "Installing:\n bind-utils\nInstalling dependencies:\n fstrm",
         "Installing:\n bind-utils\nUpgrading:\n openssl-libs",
         "dnf install --setopt=install_weak_deps=False bind-utils -y"},
	{"yum", "nc", "Updating Subscription Management repositories.\nInstalling:\n nmap-ncat",
         "Installing:\n nmap-ncat\nUpdating for dependencies:\n glibc",
         "yum install --setopt=install_weak_deps=False nmap-ncat -y"},
	{"apk", "dig", "(1/1) Installing bind-tools (9.18-r0)",
         "(1/2) Upgrading musl (1.2.4-r0 -> 1.2.4-r2)", "apk add --no-cache bind-tools"},
	{"zypper", "ss", "The following NEW package is going to be installed:",
         "The following 2 packages are going to be upgraded:",
         "zypper --non-interactive install --no-recommends iproute2"},
	{"pacman", "nc", "openbsd-netcat", "glibc\nopenbsd-netcat",
         "pacman -S --noconfirm --needed openbsd-netcat"},
};

/* Runs the installation against a manager that prints plan, or else how it was called. */
static void run_install(struct buf *output, const char *manager, const char *program,
                        const char *plan)
{
	json_t *facts = json_pack("{ssss}", "package_manager", manager, "sudo", "root");
	struct buf script = {0};
	const char *package;
	struct error err;

	assert_true(script_install(&script, program, facts, &package, &err));
	shell(NULL,
	      "cat >%s <<'END' && chmod +x %s\n#!/bin/sh\ncase $* in\n"
	      "-Qq*) [ $2 = glibc ] ;;\n"
	      "*--assumeno* | *--simulate* | *--dry-run* | *--print*) echo '%s' ;;\n"
	      "*) echo \"${0##*/} $* offline=$SYSTEMD_OFFLINE\" ;;\nesac\nEND\n",
	      manager, manager, plan);
	shell(output, "PATH=$PWD:$PATH; (%s); echo code=$?", script.data);
	buf_free(&script);
	json_decref(facts);
}

static void each_manager_adds_its_own_package_and_upgrades_nothing(void **state UNUSED)
{
	for (size_t i = 0; i < ARRAY_LEN(plans); i++) {
		char *installed = xasprintf("%s offline=1\ncode=0\n", plans[i].call);
		char *refused = xasprintf("%s\ncode=%d\n", plans[i].upgrades, INSTALL_WOULD_CHANGE);
		struct buf output = {0};

		run_install(&output, plans[i].manager, plans[i].program, plans[i].adds);
		assert_string_equal(buf_str(&output), installed);
		buf_free(&output);
		run_install(&output, plans[i].manager, plans[i].program, plans[i].upgrades);
		assert_string_equal(buf_str(&output), refused);
		buf_free(&output);
		free(installed);
		free(refused);
	}
}

static void what_cannot_be_installed_says_why(void **state UNUSED)
{
	static const struct {
		const char *program, *manager, *sudo, *words;
	} cases[] = {
		{"vim", "apt", "root", "not among the tools"},
		{"jq", "apt; reboot", "root", "no package manager"},
		{"jq", "apt", "none", "can't use sudo"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		json_t *facts = json_pack("{ssss}", "package_manager", cases[i].manager, "sudo",
		                          cases[i].sudo);
		struct buf script = {0};
		const char *package;
		struct error err;

		assert_false(script_install(&script, cases[i].program, facts, &package, &err));
		assert_int_equal(err.reason, REASON_TOOL_MISSING);
		assert_contains(err.message, cases[i].words);
		assert_int_equal(script.len, 0);
		json_decref(facts);
	}
}

static void only_known_facts_are_taken_from_a_vm(void **state UNUSED)
{
	static const char output[] = "os=caf\xe9\nshell=sh\nadmin=yes\njunk\ntools=jq vim jq\n";
	json_t *facts = probe_facts(output, strlen(output));

	assert_string_equal(field_text(facts, "os"), "caf\xef\xbf\xbd");
	assert_null(json_object_get(facts, "admin"));
	assert_true(json_is_null(json_object_get(facts, "package_manager")));
	assert_int_equal(json_array_size(json_object_get(facts, "tools")), 1);
	json_decref(facts);
	assert_null(probe_facts(output, strlen("os=cafe\nshell=sh\n")));
	assert_null(probe_facts("shell=zsh\ntools=\n", 17));
	assert_null(probe_facts(NULL, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(each_manager_adds_its_own_package_and_upgrades_nothing),
		cmocka_unit_test(what_cannot_be_installed_says_why),
		cmocka_unit_test(only_known_facts_are_taken_from_a_vm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
