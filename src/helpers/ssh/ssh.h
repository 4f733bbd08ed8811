/* Carries out permits. ssh_run blocks, so it is for worker threads; any number may run at once. */
#pragma once

#include "base/stream.h"
#include "core/policy/permit.h"
#include "helpers/ssh/feed.h"
#include "protocol/credential.h"

/* Warm connections, each tied to the ids and revisions of the VMs on its route. */
struct ssh_pool;

struct ssh_pool *ssh_pool_new(void);
/* After every ssh_run has returned. */
void ssh_pool_free(struct ssh_pool *pool);
/* These never wait for the network. A connection in use is closed when its run ends. */
void ssh_pool_set_idle_seconds(struct ssh_pool *pool, int seconds);
/* As target or jump host. If it refused a login lately, it will be tried again. */
void ssh_pool_close_vm(struct ssh_pool *pool, int64_t vm_id);
/* Before a Test of tested_id: a jump host that refused a login lately will be tried again. */
void ssh_pool_retry_jump_host(struct ssh_pool *pool, int64_t vm_id, int64_t tested_id);
void ssh_pool_close_all(struct ssh_pool *pool);
size_t ssh_pool_idle_count(struct ssh_pool *pool);

enum ssh_outcome {
	SSH_EXITED,        /* the VM proved exit_code */
	SSH_KEY_FETCHED,   /* for a permit without a script */
	SSH_TOOLS_MISSING, /* nothing was started */
	SSH_TIMED_OUT,
	SSH_CANCELLED,
	SSH_FAILED, /* see error */
};

struct ssh_result {
	enum ssh_outcome outcome;
	int exit_code;        /* for SSH_EXITED; 128+N after signal N */
	char signal[16];      /* KILL, SEGV, ... if one ended the shell, else empty */
	bool may_be_running;  /* the script was sent, and its end could not be confirmed */
	bool left_background; /* processes of the script still hold its outputs */
	int64_t duration_ms;  /* from sending the script; -1 if it was never sent */
	/* For SSH_FAILED: connect_failed, host_key_mismatch, auth_failed, connection_lost, failed.
	 */
	struct error error;
	size_t failed_hop; /* the index in the route of the VM that error is about */
	char hint[256];    /* a next step after a failure that we understand, such as sudo's */
	/* The host key that the target, or the failed hop, presented. Empty if none was seen. */
	char fingerprint[64];
	char host_key_type[32];
	int host_key_bits;
	struct strlist missing_tools; /* the caller frees it */
};

struct ssh_job {
	const struct permit *permit;
	/* One for each VM on the route. ssh_run wipes them as soon as it can. */
	struct credential *credentials;
	struct feed *feed; /* if the permit is for a stream */
	int cancel_fd;     /* becomes, and stays, readable when the job should stop */
	/* May block to slow the command down, but not past a cancel or deadline (steady clock). */
	void (*output)(void *context, enum stream stream, const char *data, size_t len,
	               int64_t deadline_ms);
	/* Called exactly once, as soon as the result is known. Nothing of the job is used after it.
	 */
	void (*finished)(void *context, struct ssh_result *result);
	void *context;
};

/* It may return a little after finished, to prepare the connection for the next command. */
void ssh_run(struct ssh_pool *pool, const struct ssh_job *job);

/* The version of libssh2 in use. */
const char *ssh_library_version(void);
