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
	SSH_GENERATE_KEY, /* the comment, as text; gives a key */
	SSH_FIND_HOST,    /* a VM, and a known_hosts file as text; gives a host key */

	/* Each of these has a VM. */
	SSH_LOOK_UP,     /* gives its first address, as data */
	SSH_GREET,       /* gives ssh_greeting. A process can greet its first hop only once. */
	SSH_LOG_IN,      /* a credential, for the host that was greeted last */
	SSH_CLAIM,       /* a dialect: find a shell that waits for a job */
	SSH_START_SHELL, /* the same, but there is no job for it yet */

	/* See ssh_job.h. */
	SSH_RUN,
	SSH_CANCEL,
	SSH_INPUT_WAITS,
	SSH_INPUT,
	SSH_LIVE_OUT,
	SSH_LIVE_ERR,
	SSH_STORED_OUT,
	SSH_STORED_ERR,
	SSH_FURTHER_OUT,
	SSH_FURTHER_ERR,
	SSH_TAKE_INPUT,
	SSH_CHECKED,
	SSH_STOPPING,
	SSH_ENDED,

	/* See tunnel.h. */
	SSH_TUNNEL, /* {host, port} */
	SSH_CARRIED,
	SSH_TIMED,
	SSH_RECORD_FULL,
};

/* Each type uses some of the members. The service lends them, and the helper owns them. */
struct ssh_request {
	enum ssh_message type;
	struct vm *vm;                 /* only what a login needs of it travels */
	const struct key_type *wanted; /* of host key; or NULL */
	enum dialect dialect;
	bool wants_guard; /* for SSH_START_SHELL: the shell gets the guard ahead of any job */
	struct credential credential; /* the password for sudo travels only with a job */
	struct buf text;

	/* As the helper reads it. */
	enum dialect usual_dialect; /* the VM's */
	int64_t ms_left;
};

/* Appends the message's data. */
void ssh_request_write(const struct ssh_request *request, int64_t ms_left, struct buf *data);
void ssh_request_read(const struct message *message, struct ssh_request *request);
void ssh_request_clear(struct ssh_request *request);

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
