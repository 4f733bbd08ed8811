#include "service/notify_route.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/process.h"
#include "base/text.h"
#include "core/helpers/http.h"

enum {
	TIME_LIMIT_SECONDS = 15,
	LOOK_EVERY_MS = 20,
	KEPT_ERROR_BYTES = 200,
};

/* Returns 0 or an errno value. The program leads a group, so that all of it can be ended. */
static int spawn(const struct strlist *words, int input, int errors, pid_t *pid)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	return process_start_session(pid, words->items, environ, &actions);
}

/* Waits a moment for standard error, and keeps its start. */
static void collect_errors(struct pollfd *errors, int wait_ms, struct buf *kept)
{
	char piece[4096];

	if (poll(errors, 1, wait_ms) <= 0)
		return;

	ssize_t got = read(errors->fd, piece, sizeof(piece));

	if (got <= 0) {
		errors->fd = -1;
		return;
	}
	buf_add(kept, piece, (size_t)got);
	buf_truncate(kept, utf8_prefix(kept->data, kept->len, KEPT_ERROR_BYTES));
}

static bool supervise(pid_t pid, int error_fd, int cancel_fd, struct error *err)
{
	struct deadline deadline = {clock_steady_ms() + TIME_LIMIT_SECONDS * 1000, cancel_fd};
	struct pollfd errors = {.fd = error_fd, .events = POLLIN};
	struct buf said = {0};
	bool killed = false;
	int status = 0;

	while (waitpid(pid, &status, WNOHANG) == 0) {
		if (!killed && deadline_ended(deadline))
			killed = kill(-pid, SIGKILL) == 0;
		collect_errors(&errors, LOOK_EVERY_MS, &said);
	}
	collect_errors(&errors, 0, &said);
	buf_truncate(&said, strcspn(buf_str(&said), "\n"));
	if (killed)
		error_set(err, REASON_TIMEOUT, "it was ended after %d s", TIME_LIMIT_SECONDS);
	else if (WIFSIGNALED(status))
		error_set(err, REASON_FAILED, "it died of signal %d", WTERMSIG(status));
	else
		error_set(err, REASON_FAILED, "it exited with %d%s%s", WEXITSTATUS(status),
		          said.len ? ": " : "", buf_str(&said));
	buf_free(&said);
	return status == 0;
}

bool notify_by_command(const struct strlist *words, const char *json, int cancel_fd,
                       struct error *err)
{
	/* Unlike a pipe, this never blocks on a program that doesn't read. */
	int input = memfd_create("notification", MFD_CLOEXEC);
	int errors[2], cause;
	pid_t pid = 0;
	bool ok = false;

	if (input < 0 || !write_all(input, json, strlen(json)) || lseek(input, 0, SEEK_SET) < 0 ||
	    pipe2(errors, O_CLOEXEC) < 0) {
		cause = errno;
	} else {
		cause = spawn(words, input, errors[1], &pid);
		close(errors[1]);
		ok = !cause && supervise(pid, errors[0], cancel_fd, err);
		close(errors[0]);
	}
	if (cause)
		error_set(err, REASON_FAILED, "%s can't be started: %s", words->items[0],
		          strerror(cause));
	if (input >= 0)
		close(input);
	return ok;
}

bool notify_by_webhook(const char *url, const char *json, int cancel_fd, struct error *err)
{
	struct deadline deadline = {clock_steady_ms() + TIME_LIMIT_SECONDS * 1000, cancel_fd};
	struct http_job job = {.type = HTTP_WEBHOOK, .data = json, .len = strlen(json)};

	return http_once(&(struct http_server){.url = url}, &job, deadline, NULL, err);
}
