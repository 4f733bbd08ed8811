#include "protocol/host_key.h"

#include <stdio.h>
#include <string.h>

#include "base/encode.h"
#include "base/text.h"

enum {
	WIDTH = 17,
	HEIGHT = 9
};

const struct key_type key_types[KEY_TYPE_COUNT] = {
	{"ssh-ed25519", KEY_ED25519, "ED25519", "ed25519", "ssh-ed25519", 256, NULL, NULL, NULL},
	{"ecdsa-sha2-nistp256", KEY_ECDSA, "ECDSA", "ecdsa", "ecdsa-sha2-nistp256", 256, "nistp256",
         "prime256v1", "SHA256"},
	{"ecdsa-sha2-nistp384", KEY_ECDSA, "ECDSA", "ecdsa", "ecdsa-sha2-nistp384", 384, "nistp384",
         "secp384r1", "SHA384"},
	{"ecdsa-sha2-nistp521", KEY_ECDSA, "ECDSA", "ecdsa", "ecdsa-sha2-nistp521", 521, "nistp521",
         "secp521r1", "SHA512"},
	{"ssh-rsa", KEY_RSA, "RSA", "rsa", "rsa-sha2-512,rsa-sha2-256,ssh-rsa", 0, NULL, NULL,
         "SHA1"},
};

const struct key_type *key_type_named(const char *name)
{
	for (size_t i = 0; i < KEY_TYPE_COUNT; i++)
		if (text_equal(name, key_types[i].name))
			return &key_types[i];
	return NULL;
}

static void draw_border(struct buf *out, const char *title)
{
	size_t before = (WIDTH - strlen(title)) / 2;

	buf_addc(out, '+');
	for (size_t i = 0; i < before; i++)
		buf_addc(out, '-');
	buf_adds(out, title);
	for (size_t i = before + strlen(title); i < WIDTH; i++)
		buf_addc(out, '-');
	buf_adds(out, "+\n");
}

static int step(int at, bool forward, int size)
{
	int next = forward ? at + 1 : at - 1;

	return next < 0 || next >= size ? at : next;
}

void host_key_randomart(struct buf *out, const char *type, int bits, const char *fingerprint)
{
	static const char signs[] = " .o+=*BOX@%&#/^";
	const struct key_type *known = key_type_named(type);
	const char *colon = strchr(fingerprint, ':');
	struct buf digest = {0};
	char field[HEIGHT][WIDTH];
	char title[WIDTH + 1];
	int x = WIDTH / 2;
	int y = HEIGHT / 2;

	if (colon)
		base64_decode(&digest, colon + 1, strlen(colon + 1));
	memset(field, ' ', sizeof(field));
	/* Each pair of bits is one diagonal move, and each visit gives its square the next sign. */
	for (size_t i = 0; i < digest.len * 4; i++) {
		int move = (unsigned char)digest.data[i / 4] >> 2 * (i % 4);

		x = step(x, move & 1, WIDTH);
		y = step(y, move & 2, HEIGHT);

		const char *next = strchr(signs, field[y][x]) + 1;

		if (*next)
			field[y][x] = *next;
	}
	field[HEIGHT / 2][WIDTH / 2] = 'S';
	field[y][x] = 'E';

	snprintf(title, sizeof(title), "[%s %d]", known ? known->label : "KEY", bits);
	draw_border(out, title);
	for (int row = 0; row < HEIGHT; row++)
		buf_addf(out, "|%.*s|\n", WIDTH, field[row]);
	draw_border(out, "[SHA256]");
	buf_free(&digest);
}

void host_key_verify_command(struct buf *out, const char *type)
{
	const struct key_type *known = key_type_named(type);

	buf_addf(out, "ssh-keygen -lf /etc/ssh/ssh_host_%s_key.pub",
	         (known ? known : key_types)->file_word);
}
