#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"

enum {
	LOOK_EVERY_MS = 20,
	PIPE_BYTES = 64 * 1024,
};

char *process_find_part(const char *name, enum reason reason, struct error *err)
{
	static const char *const places[] = {"", "/../sbin", "/../libexec/sandboxvm"};
	char directory[PATH_MAX];
	ssize_t len = readlink("/proc/self/exe", directory, sizeof(directory) - 1);
	char *slash = len > 0 ? memrchr(directory, '/', (size_t)len) : NULL;

	if (!slash) {
		error_set(err, reason, "Can't find %s without /proc. Mount it.", name);
		return NULL;
	}
	*slash = '\0';
	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		char *path = xasprintf("%s%s/%s", directory, places[i], name);

		if (access(path, X_OK) == 0)
			return path;
		free(path);
	}
	error_set(err, reason,
	          "Can't find %s in %s, or in ../sbin or ../libexec/sandboxvm from there. Install "
	          "all of sandboxvm, with `make install` or the package.",
	          name, directory);
	return NULL;
}

int process_start_session(pid_t *pid, char *const *words, char *const *environment,
                          posix_spawn_file_actions_t *files)
{
	posix_spawnattr_t options;
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&options);
	posix_spawnattr_setsigmask(&options, &none);
	posix_spawnattr_setsigdefault(&options, &all);
	posix_spawnattr_setflags(&options, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
	                                           POSIX_SPAWN_SETSIGDEF);

	int cause = posix_spawnp(pid, words[0], files, &options, words, environment);

	posix_spawn_file_actions_destroy(files);
	posix_spawnattr_destroy(&options);
	return cause;
}

/* Returns fd, or -1 at its end. */
static int hear(struct process_run *run, int fd)
{
	char piece[PIPE_BYTES];
	ssize_t got = read(fd, piece, sizeof(piece));

	if (got > 0) {
		buf_add(run->said, piece, MIN((size_t)got, run->most - run->said->len));
		explicit_bzero(piece, (size_t)got);
	}
	return got ? fd : -1;
}

/* The end of the pipe tells nothing, since a child of the program may hold it. */
static void supervise(struct process_run *run, pid_t pid, int fd, struct deadline deadline)
{
	fcntl(fd, F_SETFL, O_NONBLOCK);
	while (!run->killed) {
		deadline_wait(deadline_within(deadline, LOOK_EVERY_MS), fd, POLLIN);

		bool ended = waitpid(pid, &run->status, WNOHANG) != 0;

		fd = hear(run, fd);
		if (ended)
			return;
		run->killed = deadline_ended(deadline) ||
		              (run->ends_when_full && run->said->len == run->most);
	}
	kill(-pid, SIGKILL);
	waitpid(pid, &run->status, 0);
}

static int run_on(struct process_run *run, int input, struct deadline deadline)
{
	int dropped = run->stream == STDOUT_FILENO ? STDERR_FILENO : STDOUT_FILENO;
	posix_spawn_file_actions_t files;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return errno;
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, ends[1], run->stream);
	posix_spawn_file_actions_addopen(&files, dropped, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

	int cause = process_start_session(&pid, run->words, environ, &files);

	close(ends[1]);
	if (!cause)
		supervise(run, pid, ends[0], deadline);
	close(ends[0]);
	return cause;
}

int process_run(struct process_run *run, struct deadline deadline)
{
	/* Unlike a pipe, this never blocks on a program that doesn't read. */
	int input = memfd_create("input", MFD_CLOEXEC), cause;
	const char *text = run->input ? run->input : "";

	if (input < 0)
		return errno;
	if (!write_all(input, text, strlen(text)) || lseek(input, 0, SEEK_SET) < 0)
		cause = errno;
	else
		cause = run_on(run, input, deadline);
	close(input);
	return cause;
}
