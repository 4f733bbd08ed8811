#include "shell_scratch.h"

#include "base/json.h"
#include "executor/scripts.h"

/* Runs the installation against programs that only print how they were called. */
static void assert_installs(const char *manager, const char *sudo, const char *program,
                            const char *calls)
{
	json_t *facts = json_pack("{ssss}", "package_manager", manager, "sudo", sudo);
	struct buf script = {0};
	struct buf output = {0};
	const char *package;
	struct error err;

	assert_true(script_install(&script, program, facts, &package, &err));
	shell(NULL, "for name in sudo dnf yum apk zypper pacman; do "
	            "printf '#!/bin/sh\\necho %%s \"$@\"\\n' $name >$name; chmod +x $name; done");
	shell(&output, "PATH=$PWD; %s", script.data);
	assert_string_equal(buf_str(&output), calls);
	assert_contains(calls, package);
	buf_free(&script);
	buf_free(&output);
	json_decref(facts);
}

static void each_manager_gets_its_own_package(void **state UNUSED)
{
	assert_installs("dnf", "root", "dig", "dnf install -y bind-utils\n");
	assert_installs("yum", "password", "nc", "sudo yum install -y nmap-ncat\n");
	assert_installs("apk", "root", "dig", "apk add --no-cache bind-tools\n");
	assert_installs("zypper", "root", "ss",
	                "zypper --non-interactive install --no-recommends iproute2\n");
	assert_installs("pacman", "passwordless", "nc",
	                "sudo pacman -S --noconfirm --needed openbsd-netcat\n");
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
		SCRATCH_TEST(each_manager_gets_its_own_package),
		cmocka_unit_test(what_cannot_be_installed_says_why),
		cmocka_unit_test(only_known_facts_are_taken_from_a_vm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
