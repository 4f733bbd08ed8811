/* The types of key that users and hosts may have, and what a person is shown of a host's. */
#pragma once

#include "base/buf.h"

enum key_family {
	KEY_ED25519,
	KEY_ECDSA,
	KEY_RSA,
};

struct key_type {
	const char *name;
	enum key_family family;
	const char *label;      /* as ssh-keygen prints it */
	const char *file_word;  /* as in ssh_host_rsa_key */
	const char *algorithms; /* its names in a handshake, best first */
	int bits;               /* 0 if it varies */
	const char *curve;      /* SSH's name; the next two are OpenSSL's */
	const char *group;
	const char *digest;
};

enum {
	KEY_TYPE_COUNT = 5
};

/* In the order that ssh prefers. */
extern const struct key_type key_types[KEY_TYPE_COUNT];

/* NULL for a type that is not in the table. name may be NULL. */
const struct key_type *key_type_named(const char *name);

/* What a person is shown of a public key. */
struct key_summary {
	const struct key_type *type;
	int bits;
	char fingerprint[64];
};

/* Appends the picture that ssh-keygen -lv draws, in lines that end with a newline. */
void host_key_randomart(struct buf *out, const char *type, int bits, const char *fingerprint);
/* Appends the command that prints this type of host key's fingerprint on the VM. */
void host_key_verify_command(struct buf *out, const char *type);

struct known_host {
	char fingerprint[64];
	char type[32];
};
