/*
 * Leave to do one thing on one VM. The SSH layer takes nothing else, and only the gate makes one.
 * A permit owns copies of all that it names, so a worker thread can use it while VMs change.
 */
#pragma once

#include "base/buf.h"
#include "protocol/destination.h"
#include "protocol/scope.h"
#include "protocol/terminal.h"
#include "protocol/vm.h"

struct permit;

struct permit_terms {
	struct vm **route;   /* the jump hosts, outermost first, then the target */
	size_t route_len;    /* 0 where the service does the work itself */
	struct scope *scope; /* in place of a route and a script: leave to read from the cloud */
	struct destination tunnel; /* with a port, in place of a script: leave to connect there */
	/*
	 * Shell text. NULL, without a tunnel, permits only fetching the host key. For a first Test
	 * the target's fingerprint is the confirmed one, and its host_key_type may be NULL: any
	 * type may match.
	 */
	char *script;
	char *cwd; /* optional: where the script begins, as enter.h arranges */
	enum dialect dialect;
	struct buf input;    /* the script's standard input; without any it gets end of file */
	bool streamed;       /* further input follows while it runs */
	char *resize_script; /* optional: run with $rows and $columns when a stream's size changes
	                      */
	/* Optional: run after the script was stopped. Only if it succeeds is the stop certain. */
	char *stop_script;
	char trailer_mark[24]; /* optional: what follows it on standard error is for the service */
	/* The script begins with a check, and prints that mark and a newline if it passes. */
	bool checks_first;
	int timeout_seconds;
	bool escalates;       /* sudo may be given the stored password */
	struct strlist tools; /* start nothing unless all of these programs exist */
	/* The script finds the guard on descriptor 8, and a report on 9 stops the whole job. */
	bool guarded;
	bool proves_guard; /* the guard is tested first, and the result tells how that went */
	struct terminal_terms terminal;
	/*
	 * Optional: the script runs on a terminal of this type from the server, in place of a
	 * stream. Its time starts when that opens, and its whole session ends with it.
	 */
	char *pty_type;

	/* What standard output will be, for masking it. Both are optional. */
	char *output_of_command, *output_of_file;
	bool has_margins; /* it comes with text around it: see helpers/ssh/margins.h */
};

static inline bool terms_log_in(const struct permit_terms *terms)
{
	return terms->script || terms->tunnel.port;
}

const struct permit_terms *permit_terms(const struct permit *permit);
void permit_free(struct permit *permit);
