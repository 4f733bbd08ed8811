/*
 * What the service asks of sandboxvm-ssh, and what it answers. A process serves one request about
 * keys, or else one connection: look up, then greet and log in for each hop, then claim and run for
 * each job. MESSAGE_FAILURE may answer any request but a job.
 *
 * The readers of answers trust nothing, and are false for one that makes no sense.
 */
#pragma once

#include "protocol/credential.h"
#include "protocol/host_key.h"
#include "protocol/message.h"
#include "protocol/vm.h"

enum ssh_message {
	SSH_DONE = MESSAGE_FIRST_OWN, /* the answer to each of the requests */

	SSH_ASK_LIBRARY,  /* gives ssh_library */
	SSH_CHECK_KEY,    /* a credential; gives a key */
	SSH_GENERATE_KEY, /* the comment, as data; gives a key */
	SSH_FIND_HOST,    /* a hop, and a known_hosts file as data; gives a host key */

	SSH_LOOK_UP, /* a hop; gives its first address, as data */
	SSH_GREET,   /* a hop; gives ssh_greeting. A process can greet its first hop only once. */
	SSH_LOG_IN,  /* a hop and a credential, for the host that was greeted last */
	SSH_CLAIM,   /* a hop, and a dialect as one byte: find a shell that waits for a job */
	SSH_RELEASE, /* there is no job for it yet */

	/* See ssh_job.h. */
	SSH_RUN,
	SSH_CANCEL,
	SSH_INPUT_WAITS,
	SSH_INPUT,
	SSH_LIVE_OUT,
	SSH_LIVE_ERR,
	SSH_STORED_OUT,
	SSH_STORED_ERR,
	SSH_TAKE_INPUT,
	SSH_STOPPING,
	SSH_ENDED,
};

/* One VM of a route, with only the fields that a login needs. */
struct ssh_hop {
	struct vm *vm;
	enum dialect dialect;          /* its usual one */
	const struct key_type *wanted; /* of host key; or NULL */
	int64_t ms_left;
};

json_t *ssh_hop_write(const struct vm *vm, const struct key_type *wanted, int64_t ms_left);
/* The caller frees hop->vm. */
void ssh_hop_read(const json_t *fields, struct ssh_hop *hop);

/* Leaves out the password for sudo, which goes only with a job that may use it. */
void ssh_credential_add(json_t *fields, const struct credential *credential);
void ssh_credential_read(const json_t *fields, struct credential *credential);

enum handshake_result {
	HANDSHAKE_DONE,
	HANDSHAKE_FAILED,
	HANDSHAKE_DROPPED, /* closed without a word, as a busy server does */
	HANDSHAKE_BUSY,    /* the server said so */
};

struct ssh_greeting {
	enum handshake_result result;
	struct error error; /* unless it is done */
	struct key_summary host_key;
	bool offered[KEY_TYPE_COUNT]; /* the types of host key that both sides could use */
};

json_t *ssh_greeting_write(const struct ssh_greeting *greeting);
bool ssh_greeting_read(const json_t *fields, struct ssh_greeting *greeting);

json_t *ssh_host_key_write(const char *type, int bits, const char *fingerprint);
bool ssh_host_key_read(const json_t *fields, struct key_summary *key);

/* A private key as it is stored, and its authorized_keys line. The reader replaces both. */
json_t *ssh_key_write(const struct buf *private_key, const struct buf *public_key);
bool ssh_key_read(const json_t *fields, struct buf *private_key, struct buf *public_key);

struct ssh_library {
	char version[32];
	bool is_old; /* before 1.11 */
};

json_t *ssh_library_write(const char *version, bool is_old);
bool ssh_library_read(const json_t *fields, struct ssh_library *library);

/* For the readers of other messages. False unless it is a whole number within 0..most. */
bool ssh_number_read(const json_t *fields, const char *key, int64_t most, int64_t *number);
