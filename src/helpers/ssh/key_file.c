#include "helpers/ssh/key_file.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "base/encode.h"
#include "base/text.h"
#include "helpers/ssh/bcrypt_pbkdf.h"

#define OPENSSH_BEGIN "-----BEGIN OPENSSH PRIVATE KEY-----"
#define OPENSSH_END "-----END OPENSSH PRIVATE KEY-----"
#define OPENSSH_MAGIC "openssh-key-v1"

/* ssh-keygen uses 16 or 24 rounds. The limit keeps a file from occupying a helper for hours. */
enum {
	MAX_ROUNDS = 2000,
	LINE_WIDTH = 70
};

static const struct file_cipher {
	const char *name;
	const EVP_CIPHER *(*get)(void);
	size_t key_len, iv_len;
} file_ciphers[] = {
	{"aes256-ctr", EVP_aes_256_ctr, 32, 16},
	{"aes192-ctr", EVP_aes_192_ctr, 24, 16},
	{"aes128-ctr", EVP_aes_128_ctr, 16, 16},
	{"aes256-cbc", EVP_aes_256_cbc, 32, 16},
	{"aes192-cbc", EVP_aes_192_cbc, 24, 16},
	{"aes128-cbc", EVP_aes_128_cbc, 16, 16},
	{"aes256-gcm@openssh.com", EVP_aes_256_gcm, 32, 12},
	{"aes128-gcm@openssh.com", EVP_aes_128_gcm, 16, 12},
	{"chacha20-poly1305@openssh.com", EVP_chacha20, 64, 0},
	{"3des-cbc", EVP_des_ede3_cbc, 24, 8},
};

static const char is_public[] = "This is a public key. Give the private key, which is usually the "
				"same file name without .pub.";

/* Files that people take for a private key, known by some text in them. */
static const struct {
	const char *sign;
	const char *message;
} lookalikes[] = {
	{"PuTTY-User-Key-File", "This is a PuTTY key file. Convert it with: puttygen KEY.ppk -O "
                                "private-openssh -o KEY"},
	{"BEGIN SSH2 ENCRYPTED PRIVATE KEY",
         "This key is in the format of ssh.com. Convert it with: ssh-keygen -i -f KEY"},
	{"-cert-v01@openssh.com ",
         "This is a certificate, not a private key. Give the file without -cert.pub in its name."},
	{"BEGIN CERTIFICATE", "This is a TLS certificate, not a private key. Give the SSH key."},
	{"PUBLIC KEY", is_public},
	{"ssh-ed25519 ", is_public},
	{"ssh-rsa ", is_public},
	{"ssh-dss ", is_public},
	{"ecdsa-sha2-", is_public},
	{"@openssh.com AAAA", is_public},
};

static bool damaged(struct error *err)
{
	return failure(err, REASON_INVALID,
	               "The private key is damaged or cut short. Copy the whole file again.");
}

static bool locked(const struct buf *passphrase, struct error *err)
{
	if (passphrase->len)
		return failure(
			err, REASON_INVALID,
			"Wrong passphrase for this private key. Check it with: ssh-keygen -y "
			"-f KEY");
	return failure(err, REASON_INVALID,
	               "This private key needs its passphrase. Give it with --passphrase-stdin.");
}

static bool unusable_type(const char *what, struct error *err)
{
	return failure(err, REASON_INVALID,
	               "This is %s. Use an ed25519, ECDSA or RSA key, or --generate-key.", what);
}

/* An authenticated cipher's tag is not checked: the key is compared with its public half. */
static bool decipher(const struct file_cipher *cipher, const unsigned char *material,
                     struct wire sealed, struct buf *plain)
{
	static const unsigned char second_chacha_block[16] = {1};
	const unsigned char *iv = cipher->iv_len ? material + cipher->key_len : second_chacha_block;
	unsigned char *room =
		(unsigned char *)buf_reserve(plain, sealed.len + EVP_MAX_BLOCK_LENGTH);
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	int len = 0;
	bool ok = context != NULL;

	if (ok)
		ok = EVP_DecryptInit_ex(context, cipher->get(), NULL, material, iv);
	if (ok)
		ok = EVP_CIPHER_CTX_set_padding(context, 0);
	if (ok)
		ok = EVP_DecryptUpdate(context, room, &len, sealed.data, (int)sealed.len);
	buf_advance(plain, (size_t)len);
	EVP_CIPHER_CTX_free(context);
	return ok;
}

static bool unseal(struct wire cipher_name, struct wire options, struct wire sealed,
                   const struct buf *passphrase, struct buf *plain, struct error *err)
{
	const struct file_cipher *cipher = NULL;
	struct wire salt = wire_string(&options);
	uint32_t rounds = wire_u32(&options);
	unsigned char material[64];

	for (size_t i = 0; i < ARRAY_LEN(file_ciphers); i++)
		if (wire_is(cipher_name, file_ciphers[i].name))
			cipher = &file_ciphers[i];
	if (!cipher || rounds == 0 || rounds > MAX_ROUNDS)
		return failure(
			err, REASON_INVALID,
			"This private key is protected with an unknown cipher or more than %d "
			"rounds. Rewrite a copy with: ssh-keygen -p -a 100 -f KEY",
			MAX_ROUNDS);
	if (!passphrase->len)
		return locked(passphrase, err);
	bcrypt_derive(wire_of(passphrase->data, passphrase->len), salt, rounds, material,
	              cipher->key_len + cipher->iv_len);

	bool ok = decipher(cipher, material, sealed, plain);

	explicit_bzero(material, sizeof(material));
	if (!ok)
		return damaged(err);
	return true;
}

static bool read_private_part(struct private_key *key, struct wire part, struct wire public)
{
	struct buf blob = {0};

	if (!private_key_read_fields(key, &part))
		return false;
	wire_bytes(&part, &key->comment);
	private_key_write_blob(key, key->type->name, &blob);

	bool same = wire_equal(public, wire_of(blob.data, blob.len));

	buf_free(&blob);
	return same;
}

/* The layout is in OpenSSH's PROTOCOL.key. plain is room for the deciphered part. */
static bool read_container(struct private_key *key, struct wire file, const struct buf *passphrase,
                           struct buf *plain, struct error *err)
{
	struct wire magic = wire_take(&file, sizeof(OPENSSH_MAGIC));
	struct wire cipher = wire_string(&file);

	wire_string(&file); /* the derivation, which is bcrypt whenever there is a cipher */

	struct wire options = wire_string(&file);
	uint32_t key_count = wire_u32(&file);
	struct wire public = wire_string(&file);
	struct wire part = wire_string(&file);
	bool sealed = !wire_is(cipher, "none");

	if (file.bad || key_count != 1 ||
	    !wire_equal(magic, wire_of(OPENSSH_MAGIC, sizeof(OPENSSH_MAGIC))))
		return damaged(err);
	if (!key_type_of(public)) {
		struct wire name = wire_string(&public);

		if (wire_is(name, "ssh-dss"))
			return unusable_type("a DSA key, which servers no longer accept", err);
		if (wire_is(wire_take(&name, 3), "sk-"))
			return unusable_type("a key that needs its hardware token for each login",
			                     err);
		return unusable_type("an unknown type of key", err);
	}
	if (sealed) {
		if (!unseal(cipher, options, part, passphrase, plain, err))
			return false;
		part = wire_of(plain->data, plain->len);
	}

	uint32_t check = wire_u32(&part), repeated = wire_u32(&part);

	if (sealed && check != repeated)
		return locked(passphrase, err);
	if (check != repeated || !read_private_part(key, part, public))
		return damaged(err);
	return true;
}

static bool read_openssh(struct private_key *key, const char *body, const struct buf *passphrase,
                         struct error *err)
{
	const char *end = strstr(body, OPENSSH_END);
	struct buf file = SECRET_BUF;
	struct buf plain = SECRET_BUF;
	bool ok;

	if (end && base64_decode(&file, body, (size_t)(end - body)))
		ok = read_container(key, wire_of(file.data, file.len), passphrase, &plain, err);
	else
		ok = damaged(err);
	buf_free(&file);
	buf_free(&plain);
	return ok;
}

static int give_passphrase(char *room, int size, int writing UNUSED, void *context)
{
	const struct buf *passphrase = context;

	if (!passphrase->len || passphrase->len > (size_t)size)
		return -1;
	memcpy(room, passphrase->data, passphrase->len);
	return (int)passphrase->len;
}

static bool read_pem(struct private_key *key, const char *text, const struct buf *passphrase,
                     struct error *err)
{
	BIO *source = BIO_new_mem_buf(text, -1);
	EVP_PKEY *pair = PEM_read_bio_PrivateKey(source, NULL, give_passphrase, (void *)passphrase);

	BIO_free(source);
	ERR_clear_error();
	if (!pair && strstr(text, "ENCRYPTED") && strstr(text, "-----END"))
		return locked(passphrase, err);
	if (!pair)
		return damaged(err);
	if (private_key_adopt(key, pair))
		return true;
	if (EVP_PKEY_is_a(pair, "DSA"))
		return unusable_type("a DSA key, which servers no longer accept", err);
	return unusable_type("a type of key that SSH doesn't use", err);
}

static bool name_lookalike(const char *text, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(lookalikes); i++)
		if (strstr(text, lookalikes[i].sign))
			return failure(err, REASON_INVALID, "%s", lookalikes[i].message);
	return failure(err, REASON_INVALID,
	               "This is not a private key. Give a file that starts with -----BEGIN and has "
	               "PRIVATE KEY in that line, such as ~/.ssh/id_ed25519.");
}

/* A key is ASCII, so other bytes are an editor's, as are other line ends and indentation. */
static void tidy(struct buf *out, const struct buf *text)
{
	char previous = '\n';

	for (size_t i = 0; i < text->len; i++) {
		char byte = text->data[i];
		bool line_start = !out->len || out->data[out->len - 1] == '\n';

		if (!byte || (unsigned char)byte >= 0x80)
			continue;
		if (byte == '\r' || (byte == '\n' && previous != '\r'))
			buf_addc(out, '\n');
		else if (byte != '\n' && !(line_start && (byte == ' ' || byte == '\t')))
			buf_addc(out, byte);
		previous = byte;
	}
	buf_addc(out, '\n');
}

bool key_file_read(struct private_key *key, const struct buf *text, const struct buf *passphrase,
                   struct error *err)
{
	struct buf clean = SECRET_BUF;

	tidy(&clean, text);

	const char *begin = strstr(clean.data, OPENSSH_BEGIN);
	bool ok;

	if (begin)
		ok = read_openssh(key, begin + strlen(OPENSSH_BEGIN), passphrase, err);
	else if (strstr(clean.data, "PRIVATE KEY-----"))
		ok = read_pem(key, clean.data, passphrase, err);
	else
		ok = name_lookalike(clean.data, err);
	buf_free(&clean);
	return ok;
}

void key_file_write(const struct private_key *key, struct buf *text)
{
	struct buf blob = {0};
	struct buf part = SECRET_BUF;
	struct buf file = SECRET_BUF;
	struct buf base64 = SECRET_BUF;

	private_key_write_blob(key, key->type->name, &blob);
	wire_put_u32(&part, 0); /* two equal numbers, which show that a passphrase was right */
	wire_put_u32(&part, 0);
	private_key_write_fields(key, &part);
	wire_put_bytes(&part, &key->comment);
	for (char padding = 1; part.len % 8; padding++)
		buf_addc(&part, padding);

	buf_add(&file, OPENSSH_MAGIC, sizeof(OPENSSH_MAGIC));
	wire_put_text(&file, "none");
	wire_put_text(&file, "none");
	wire_put_text(&file, "");
	wire_put_u32(&file, 1);
	wire_put_bytes(&file, &blob);
	wire_put_bytes(&file, &part);

	base64_encode(&base64, file.data, file.len);
	buf_adds(text, OPENSSH_BEGIN "\n");
	for (size_t at = 0; at < base64.len; at += LINE_WIDTH) {
		buf_add(text, base64.data + at, strnlen(base64.data + at, LINE_WIDTH));
		buf_addc(text, '\n');
	}
	buf_adds(text, OPENSSH_END "\n");
	buf_free(&blob);
	buf_free(&part);
	buf_free(&file);
	buf_free(&base64);
}
