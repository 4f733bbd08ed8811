/*
 * The text that we send to a VM, in three stages:
 *  1. wrapper_write_bootstrap is all that the login shell sees. It starts /bin/sh, which says
 *     that it is ready. Until then the input may be read by start-up files, so nothing is sent.
 *  2. wrapper_write makes that shell start the job's shell, and supervise it (wrapper.sh).
 *  3. wrapper_write_job gives the waiting shell its job.
 */
#pragma once

#include "helpers/ssh/guard_image.h"
#include "protocol/ssh_job.h"

/* Spaced differently in job.sh, in case a forced command prints what was asked for. */
#define WRAPPER_READY "sandboxvm is ready\n"

/* On a terminal, it also turns off the echo and all else that would change our text. */
void wrapper_write_bootstrap(struct buf *out, bool on_terminal);
/* password is for sudo, or NULL. */
void wrapper_write(struct buf *out, const char *mark, enum dialect dialect,
                   const struct buf *password);
/* The waiting shell ends, and stage 2 may be sent again. */
void wrapper_write_restart(struct buf *out);
/* The waiting shell reports "alive", and goes on waiting. */
void wrapper_write_ping(struct buf *out, const char *mark);
/* After each of these it reports "answer" and some words, and may be sent nothing until then. */
void wrapper_write_machine_question(struct buf *out, const char *mark);
void wrapper_write_id_question(struct buf *out, const char *mark);
void wrapper_write_guard(struct buf *out, const char *mark, enum dialect dialect,
                         const struct guard_image *image, bool proves);
/* Whether the job would behave just the same in a subshell. */
bool wrapper_can_fork(const struct ssh_terms *terms);
/*
 * A job that is forked leaves the waiting shell untouched. If it also leaves no process behind, the
 * wrapper reports "ready" in place of "exit", and the shell waits for another.
 */
void wrapper_write_job(struct buf *out, const struct ssh_terms *terms, bool holds_guard,
                       bool forked);
/* For streamed terms. The job starts pump.sh, which reports "alive" when it can take an order. */
void wrapper_write_stream(struct buf *out, const char *mark, const struct ssh_terms *terms,
                          bool holds_guard);

/* A terminal's channel gets these two in place of stages 2 and 3: see terminal.h. */
struct terminal_job {
	const struct ssh_terms *terms;
	int session, keeper; /* as the two shells answered */
	const char *askpass;
};

void wrapper_write_session_question(struct buf *out, const char *mark);
/* mark is the terminal's. */
void wrapper_write_terminal_job(struct buf *to_keeper, struct buf *to_terminal, const char *mark,
                                const struct terminal_job *job);
