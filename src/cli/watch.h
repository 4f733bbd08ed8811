/* Stays with a call that runs something until each target has its result. */
#pragma once

#include "cli/cli.h"
#include "cli/local_stream.h"
#include "cli/local_terminal.h"

enum watch_flags {
	WATCH_FLEET = 1,        /* label and fold the results instead of streaming one */
	WATCH_REMOTE_CODE = 2,  /* pass the VM's exit code on */
	WATCH_ONLY = 4,         /* someone else started it: leaving does not stop it */
	WATCH_REPLY = 8,        /* the call answers with its reply, and has no results */
	WATCH_NO_JSON = 1 << 8, /* with --json, the caller prints the result, if it wants to */
	WATCH_MAY_BE_MISSING = 1 << 9, /* that there is no such file goes unmentioned */
	WATCH_DIFF = 1 << 10,  /* a held run gets the diff of its request, which comes later */
	WATCH_LINES = 1 << 14, /* label each line as it comes */
};

/* Sends the command's request, prints what comes of it and sets cli->exit_code. */
bool watch_request(struct cli *cli, unsigned flags);
/*
 * The same for one run, with local as its input, its standard output or both. answer, if not
 * NULL, gets the result or the reply if there was one; the caller releases it.
 */
bool watch_local_stream(struct cli *cli, unsigned flags, struct local_stream *local,
                        json_t **answer);
/* The same for a shell, whose exit code is passed on. */
bool watch_terminal(struct cli *cli, struct local_terminal *terminal);
/* The same, but adds each finished run to the array instead of printing it. */
bool watch_collect(struct cli *cli, json_t *runs);
