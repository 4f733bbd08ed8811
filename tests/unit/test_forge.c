#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/io.h"
#include "base/text.h"
#include "core/config/config.h"
#include "helpers/common/conceal.h"
#include "protocol/forge_pull.h"

static struct error err;

static struct config *load(const char *groups)
{
	int fd = memfd_create("config", MFD_CLOEXEC);
	char *path = xasprintf("/proc/self/fd/%d", fd);
	char *text = xasprintf("forges = (\n%s\n);", groups);

	assert_true(write_all(fd, text, strlen(text)));

	struct config *config = config_load(path, false, &err);

	free(text);
	free(path);
	close(fd);
	return config;
}

static void assert_says(const char *part)
{
	if (!strstr(err.message, part))
		fail_msg("\"%s\" is not in: %s", part, err.message);
}

#define FORGE(name, kind, url, more) \
	"{ name = \"" name "\"; kind = \"" kind "\"; url = \"" url "\"; " more " }"
#define NONE "repositories = [];"

static void addresses_are_normalised_and_the_api_follows(UNUSED void **state)
{
	static const struct {
		const char *group, *url, *api_url, *host;
		int port;
	} cases[] = {
		{FORGE("a", "GitHub", "HTTPS://GitHub.com:443/", NONE), "https://github.com",
	         "https://api.github.com", "github.com", 443},
		{FORGE("a", "github", "https://acme.ghe.com", NONE), "https://acme.ghe.com",
	         "https://api.acme.ghe.com", "acme.ghe.com", 443},
		{FORGE("a", "github", "https://ghe.test", NONE), "https://ghe.test",
	         "https://ghe.test/api/v3", "ghe.test", 443},
		{FORGE("a", "gitea", "https://x.test:3000/git/", NONE), "https://x.test:3000/git",
	         "https://x.test:3000/git/api/v1", "x.test", 3000},
		{FORGE("a", "gitea", "http://[::1]", NONE "api_url = \"http://127.0.0.2:1/v\";"),
	         "http://[::1]", "http://127.0.0.2:1/v", "[::1]", 80},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct config *config = load(cases[i].group);

		assert_non_null(config);

		const struct forge *forge = forges_by_name(config_forges(config), "a", &err);

		assert_string_equal(forge->url, cases[i].url);
		assert_string_equal(forge->api_url, cases[i].api_url);
		assert_int_equal(forge->port, cases[i].port);
		assert_string_equal(forge->host, cases[i].host);
		config_free(config);
	}
}

static void a_mistake_is_named_with_its_line(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{"\"github\"", "forges must be a list of groups"},
		{"{ name = \"a\"; }", ":2: This forge has no kind"},
		{FORGE("a", "gitea", "https://x", ""), "has no repositories"},
		{FORGE("a", "gitlab", "https://x", NONE), "not a kind of forge"},
		{FORGE("a", "gitea", "x.test", NONE), "must be https://"},
		{FORGE("a", "gitea", "https://u:hunter2@x", NONE), "must be https://"},
		{FORGE("a", "gitea", "https://x:65536", NONE), "must be https://"},
		{FORGE("a", "gitea", "https://x/a/../b", NONE), "must be https://"},
		{FORGE("a", "gitea", "http://127.0.0.1.x.test", NONE), "in the clear"},
		{FORGE("a", "gitea", "https://x", "\napi_url = \"http://x\";"), ":3: Tokens would"},
		{FORGE("a", "github", "https://github.com/acme", NONE), "ends at the host"},
		{FORGE("a", "gitea", "https://x", "\ntoken = \"hunter2\";"), ":3: A forge has no"},
		{FORGE("a", "gitea", "https://x", "ca_file = \"ca.pem\";"), "not an absolute path"},
		{FORGE("a", "gitea", "https://x", "proxy = \"http://u:hunter2@p\";"),
	         "proxy must be"},
		{FORGE("a", "gitea", "http://localhost", NONE "proxy = \"http://p\";"),
	         "would see"},
		{FORGE("a", "gitea", "https://x", "repositories = [\"*\"];"), "not a pattern"},
		{FORGE("a", "gitea", "https://x", "repositories = \"a/b, c/d\";"), "not a pattern"},
		{FORGE("a", "gitea", "https://x", "repositories = [1];"), "a list of texts"},
		{FORGE("a", "gitea", "https://x", NONE) ",\n" FORGE("a", "gitea", "https://y",
	                                                            NONE),
	         ":3: Two forges are named"},
		{FORGE("a", "gitea", "https://x", NONE) "," FORGE("b", "gitea", "https://X/", NONE),
	         "has this url too"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_null(load(cases[i][0]));
		assert_says(cases[i][1]);
		assert_null(strstr(err.message, "hunter2"));
	}
}

static void a_remote_leads_to_its_forge_and_no_other(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{"https://github.com/acme/site.git", "hub acme/site"},
		{"https://me:hunter2@GITHUB.com:443/Other/x/", "hub Other/x"},
		{"git@github.com:acme/site.git", "hub acme/site"},
		{"ssh://git@x.test:2222/ops/dns", "tea ops/dns"},
		{"https://x.test:3000/git/ops/dns", "tea ops/dns"},
		{"github.com/acme/site", "hub acme/site"},
		{"ACME/site", "hub ACME/site"},
		{"ops/dns", "tea ops/dns"},
		{"ops/other", "more than one forge"},
		{"https://github.com.evil.test/acme/site", "No forge is set up"},
		{"https://github.com:hunter2@evil.test/acme/site",
	         "for https://evil.test/acme/site"},
		{"http://github.com/acme/site", "No forge is set up"},
		{"https://x.test/git/ops/dns", "No forge is set up"},
		{"https://x.test:3000/gitops/dns", "No forge is set up"},
		{"https://github.com/acme/site/pull/1", "No forge is set up"},
		{"https://github.com/acme/../x", "not a repository"},
		{"https://github.com/acme/site?hunter2", "not a repository"},
		{"file:///acme/site", "not a repository"},
		{"site", "not a repository"},
		{"", "not a repository"},
	};
	struct config *config = load(FORGE(
		"hub", "github", "https://github.com",
		"repositories = \"acme/*\";") "," FORGE("tea", "gitea", "https://x.test:3000/git",
	                                                "repositories = [\"ops/dns\"];"));

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		char *repository;
		const struct forge *forge =
			forges_resolve(config_forges(config), cases[i][0], &repository, &err);

		if (forge)
			error_set(&err, REASON_NONE, "%s %s", forge->name, repository);
		assert_says(cases[i][1]);
		assert_null(strstr(err.message, "hunter2"));
		free(repository);
	}
	assert_false(forge_admits(&config_forges(config)->items[0], "acme2/site", &err));
	assert_int_equal(err.reason, REASON_FORBIDDEN);
	assert_false(forge_admits(&config_forges(config)->items[0], "acme/../other/x", &err));
	config_free(config);
}

static void check_each(bool (*check)(const char *, struct error *), const char *names, bool good)
{
	struct strlist list = {0};

	strlist_split(&list, names, "|");
	for (size_t i = 0; i < list.len; i++)
		if (check(list.items[i], &err) != good)
			fail_msg("\"%s\" is misjudged", list.items[i]);
	assert_false(check("", &err));
	strlist_free(&list);
}

#define ID "0123456789abcdef0123456789abcdef01234567"

static void names_that_could_mean_something_else_are_refused(UNUSED void **state)
{
	check_each(repository_check, "a/b|Acme-1/.github|a_b/c.d", true);
	check_each(repository_check,
	           "a|a/|/b|a/b/c|a/..|../b|-a/b|a/b.git|a/b.WIKI|a/b c|a/b?x|a/%2e|a/b\n", false);
	check_each(branch_check, "main|fix/c++|release-1.2|a_b|heads", true);
	check_each(branch_check,
	           "-x|+x|.x|/x|x/|x.|a..b|a//b|a/.b|a.lock|a.lock/b|refs/heads/x|HEAD|a:b|a b|a*|"
	           "a@{1}|a~1|a#b|a%2f|caf\xc3\xa9|a\n|" ID,
	           false);
	check_each(commit_check, ID, true);
	check_each(commit_check, "0123456|HEAD|" ID "8|" ID "^", false);
}

static void a_title_can_t_make_a_draft_by_accident(UNUSED void **state)
{
	assert_true(pull_text_check(FORGE_GITHUB, &(struct pull_text){.title = "WIP: x"}, &err));
	assert_true(pull_text_check(FORGE_GITEA, &(struct pull_text){.title = "Wipe"}, &err));
	assert_false(pull_text_check(FORGE_GITEA, &(struct pull_text){.title = " [wip] x"}, &err));
	assert_false(pull_text_check(FORGE_GITEA, &(struct pull_text){.title = "a\nb"}, &err));
	assert_false(pull_text_check(FORGE_GITEA, &(struct pull_text){.title = " "}, &err));
	assert_false(pull_text_check(FORGE_GITEA, &(struct pull_text){.body = "\xff"}, &err));
}

static void a_token_is_concealed_even_when_cut(UNUSED void **state)
{
	error_set(&err, REASON_FAILED, "a %s b %.20s c %s d 0123", ID, ID, &ID[21]);
	error_conceal(&err, ID);
	assert_string_equal(err.message, "a [masked] b [masked] c [masked] d 0123");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_normalised_and_the_api_follows),
		cmocka_unit_test(a_mistake_is_named_with_its_line),
		cmocka_unit_test(a_remote_leads_to_its_forge_and_no_other),
		cmocka_unit_test(names_that_could_mean_something_else_are_refused),
		cmocka_unit_test(a_title_can_t_make_a_draft_by_accident),
		cmocka_unit_test(a_token_is_concealed_even_when_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
