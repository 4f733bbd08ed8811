/* How one job on a VM ended. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"
#include "protocol/guard.h"
#include "protocol/tunnel.h"
#include "protocol/vm.h"

enum ssh_outcome {
	SSH_EXITED,        /* the VM proved exit_code */
	SSH_KEY_FETCHED,   /* for a permit without a script */
	SSH_TOOLS_MISSING, /* nothing was started */
	SSH_TIMED_OUT,
	SSH_CANCELLED,
	SSH_GUARD_STOPPED, /* at an attempt to change something, which had no effect */
	SSH_GUARD_UNABLE,  /* nothing that needs the guard was started */
	SSH_FAILED,        /* see error */
};

struct ssh_result {
	enum ssh_outcome outcome;
	int exit_code;         /* for SSH_EXITED; 128+N after signal N */
	char signal[16];       /* KILL, SEGV, ... if one ended the shell, else empty */
	bool may_be_running;   /* the script was sent, and its end could not be confirmed */
	bool left_background;  /* processes of the script still hold its outputs */
	bool ended_background; /* a guarded script left processes, and they were ended */
	int64_t duration_ms;   /* from sending the script; -1 if it was never sent */
	struct error error;    /* for SSH_FAILED */
	size_t failed_hop;     /* the index in the route of the VM that error is about */
	char hint[256];        /* a next step after a failure that we understand, such as sudo's */
	/* The host key that the target, or the failed hop, presented. Empty if none was seen. */
	char fingerprint[64];
	char host_key_type[32];
	int host_key_bits;
	struct strlist missing_tools; /* the caller frees it */
	bool guard_proven;            /* it passed the test that proves_guard asks for */
	/* For SSH_GUARD_STOPPED and SSH_GUARD_UNABLE, and after that test failed. */
	struct guard_report guard;
	struct tunnel_totals tunnel;
};

/* Whether it shows that the VM has a guard, or that it has none. */
bool ssh_result_tells_of_guard(const struct ssh_result *result);
/*
 * For one that does: sets the facts guard and guard_why. After a cause that may pass, guard is
 * null, so that the next guarded job tries again. After another, guard_retry_at says from when.
 */
void ssh_result_note_guard(const struct ssh_result *result, json_t *facts);

/* Fills err with connect_failed, in words that name the VM and its address. Returns false. */
bool dial_failure(struct error *err, const struct vm *vm, const char *format, ...)
	PRINTF_LIKE(3, 4);
