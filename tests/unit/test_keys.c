#include "shell_scratch.h"

#include "helpers/ssh/key.h"

#define KEYGEN "ssh-keygen -q -C '' -a 2 "

static const char *const types[] = {
	"ed25519", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 1024",
};

/* The key is what command prints. On success, the file "kept" gets what would be stored. */
static bool check(const char *command, const char *passphrase, struct buf *public_key,
                  struct error *err)
{
	struct credential credential;

	credential_init(&credential);
	shell(&credential.secrets[SECRET_KEY], "%s", command);
	shell(&credential.secrets[SECRET_CERTIFICATE], "cat certificate 2>/dev/null; true");
	buf_adds(&credential.secrets[SECRET_PASSPHRASE], passphrase);

	bool ok = key_check(&credential, public_key, err);

	if (ok)
		shell(NULL, "umask 077; echo '%s' >kept", credential.secrets[SECRET_KEY].data);
	credential_wipe(&credential);
	return ok;
}

/* It must give key.pub, and what is kept must be the same key to ssh-keygen. */
static void assert_accepted(const char *command, const char *passphrase)
{
	struct buf public_key = {0};
	struct error err;

	if (!check(command, passphrase, &public_key, &err))
		fail_msg("%s: %s", command, err.message);
	shell(NULL, "test \"$(cut -d' ' -f1,2 key.pub)\" = '%s'", public_key.data);
	shell(NULL, "test \"$(ssh-keygen -y -P '' -f kept)\" = '%s'", public_key.data);
	buf_free(&public_key);
}

static void assert_refused(const char *command, const char *passphrase, const char *words)
{
	struct buf public_key = {0};
	struct error err;

	assert_false(check(command, passphrase, &public_key, &err));
	assert_int_equal(err.reason, REASON_INVALID);
	assert_contains(err.message, words);
	assert_int_equal(public_key.len, 0);
}

static void every_format_of_every_type(void **state UNUSED)
{
	static const char *const formats[] = {"RFC4716", "PEM", "PKCS8"};

	for (size_t t = 0; t < ARRAY_LEN(types); t++) {
		for (size_t f = 0; f < ARRAY_LEN(formats); f++) {
			shell(NULL, "rm -f key; " KEYGEN "-t %s -m %s -N '' -f key", types[t],
			      formats[f]);
			assert_accepted("cat key", "");
			assert_accepted("cat key", "not needed");
			shell(NULL, KEYGEN "-p -m %s -P '' -N 'caf\xc3\xa9 au lait' -f key",
			      formats[f]);
			assert_accepted("cat key", "caf\xc3\xa9 au lait");
			assert_refused("cat key", "cafe au lait", "Wrong passphrase");
			assert_refused("cat key", "", "needs its passphrase");
		}
	}
}

static void every_cipher(void **state UNUSED)
{
	struct buf ciphers = {0};
	char *rest = NULL;

	shell(&ciphers, "ssh -Q cipher");
	assert_contains(ciphers.data, "chacha20");
	for (char *name = strtok_r(ciphers.data, "\n", &rest); name;
	     name = strtok_r(NULL, "\n", &rest)) {
		shell(NULL, "rm -f key; " KEYGEN "-t ed25519 -Z %s -N secret -f key", name);
		assert_accepted("cat key", "secret");
		assert_refused("cat key", "secreT", "Wrong passphrase");
	}
	buf_free(&ciphers);
}

static void text_as_editors_leave_it(void **state UNUSED)
{
	static const char *const options[] = {"-t ed25519", "-t ecdsa -m PEM", "-t ecdsa -m PKCS8"};
	static const char *const changes[] = {
		"sed 's/$/\\r/' key",
		"tr '\\n' '\\r' <key",
		"printf '\\357\\273\\277'; cat key",
		"printf %s \"$(cat key)\"",
		"echo; echo '# my key'; cat key; echo; echo",
		"sed 's/^/    /; s/$/ /' key",
		"sed 's/$/\\r/' key | iconv -t UTF-16",
	};

	for (size_t i = 0; i < ARRAY_LEN(options); i++) {
		shell(NULL, "rm -f key; " KEYGEN "%s -N secret -f key", options[i]);
		for (size_t c = 0; c < ARRAY_LEN(changes); c++)
			assert_accepted(changes[c], "secret");
	}
}

static void other_files_are_named(void **state UNUSED)
{
	shell(NULL, KEYGEN "-t ecdsa -N '' -f key && ssh-keygen -q -s key -I id key.pub");
	assert_refused("cat key.pub", "", "public key");
	assert_refused("ssh-keygen -e -f key.pub", "", "public key");
	assert_refused("ssh-keygen -e -m PKCS8 -f key.pub", "", "public key");
	assert_refused("cat key-cert.pub", "", "a certificate, not a private key");
	assert_refused("printf 'PuTTY-User-Key-File-3: ssh-ed25519\\nEncryption: none\\n'", "",
	               "puttygen");
	assert_refused("echo hello", "", "not a private key");
	assert_refused("true", "", "not a private key");
	assert_refused("head -n 4 key", "", "cut short");
	assert_refused("sed 5d key", "", "damaged");
	assert_refused("openssl genpkey -algorithm ed448", "", "SSH doesn't use");
	assert_refused("openssl genrsa 512", "", "512 bits");
}

static void certificates(void **state UNUSED)
{
	static const char sign[] =
		"ssh-keygen -q -s ca -I id %s key.pub && mv key-cert.pub certificate";

	shell(NULL, KEYGEN "-t ed25519 -N '' -f ca");
	for (size_t t = 0; t < ARRAY_LEN(types); t++) {
		shell(NULL, "rm -f key; " KEYGEN "-t %s -N '' -f key", types[t]);
		shell(NULL, sign, "-n diag,ops");
		assert_accepted("cat key", "");
		assert_refused("cat ca", "", "for another key");
	}
	shell(NULL, sign, "-V -2d:-1d");
	assert_refused("cat key", "", "expired");
	shell(NULL, sign, "-h");
	assert_refused("cat key", "", "host certificate");
	shell(NULL, "cp key.pub certificate");
	assert_refused("cat key", "", "not an SSH certificate");
}

static void a_generated_key_is_one_to_ssh_keygen(void **state UNUSED)
{
	struct credential credential;
	struct buf public_key = {0};
	struct error err;

	credential_init(&credential);
	assert_true(key_generate(&credential, "sandboxvm web1", &public_key, &err));
	assert_contains(public_key.data, "ssh-ed25519 ");
	shell(NULL, "umask 077; echo '%s' >key", credential.secrets[SECRET_KEY].data);
	shell(NULL, "test \"$(ssh-keygen -y -f key)\" = '%s'", public_key.data);
	credential_wipe(&credential);
	buf_free(&public_key);
}

static void a_comment_adds_no_line_to_authorized_keys(void **state UNUSED)
{
	struct buf public_key = {0};
	struct error err;

	shell(NULL, "ssh-keygen -q -t ed25519 -N '' -C 'one\ntwo\033[2J' -f key");
	assert_true(check("cat key", "", &public_key, &err));
	assert_contains(public_key.data, " one");
	assert_null(strpbrk(public_key.data, "\n\033"));
	buf_free(&public_key);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(every_format_of_every_type),
		SCRATCH_TEST(every_cipher),
		SCRATCH_TEST(text_as_editors_leave_it),
		SCRATCH_TEST(other_files_are_named),
		SCRATCH_TEST(certificates),
		SCRATCH_TEST(a_generated_key_is_one_to_ssh_keygen),
		SCRATCH_TEST(a_comment_adds_no_line_to_authorized_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
