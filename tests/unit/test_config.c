#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/io.h"
#include "base/json.h"
#include "core/config/settings.h"

static struct error err;

static struct config *load_bytes(const char *text, size_t len, bool shared)
{
	int fd = memfd_create("config", MFD_CLOEXEC);
	char *path = xasprintf("/proc/self/fd/%d", fd);

	assert_true(write_all(fd, text, len));

	struct config *config = config_load(path, shared, &err);

	free(path);
	close(fd);
	return config;
}

static struct config *load(const char *text)
{
	struct config *config = load_bytes(text, strlen(text), false);

	if (!config)
		fail_msg("%s", err.message);
	return config;
}

static void assert_says(const char *part)
{
	if (!strstr(err.message, part))
		fail_msg("\"%s\" is not in: %s", part, err.message);
}

static void assert_described(const struct config *config, enum setting setting, const char *key,
                             const char *text)
{
	json_t *described = config_describe(config, setting);

	assert_string_equal(field_text(described, key), text);
	json_decref(described);
}

static void a_missing_file_gives_the_defaults(UNUSED void **state)
{
	struct config *personal = config_load("/nonexistent/sandboxvm.conf", false, &err);
	struct config *shared = config_load("/nonexistent/sandboxvm.conf", true, &err);

	assert_int_equal(config_int(personal, SETTING_COMMAND_TIMEOUT), 60);
	assert_int_equal(config_int(personal, SETTING_MAX_SESSIONS), 4);
	assert_true(strlist_has(config_list(personal, SETTING_COMMAND_ALLOWLIST), "kubectl"));
	assert_null(config_text(personal, SETTING_EVENT_LOG));
	assert_true(config_bool(personal, SETTING_ALLOW_SELF_APPROVAL));
	assert_false(config_bool(shared, SETTING_ALLOW_SELF_APPROVAL));
	config_free(personal);
	config_free(shared);
	assert_null(config_load("/", false, &err));
	assert_says("directory");
}

static void accepts_what_editors_and_people_write(UNUSED void **state)
{
	static const char *const texts[] = {
		"\xef\xbb\xbfsandbox_max_sessions = 9;\r\nsyslog = True;\r\n",
		"# old Mac\rsandbox_max_sessions = 9\r",
		"sandbox_max_sessions: 9 # no final newline",
		"/* \" */ sandbox_max_sessions\xc2\xa0= 9L; // \"",
		"command_allowlist = [\"a#b\", \"c\",\n];\nsandbox_max_sessions = 0x9;",
		"rules = ({action = \"hold\", pattern = \"x\",},); sandbox_max_sessions = 9;",
	};
	static const char utf16[] = "\xff\xfes\0y\0s\0l\0o\0g\0=\0t\0r\0u\0e\0\r\0\n\0";
	struct config *config;

	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		config = load(texts[i]);
		assert_int_equal(config_int(config, SETTING_MAX_SESSIONS), 9);
		config_free(config);
	}
	config = load_bytes(utf16, sizeof(utf16) - 1, false);
	assert_true(config_bool(config, SETTING_SYSLOG));
	config_free(config);
	config = load("event_log = \"/caf\xe9/\x80\";");
	assert_string_equal(config_text(config, SETTING_EVENT_LOG), "/café/€");
	config_free(config);
}

static void a_mistake_gets_its_line_and_remedy(UNUSED void **state)
{
	static const struct {
		const char *text, *says;
	} mistakes[] = {
		{"sandbox_max_session = 4;", "Did you mean sandbox_max_sessions?"},
		{"sandbox_max_sessions = 257;", "from 1 to 256"},
		{"sandbox_max_sessions = 4294967318;", "from 1 to 256"},
		{"sandbox_max_sessions = 0x100000004;", "from 1 to 256"},
		{"retention_days = 5000000000L;", "from 0 to"},
		{"retention_days = 99999999999999999999;", "too large"},
		{"retention_days = 0600;", "leading zero"},
		{"retention_days = 1.5;", "whole number"},
		{"retention_days = \"5\";", "without quotes"},
		{"approval_ttl_seconds = 30m;", "without a unit"},
		{"syslog = 1;", "true or false"},
		{"syslog = yes;", "Write true"},
		{"syslog true", "name = value"},
		{"syslog =\nretention_days = 1;", "no value"},
		{"syslog = true; syslog = false;", "twice"},
		{"/* never closed\nsyslog = true;", "*/"},
		{"\"\nsyslog = true;", "not closed"},
		{"@include \"/\"", "not supported"},
		{"event_log = 'x';", "double quotes"},
		{"event_log = /var/x;", "double quotes"},
		{"event_log = \xe2\x80\x9c/x\xe2\x80\x9d;", "plain double quotes"},
		{"event_log = \"x\";", "absolute path"},
		{"event_log = \"/a\\x00b\";", "\\x00"},
		{"notify_webhook = \"file:///etc/passwd\";", "https://"},
		{"command_allowlist = [\"az\" \"gh\"];", "comma"},
		{"command_allowlist = [\"az\",\n", "never closed"},
		{"command_allowlist = [\"./x\"];", "absolute path"},
		{"command_allowlist = \"az, gh\";", "one name"},
		{"command_allowlist = [1];", "list of texts"},
		{"notify_command = [\"mail\"];", "not on command_allowlist"},
		{"notify_command = \"az | tee\";", "not run by a shell"},
		{"mask_patterns = [\"(\"];", "regular expression"},
		{"sandbox_command_timeout_seconds = 4000;", "which is 3600"},
		{"rules = ({action = \"deny\"; pattern = \"x\";});", "\"forbid\""},
		{"rules = ({action = \"hold\"; patern = \"x\";});", "no \"patern\""},
		{"rules = ({action = \"hold\";});", "needs an action and a pattern"},
		{"rules = [\"x\"];", "list of groups"},
		{"rules = ({action = \"hold\"; pattern = \"\";});", "pattern"},
		{"event_log = \"/x\"; \"y\"", "belongs to no setting"},
		{"syslog = true;;", "Syntax error"},
		{"command_allowlist = [1, \"a\"];", "mixes kinds"},
	};

	for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
		char *text = xasprintf("# one\r\n/* two\n*/ %s", mistakes[i].text);

		if (load_bytes(text, strlen(text), false))
			fail_msg("accepted: %s", mistakes[i].text);
		assert_says(mistakes[i].says);
		assert_says(":3: ");
		free(text);
	}
	assert_null(load_bytes("\n\0", 2, false));
	assert_says(":2: ");
}

static void a_stored_value_wins_over_the_file(UNUSED void **state)
{
	struct config *config = load("approval_ttl_seconds = 9;");

	assert_described(config, SETTING_APPROVAL_TTL, "source", "file");
	assert_true(config_check(config, SETTING_APPROVAL_TTL, "2m", &err));
	config_override(config, SETTING_APPROVAL_TTL, "2m");
	assert_int_equal(config_int(config, SETTING_APPROVAL_TTL), 120);
	assert_described(config, SETTING_APPROVAL_TTL, "source", "store");
	config_override(config, SETTING_APPROVAL_TTL, NULL);
	assert_int_equal(config_int(config, SETTING_APPROVAL_TTL), 9);
	config_override(config, SETTING_TOOLS_ENABLED, "Off");
	assert_false(config_bool(config, SETTING_TOOLS_ENABLED));
	config_override(config, SETTING_COMMAND_TIMEOUT_MAX, "5");
	assert_int_equal(config_int(config, SETTING_COMMAND_TIMEOUT), 5);

	assert_false(config_check(config, SETTING_COMMAND_TIMEOUT, "6", &err));
	assert_false(config_check(config, SETTING_MAX_SESSIONS, "0", &err));
	assert_false(config_check(config, SETTING_MAX_SESSIONS, "4x", &err));
	assert_false(config_check(config, SETTING_RETENTION_DAYS, "1m", &err));
	assert_false(config_check(config, SETTING_TOOLS_ENABLED, "", &err));
	for (enum setting setting = SETTING_COMMAND_ALLOWLIST; setting < SETTING_COUNT; setting++) {
		assert_false(config_check(config, setting, "true", &err));
		assert_says("only in the configuration file");
	}
	config_free(config);
}

static void a_shared_service_never_allows_self_approval(UNUSED void **state)
{
	static const char text[] = "allow_self_approval = true;";
	struct config *config = load_bytes("", 0, true);

	assert_null(load_bytes(text, strlen(text), true));
	assert_false(config_check(config, SETTING_ALLOW_SELF_APPROVAL, "true", &err));
	config_override(config, SETTING_ALLOW_SELF_APPROVAL, "true");
	assert_false(config_bool(config, SETTING_ALLOW_SELF_APPROVAL));
	config_free(config);
}

static void a_listing_shows_only_the_host_of_a_webhook(UNUSED void **state)
{
	struct config *config =
		load("notify_webhook = \"https://u:p@chat.example.com/hooks/abc\";");

	assert_described(config, SETTING_NOTIFY_WEBHOOK, "value",
	                 "https://chat.example.com/[masked]");
	config_free(config);
}

/* With every setting's # removed, the example must set all of them, to their defaults. */
static void the_example_matches_the_table(UNUSED void **state)
{
	struct buf example = {0};

	assert_true(read_file("sandboxvm.conf.example", 65536, &example, &err));
	for (char *at = example.data; (at = strstr(at, "\n#")); at++)
		if (at[2] >= 'a' && at[2] <= 'z')
			at[1] = ' ';

	struct config *config = load_bytes(example.data, example.len, true);

	assert_non_null(config);
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		json_t *described = config_describe(config, setting);

		if (!field_is(described, "source", "file") ||
		    !json_equal(json_object_get(described, "value"),
		                json_object_get(described, "default")))
			fail_msg("%s is missing, or not at its default", setting_name(setting));
		json_decref(described);
	}
	config_free(config);
	buf_free(&example);
}

static void assert_documented(const char *entry, const struct config *config, enum setting setting)
{
	json_t *described = config_describe(config, setting);
	const json_t *initial = json_object_get(described, "default");
	struct buf expected = {0};

	if (json_is_integer(initial) || json_is_boolean(initial)) {
		buf_adds(&expected, "Default: ");
		json_append(&expected, initial);
		buf_addc(&expected, '.');
		assert_memory_equal(strstr(entry, "Default: "), expected.data, expected.len);
	}
	if (json_is_integer(initial)) {
		setting_misfit(setting, &err);

		const char *range = strstr(err.message, "from ");
		const char *documented = memmem(entry, strlen(entry), range, strcspn(range, ","));

		assert_true(documented && documented < strstr(entry, "Default: "));
	}
	buf_free(&expected);
	json_decref(described);
}

static void the_manual_matches_the_table(UNUSED void **state)
{
	struct config *config = load("");
	struct buf manual = {0};
	size_t entries = 0;

	assert_true(read_file("doc/sandboxvm.conf.5", 65536, &manual, &err));
	for (const char *at = manual.data; (at = strstr(at, "\n.It Ic ")); entries++) {
		enum setting setting;

		at += strlen("\n.It Ic ");

		char *name = xmemdup(at, strcspn(at, "\n"));

		assert_true(setting_find(name, &setting, &err));
		assert_int_equal(setting, entries);
		assert_documented(at, config, setting);
		free(name);
	}
	assert_int_equal(entries, SETTING_COUNT);
	buf_free(&manual);
	config_free(config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_missing_file_gives_the_defaults),
		cmocka_unit_test(accepts_what_editors_and_people_write),
		cmocka_unit_test(a_mistake_gets_its_line_and_remedy),
		cmocka_unit_test(a_stored_value_wins_over_the_file),
		cmocka_unit_test(a_shared_service_never_allows_self_approval),
		cmocka_unit_test(a_listing_shows_only_the_host_of_a_webhook),
		cmocka_unit_test(the_example_matches_the_table),
		cmocka_unit_test(the_manual_matches_the_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
