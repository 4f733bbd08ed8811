#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/guess.h"
#include "mask/mask.h"

#define M MASK_MARKER
/* Tokens are put together here so that no scanner takes this file for a leak. */
#define RANDOM20 "x7Kq2mVd9LpT4wZc8RbN"
#define RANDOM40 RANDOM20 "h3Jf6YsG1uEa5oXi0MkW"
#define JWT \
	"ey" \
	"JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." RANDOM40
#define KEY_LINE RANDOM40 "+/" RANDOM20 "Aa"
#define HEADER(kind) "-----BEGIN " kind "PRIVATE KEY-----"
#define FOOTER(kind) "-----END " kind "PRIVATE KEY-----"

struct example {
	const char *text, *masked;
};

// clang-format off
static const struct example secrets[] = {
	{"a\n" HEADER("RSA ") "\n" KEY_LINE "\n" KEY_LINE "\nAB==\n" FOOTER("RSA ") "\nb", "a\n" M "\nb"},
	{HEADER("OPENSSH ") "\r\n" KEY_LINE "\r\nabc\r\n" FOOTER("OPENSSH ") "\r\n", M "\r\n"},
	{"{\"k\":\"" HEADER("") "\\n" KEY_LINE "\\nAB==\\n" FOOTER("") "\\n\"}", "{\"k\":\"" M "\\n\"}"},
	{HEADER("EC ") "\n" KEY_LINE "\nnext: fine\n", M "\nnext: fine\n"},
	{"1:" HEADER("") "\n2:" KEY_LINE "\n3:AB==\n4:" FOOTER("") "\n",
	 "1:" HEADER("") "\n2:" M "\n3:" M "\n4:" FOOTER("") "\n"},
	{"b3BlbnNzaC1rZXktdjE" RANDOM40 "\n" KEY_LINE "\n" FOOTER("OPENSSH "), M},
	{"tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFW" KEY_LINE "=\nkind: x", "tls.key: " M "\nkind: x"},
	{KEY_LINE "\nAB==\n" FOOTER("RSA ") "\n", "x7Kq2mVd" M "\n"},
	{RANDOM20 "\r\n" FOOTER("") "\r\n", "x7Kq2mVd" M "\r\n"},
	{"AAAEC3H5" RANDOM40 "\n" FOOTER("OPENSSH "), "AAAEC3H5" M},
	{"x7K\n" KEY_LINE "\n" KEY_LINE "\n" RANDOM20, "x7K\nx7Kq2mVd" M},
	{"Private-Lines: 1\n" KEY_LINE "\nComment: x", "Private-Lines: 1\n" M "\nComment: x"},
	{"id AK" "IAIOSFODNN7EXAMPLE.", "id " M "."},
	{"gh" "p_" RANDOM40 " and gl" "pat-" RANDOM20, M " and " M},
	{"\033[01;31m\033[Kgh" "p_" RANDOM40 "\033[m", "\033[01;31m\033[K" M "\033[m"},
	{"xo" "xb-1234-5678-" RANDOM20 "\n", M "\n"},
	{"got " JWT ".", "got " M "."},
	{"root:$6$salt$" RANDOM40 RANDOM40 ":19000:0", "root:" M ":19000:0"},
	{"> Authorization: Basic dXNlcjpwYXNz\r\n", "> Authorization: Basic " M "\r\n"},
	{"-H 'Authorization: Bearer abc123' url", "-H 'Authorization: Bearer " M "' url"},
	{"{\"Authorization\": \"token abc123\"}", "{\"Authorization\": \"token " M "\"}"},
	{"sent bearer " RANDOM20, "sent bearer " M},
	{"X-Api-Key: abc123\r\n", "X-Api-Key: " M "\r\n"},
	{"postgres://app:hunter2@db:5432/x", "postgres://app:" M "@db:5432/x"},
	{"redis://:p/ss@w0rd@cache/0 a@b", "redis://:" M "@cache/0 a@b"},
	{"https://u:12345@h", "https://u:" M "@h"},
	{"/x?a=1&token=abc123&b=2 HTTP", "/x?a=1&token=" M "&b=2 HTTP"},
	{"?sv=1&sig=ab%2Fc&se=2", "?sv=1&sig=" M "&se=2"},
	{"DB_PASSWORD=p&s;s,w0rd!\nHOME=/root", "DB_PASSWORD=" M "\nHOME=/root"},
	{"PGPASSWORD=hunter2 psql", "PGPASSWORD=" M " psql"},
	{"export API_TOKEN='a b'; x", "export API_TOKEN='" M "'; x"},
	{"aws_secret_access_key = /" RANDOM40 "\n", "aws_secret_access_key = " M "\n"},
	{"password = two words # note\n", "password = " M " # note\n"},
	{"  password: correct horse\n  user: x", "  password: " M "\n  user: x"},
	{"password: |\n  hunter2\nx: y", "password: |\n  " M "\nx: y"},
	{"token: abcdef\n", "token: " M "\n"},
	{"- name: DB_PASS\n  value: hunter2\n", "- name: DB_PASS\n  value: " M "\n"},
	{"{\"password\":\"a\\\"b\",\"n\":1}", "{\"password\":\"" M "\",\"n\":1}"},
	{"{\\\"clientSecret\\\": \\\"abc\\\"}", "{\\\"clientSecret\\\": \\\"" M "\\\"}"},
	{"{\"auth\": \"dXNlcjpwYXNz\"}", "{\"auth\": \"" M "\"}"},
	{"'password' => 'abc',", "'password' => '" M "',"},
	{"define('DB_PASSWORD', 'abc');", "define('DB_PASSWORD', '" M "');"},
	{"<password>abc</password>", "<password>" M "</password>"},
	{"Server=db;Pwd=abc;Port=1", "Server=db;Pwd=" M ";Port=1"},
	{"AccountKey=" RANDOM40 "==;EndpointSuffix=x", "AccountKey=" M ";EndpointSuffix=x"},
	{"machine h login bob password hunter\n", "machine h login bob password " M "\n"},
	{"requirepass foobared\n", "requirepass " M "\n"},
	{"user x IDENTIFIED BY 'abc';", "user x IDENTIFIED BY '" M "';"},
	{"ALTER ROLE x PASSWORD 'abc';", "ALTER ROLE x PASSWORD '" M "';"},
	{"x --password=abc --token def -v", "x --password=" M " --token " M " -v"},
	{"/usr/bin/mysql -uroot -pabc db", "/usr/bin/mysql -uroot -p" M " db"},
	{"sshpass -p abc ssh -p 22 h", "sshpass -p " M " ssh -p 22 h"},
	{"curl -s -u bob:abc h", "curl -s -u bob:" M " h"},
	{"redis-cli -h h -a 'a b' ping", "redis-cli -h h -a '" M "' ping"},
	{"docker login -u x -p abc r", "docker login -u x -p " M " r"},
	{"openssl rsa -passin pass:abc1", "openssl rsa -passin pass:" M},
	{"x0ld-stored!y", "x" M "y"},
	{"acme_12345678 ACME_1", M " ACME_1"},
};

static const char *const ordinary[] = {
	"PWD=/home/x\nOLDPWD=/tmp\n",
	"PasswordAuthentication no\nPermitEmptyPasswords no\n",
	"passwd: files\npasswd:         files systemd\n",
	"passwd: password updated successfully\n",
	"/etc/passwd:root:x:0:0::/root:/bin/sh\n/etc/passwd: ASCII text\n",
	"password\trequisite\tpam_deny.so\n-password optional pam_x.so\n-password sufficient pam_x.so\n",
	"Failed password for root from 10.0.0.1 port 22\n",
	"Accepted password for bob\n[sudo] password for bob: \nPassword: \n",
	"Access denied (using password: YES)\n",
	"bob ALL=(ALL) NOPASSWD: ALL\n",
	"invalid token: signature is invalid\n",
	"PASS: test_one\nPASS_MAX_DAYS 90\nproxy_pass http://up;\nbypass=1x\n",
	"password_file=/etc/x\ntoken_ttl=3600\nsecretName: tls\nmax_tokens=100\n",
	"password=\nuser=x\nenv PASSWORD= next\n",
	"password=$PASSWORD token=${TOKEN} secret={{ vault }} password=******** password=[masked]",
	"{\"password\": null, \"token\": {\"a\": 1}, \"secret\": \"\"}",
	"if (password == other) return;",
	"arn:aws:secretsmanager:eu-west-1:1:secret:prod/db-AbCdEf",
	"da39a3ee5e6b4b0d3255bfef95601890afd80709 123e4567-e89b-12d3-a456-426614174000",
	"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
	"SHA256:" RANDOM40 "abc ssh-ed25519 AAAAC3NzaC1lZDI1NTE5" RANDOM40,
	"-----BEGIN CERTIFICATE-----\n" KEY_LINE "\n-----END CERTIFICATE-----\n",
	KEY_LINE "\n" KEY_LINE "\n-----END CERTIFICATE-----\n",
	"-----BEGIN CERTIFICATE-----\n" KEY_LINE "\n" KEY_LINE "\n",
	KEY_LINE "\n",
	KEY_LINE "76ColumnsAbc\n" KEY_LINE "76ColumnsAbc\n",
	"id_rsa:" HEADER("RSA ") "\n/home/someone/.ssh/other: done\n",
	"http://host:8080/a@b ssh://git@host:22/x http://[::1]:80/ a@b",
	"docker://alpine:3@sha256:abcd",
	"mysql -u root -p db; ssh -p 22 h; mkdir -p x; /bin/login -p -- bob",
	"psql --no-password db; docker login --password-stdin r; curl -u bob h",
	"WWW-Authenticate: Bearer realm=\"x\"\nAuthorization: required\n",
	"ASIA task-force disk-usage eyJhIjoxLCJiIjoyLCJjIjozLCJkIjo0fQ",
	"-rw-r--r-- 1 root root 1234 Jan  1 passwd\nChange your password now\n",
};

static const struct example commands[] = {
	{"PASSWORD=abc;reboot", "PASSWORD=" M ";reboot"},
	{"echo \"x password='a\";reboot;echo \"'\"", "echo \"x password='" M "\";reboot;echo \"'\""},
	{"PASSWORD='a;b' x", "PASSWORD='" M "' x"},
	{"eval password='x;reboot'", "eval password=" M ";reboot'"},
	{"sh -c password='x rm f'", "sh -c password=" M " rm f'"},
	{"ssh h mysql -p'x$(reboot)'", "ssh h mysql -p'" M "$(reboot)'"},
	{"/bin/bash -lc 'echo a://b:c;reboot;d@e'", "/bin/bash -lc 'echo a://b:c;reboot;d@e'"},
	{"sh -c \"echo password=\"'x;reboot'", "sh -c \"echo password=\"" M ";reboot'"},
	{"sh -c 'eval password=\"x;reboot\"'", "sh -c 'eval password=\"" M ";reboot\"'"},
	{"sh -c 'PASSWORD=\"a;b\" x; y'", "sh -c 'PASSWORD=\"" M "\" x; y'"},
	{"sh -c \"PASSWORD=\\\"a;b\\\" x\"", "sh -c \"PASSWORD=\\\"" M "\\\" x\""},
	{"sshpass -p 'a;b' ssh h", "sshpass -p '" M "' ssh h"},
	{"sh -c id; bash x.sh --password 'a;b'", "sh -c id; bash x.sh --password '" M "'"},
	{"TOKEN=abc|sh", "TOKEN=" M "|sh"},
	{"PASSWORD=\"a$(reboot)\"", "PASSWORD=\"" M "$(reboot)\""},
	{"password=$(cat f) x", "password=$(cat f) x"},
	{"password= reboot", "password= reboot"},
	{"grep \"password=\" f; rm \"x\"", "grep \"password=\" f; rm \"x\""},
	{"grep 'db password=' f; rm 'x'", "grep 'db password=' f; rm 'x'"},
	{"grep -i password app.log", "grep -i password app.log"},
	{"grep password 'app.log'", "grep password 'app.log'"},
	{"echo '<password>';reboot;echo '</'", "echo '<password>';reboot;echo '</'"},
	{"echo a://b:c;reboot;d@e", "echo a://b:c;reboot;d@e"},
	{"echo '" HEADER("") "'; reboot; echo '" FOOTER("") "'", "echo '" HEADER("") "'; reboot; echo '" FOOTER("") "'"},
};
// clang-format on

static struct mask_rules *plain, *site;

/* By way of a message, as a helper gets it. */
static struct mask_rules *rules_of(struct mask_spec *spec, struct mask_rules *extended)
{
	json_t *message = mask_spec_to_json(spec);
	struct mask_spec *received = mask_spec_from_json(message);
	struct mask_rules *rules = mask_rules_from_spec(received, extended);

	mask_spec_release(received);
	mask_spec_release(spec);
	json_decref(message);
	return rules;
}

static int set_up(UNUSED void **state)
{
	struct mask_spec *spec = mask_spec_new(1);

	mask_spec_add_secret(spec, "0ld-stored!", 11);
	strlist_add(&spec->patterns, "acme_[0-9]{8}");
	site = rules_of(spec, NULL);
	plain = mask_rules_new();
	return 0;
}

static int tear_down(UNUSED void **state)
{
	mask_rules_release(plain);
	mask_rules_release(site);
	return 0;
}

static bool gives(unsigned (*mask)(struct mask_rules *, const char *, size_t, struct buf *),
                  struct mask_rules *rules, const char *text, const char *expected)
{
	struct buf out = {0};

	mask(rules, text, strlen(text), &out);

	bool same = strcmp(buf_str(&out), expected) == 0;

	if (!same)
		print_error("from:     %s\ngot:      %s\nexpected: %s\n", text, buf_str(&out),
		            expected);
	buf_free(&out);
	return same;
}

static void masks_secrets(UNUSED void **state)
{
	size_t wrong = 0;

	for (size_t i = 0; i < ARRAY_LEN(secrets); i++)
		wrong += !gives(mask_text, site, secrets[i].text, secrets[i].masked);
	assert_int_equal(wrong, 0);
}

static void leaves_ordinary_text(UNUSED void **state)
{
	size_t wrong = 0;

	for (size_t i = 0; i < ARRAY_LEN(ordinary); i++)
		wrong += !gives(mask_text, site, ordinary[i], ordinary[i]);
	assert_int_equal(wrong, 0);
}

static void never_hides_the_rest_of_a_command(UNUSED void **state)
{
	size_t wrong = 0;

	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		wrong += !gives(mask_command, plain, commands[i].text, commands[i].masked);
	assert_int_equal(wrong, 0);
}

static void counts_secrets_and_keeps_other_bytes(UNUSED void **state)
{
	static const char text[] = "\xff\0TOKEN=abc\0\xfe"
				   "acme_12345678\0";
	static const char masked[] = "\xff\0TOKEN=" M "\0\xfe" M "\0";
	struct buf out = {0};

	assert_int_equal(mask_text(site, text, sizeof(text), &out), 2);
	assert_int_equal(out.len, sizeof(masked));
	assert_memory_equal(out.data, masked, sizeof(masked));
	buf_free(&out);
}

static void assert_split_is_same(struct mask_rules *rules, const struct buf *text, size_t largest,
                                 unsigned *seed)
{
	struct buf whole = {0}, pieces = {0};
	unsigned count = mask_text(rules, text->data, text->len, &whole);
	struct masker *masker = masker_new(rules);

	for (size_t at = 0, len; at < text->len; at += len) {
		len = 1 + (size_t)rand_r(seed) % largest;
		len = len < text->len - at ? len : text->len - at;
		masker_feed(masker, text->data + at, len, &pieces);
	}
	masker_finish(masker, &pieces);
	assert_string_equal(buf_str(&pieces), buf_str(&whole));
	assert_int_equal(masker_count(masker), count);
	masker_free(masker);
	buf_free(&whole);
	buf_free(&pieces);
}

static void splitting_changes_nothing(UNUSED void **state)
{
	unsigned seed = 1;

	for (int round = 0; round < 40; round++) {
		struct buf text = {0};

		while (text.len < 20000) {
			size_t pick = (size_t)rand_r(&seed);
			const char *part = pick % 3 ? secrets[pick / 3 % ARRAY_LEN(secrets)].text
			                            : ordinary[pick / 3 % ARRAY_LEN(ordinary)];

			buf_add(&text, part,
			        round % 2 ? strlen(part) : (size_t)rand_r(&seed) % strlen(part));
			buf_adds(&text, (const char *[]){"", " ", "\n"}[rand_r(&seed) % 3]);
		}
		assert_split_is_same(round % 4 < 2 ? plain : site, &text, round < 8 ? 1 : 300,
		                     &seed);
		buf_free(&text);
	}
}

static size_t held_back(struct mask_rules *rules, const char *text)
{
	struct masker *masker = masker_new(rules);
	struct buf out = {0};

	masker_feed(masker, text, strlen(text), &out);

	size_t held = strlen(text) - out.len;

	masker_free(masker);
	buf_free(&out);
	return held;
}

static void holds_back_little(UNUSED void **state)
{
	assert_int_equal(held_back(plain, "Working... 42%"), 0);
	assert_int_equal(held_back(plain, "Password: "), 0);
	assert_int_equal(held_back(plain, "token=abc"), 3);
	assert_int_equal(held_back(site, "a line, 0l\n"), 0);
	assert_int_equal(held_back(plain, "password:\n"), 0);
}

static void follows_long_secrets_without_holding_them(UNUSED void **state)
{
	static const char *const starts[] = {"password=", "secret: \"", "ghp_", HEADER("") "\n"};

	for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
		struct masker *masker = masker_new(plain);
		struct buf out = {0};

		masker_feed(masker, starts[i], strlen(starts[i]), &out);
		for (int piece = 0; piece < 5000; piece++)
			masker_feed(masker, RANDOM40, 40, &out);
		assert_int_equal(masker_count(masker), 1);
		masker_feed(masker, "\n. end", 6, &out);
		masker_finish(masker, &out);
		assert_string_equal(strstr(out.data, M), M "\n. end");
		masker_free(masker);
		buf_free(&out);
	}
}

static void finds_stored_secrets_of_any_length(UNUSED void **state)
{
	struct mask_spec *spec = mask_spec_new(0);
	struct buf secret = {0};

	for (int i = 0; i < 300; i++) {
		buf_addf(&secret, "%d,", i * 7);
		if (secret.len > 4)
			mask_spec_add_secret(spec, secret.data, secret.len);
	}
	mask_spec_add_secret(spec, "abc", 3);
	mask_spec_add_secret(spec, "first line\nsecond line\n", 23);

	struct mask_rules *rules = rules_of(spec, NULL);

	assert_true(gives(mask_text, rules, secret.data, M));
	assert_true(gives(mask_text, rules, "abc first line\r\nsecond line", "abc " M "\r\n" M));
	buf_free(&secret);
	mask_rules_release(rules);
}

static void the_site_has_every_line_of_a_strong_secret(UNUSED void **state)
{
	static const char secret[] = "horse\n" RANDOM20 "\nstaple";
	struct mask_spec *spec = mask_spec_new(1);

	mask_spec_add_secret(spec, secret, strlen(secret));
	assert_int_equal(spec->piece_count, 3);

	struct mask_rules *rules = rules_of(spec, NULL);

	assert_true(gives(mask_text, rules, secret, M "\n" M "\n" M));
	mask_rules_release(rules);
}

static void tells_what_can_be_guessed(UNUSED void **state)
{
	static const char *const chosen[] = {
		"",
		"postgres",
		"Tr0ub4dor&3",
		"correct-horse-battery-staple",
		"admin:Passw0rd!",
		"Summer-2024-Prod-Database!",
		"Winter2031!Winter2031!Winter2031!",
		"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
		"12345678901234567890",
	};
	static const char *const generated[] = {
		RANDOM20,
		(RANDOM40),
		"9f2c41d07be35a6890c1fe47",
		"qzkvmwhtrbxcplgdnfsjwkzqtvhm",
		"3f9c1b7e-52ad-4c08-9e6b-d41a7c05f2e8",
	};

	for (size_t i = 0; i < ARRAY_LEN(chosen); i++)
		assert_true(secret_is_guessable(chosen[i], strlen(chosen[i])));
	for (size_t i = 0; i < ARRAY_LEN(generated); i++)
		assert_false(secret_is_guessable(generated[i], strlen(generated[i])));
}

static void masks_a_password_as_a_word_and_in_its_run_alone(UNUSED void **state)
{
	static const char text[] =
		"postgres postgresql mypostgres (postgres) x" RANDOM20 " 0ld-stored!";
	struct mask_spec *spec = mask_spec_new(0);

	mask_spec_add_password(spec, "postgres", 8);
	mask_spec_add_password(spec, RANDOM20, 20);

	struct mask_rules *run = rules_of(spec, site);

	assert_true(gives(mask_text, run, text, M " postgresql mypostgres (" M ") x" M " " M));
	assert_true(gives(mask_text, site, "postgres", "postgres"));
	mask_rules_release(run);
}

static void finds_site_patterns_anywhere_in_a_long_line(UNUSED void **state)
{
	struct buf text = {0}, out = {0};

	for (int i = 0; i < 2000; i++)
		buf_adds(&text, "acme_12345678 ");
	assert_int_equal(mask_text(site, text.data, text.len, &out), 2000);
	assert_int_equal(out.len, 2000 * strlen(M " "));
	buf_free(&text);
	buf_free(&out);
}

static void refuses_misleading_patterns(UNUSED void **state)
{
	static const char *const patterns[] = {"", "a*", "(", "(a)\\1", "\\d+", "(?i)a"};
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(patterns); i++) {
		assert_false(mask_pattern_check(patterns[i], &err));
		assert_int_equal(err.reason, REASON_INVALID);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(masks_secrets),
		cmocka_unit_test(leaves_ordinary_text),
		cmocka_unit_test(never_hides_the_rest_of_a_command),
		cmocka_unit_test(counts_secrets_and_keeps_other_bytes),
		cmocka_unit_test(splitting_changes_nothing),
		cmocka_unit_test(holds_back_little),
		cmocka_unit_test(follows_long_secrets_without_holding_them),
		cmocka_unit_test(finds_stored_secrets_of_any_length),
		cmocka_unit_test(the_site_has_every_line_of_a_strong_secret),
		cmocka_unit_test(tells_what_can_be_guessed),
		cmocka_unit_test(masks_a_password_as_a_word_and_in_its_run_alone),
		cmocka_unit_test(finds_site_patterns_anywhere_in_a_long_line),
		cmocka_unit_test(refuses_misleading_patterns),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
