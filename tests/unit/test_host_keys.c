#include "shell_scratch.h"

#include "helpers/ssh/key.h"

static void make_keys(void)
{
	shell(NULL, "for key in ed25519:a ed25519:b ecdsa:ec rsa:rsa; do "
	            "ssh-keygen -q -t ${key%%:*} $(test $key = rsa:rsa && echo -b 1024) -N '' "
	            "-f ${key#*:} || exit; done");
}

static void fingerprint_of(const char *key, char fingerprint[64])
{
	struct buf line = {0};

	shell(&line, "ssh-keygen -lf %s.pub", key);
	assert_int_equal(sscanf(line.data, "%*d %63s", fingerprint), 1);
	buf_free(&line);
}

/* In lines, each <NAME> stands for the text of NAME.pub. */
static void write_hosts(const char *lines)
{
	shell(NULL,
	      "printf '%s' | sed -e \"s|<a>|$(cat a.pub)|; s|<b>|$(cat b.pub)|\" "
	      "-e \"s|<ec>|$(cat ec.pub)|; s|<rsa>|$(cat rsa.pub)|\" >hosts",
	      lines);
}

static bool find(const char *host, int port, struct known_host *found, struct error *err)
{
	struct buf text = {0};

	assert_true(read_file("hosts", 1 << 20, &text, err));

	bool ok = known_hosts_find(buf_str(&text), text.len, host, port, found, err);

	buf_free(&text);
	return ok;
}

static void assert_finds(const char *host, int port, const char *key)
{
	struct known_host found;
	struct error err;
	char fingerprint[64];

	if (!find(host, port, &found, &err))
		fail_msg("%s", err.message);
	fingerprint_of(key, fingerprint);
	assert_string_equal(found.fingerprint, fingerprint);
	shell(NULL, "grep -q '^%s ' %s.pub", found.type, key);
}

static void assert_lacks(const char *host, int port, const char *words)
{
	struct known_host found;
	struct error err;

	assert_false(find(host, port, &found, &err));
	assert_contains(err.message, words);
}

static void names_and_ports_plain_and_hashed(void **state UNUSED)
{
	make_keys();
	write_hosts("web1,10.0.0.4 <a>\\n[web1]:2222 <b>\\n::1 <ec>\\n[::1]:23 <rsa>\\n");
	for (int hashed = 0; hashed < 2; hashed++) {
		assert_finds("web1", 22, "a");
		assert_finds("WEB1", 22, "a");
		assert_finds("10.0.0.4", 22, "a");
		assert_finds("web1", 2222, "b");
		assert_finds("::1", 22, "ec");
		assert_finds("::1", 23, "rsa");
		assert_lacks("web", 22, "has no key for web");
		assert_lacks("web1", 222, "has no key for [web1]:222");
		shell(NULL, "ssh-keygen -H -f hosts 2>&1 && ! grep web1 hosts");
	}
}

static void patterns(void **state UNUSED)
{
	make_keys();
	write_hosts("*.Example,!db?.example <a>\\n[*.example]:2?22 <b>\\n");
	assert_finds("web1.example", 22, "a");
	assert_finds("db10.example", 22, "a");
	assert_finds("db1.example", 2022, "b");
	assert_lacks("db1.example", 22, "has no key");
	assert_lacks("web1.example.org", 22, "has no key");
}

static void the_type_that_ssh_prefers_wins(void **state UNUSED)
{
	make_keys();
	write_hosts("x,y <rsa>\\nx <a>\\nx,y <ec>\\n");
	assert_finds("x", 22, "a");
	assert_finds("y", 22, "ec");
}

static void markers(void **state UNUSED)
{
	make_keys();
	write_hosts("x,y <a>\\nx <rsa>\\n@revoked * <a>\\n@cert-authority z <b>\\n@other w <b>\\n");
	assert_finds("x", 22, "rsa");
	assert_lacks("y", 22, "revoked");
	assert_lacks("z", 22, "certificate authority");
	assert_lacks("w", 22, "has no key");
}

static void untidy_files(void **state UNUSED)
{
	make_keys();
	write_hosts("\\357\\273\\277x <a>\\r\\n\\r\\n#y <a>\\ny\\ny ssh-ed25519 !!\\n|1|bad <a>\\n"
	            "y ssh-ed25519 AAAA\\n\\000\\n  y\\t<ec>");
	assert_finds("x", 22, "a");
	assert_finds("y", 22, "ec");
	write_hosts("x <ec>\\rx <a>\\r");
	assert_finds("x", 22, "a");
	write_hosts("");
	assert_lacks("x", 22, "has no key");
}

static void randomart_is_that_of_ssh_keygen(void **state UNUSED)
{
	static const struct {
		const char *options, *type;
		int bits;
	} kinds[] = {
		{"ed25519", "ssh-ed25519", 256},
		{"ecdsa -b 521", "ecdsa-sha2-nistp521", 521},
		{"rsa -b 1024", "ssh-rsa", 1024},
	};

	for (size_t i = 0; i < 4 * ARRAY_LEN(kinds); i++) {
		size_t kind = i % ARRAY_LEN(kinds);
		struct buf theirs = {0};
		struct buf ours = {0};
		char fingerprint[64];

		shell(NULL, "rm -f key; ssh-keygen -q -t %s -N '' -f key", kinds[kind].options);
		shell(&theirs, "ssh-keygen -lvf key.pub | tail -n +2");
		fingerprint_of("key", fingerprint);
		host_key_randomart(&ours, kinds[kind].type, kinds[kind].bits, fingerprint);
		assert_string_equal(ours.data, theirs.data);
		buf_free(&theirs);
		buf_free(&ours);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(names_and_ports_plain_and_hashed),
		SCRATCH_TEST(patterns),
		SCRATCH_TEST(the_type_that_ssh_prefers_wins),
		SCRATCH_TEST(markers),
		SCRATCH_TEST(untidy_files),
		SCRATCH_TEST(randomart_is_that_of_ssh_keygen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
