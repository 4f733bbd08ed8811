/* Starting another program. */
#pragma once

#include <spawn.h>

#include "base/buf.h"
#include "base/deadline.h"
#include "base/error.h"

/*
 * The path of a part of sandboxvm, which the caller frees. Never from PATH: it must be the one that
 * was built with this program. Fails with reason.
 */
char *process_find_part(const char *name, enum reason reason, struct error *err);

/*
 * As posix_spawnp, for words[0], with default signals and in a session of its own, so that all of
 * it can be ended. Returns 0 or an errno value, and destroys files.
 */
int process_start_session(pid_t *pid, char *const *words, char *const *environment,
                          posix_spawn_file_actions_t *files);

struct process_run {
	char *const *words;
	const char *input; /* optional */
	int stream;        /* STDOUT_FILENO or STDERR_FILENO; the other is dropped */
	struct buf *said;  /* gets the first most bytes of that stream */
	size_t most;
	bool ends_when_full;

	int status;  /* as from waitpid */
	bool killed; /* at the deadline, at a cancel, or when full */
};

/* Runs a program with this one's environment, until it ends. Returns 0 or an errno value. */
int process_run(struct process_run *run, struct deadline deadline);
