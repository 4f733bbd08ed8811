#include "client/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/process.h"
#include "base/text.h"
#include "protocol/location.h"

#define SERVICE_PROGRAM "sandboxvmd"

enum {
	MAX_COMPLAINT_BYTES = 64 * 1024,
	START_ATTEMPTS = 3,
};

char *client_service_program(struct error *err)
{
	return process_find_part(SERVICE_PROGRAM, REASON_SERVICE_UNAVAILABLE, err);
}

static bool cannot_run(const char *program, int cause, struct error *err)
{
	return failure(err, REASON_SERVICE_UNAVAILABLE, "Can't run %s: %s.", program,
	               strerror(cause));
}

void client_exec_service(bool shared, bool json, struct error *err)
{
	char *program = client_service_program(err);

	if (!program)
		return;

	char *argv[4] = {program}, **next = argv + 1;

	if (shared)
		*next++ = "--shared";
	if (json)
		*next = "--json";
	execv(program, argv);
	cannot_run(program, errno, err);
	free(program);
}

/* Returns 0 or an errno value. */
static int spawn_detached(char *program, int error_fd, pid_t *pid)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, error_fd, STDERR_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	return process_start_session(pid, (char *[]){program, "--detach", NULL}, environ, &actions);
}

/*
 * The service lets go of its standard error once it listens, or finds that another does. What it
 * wrote until then is its complaint.
 */
static bool run_service(struct buf *complaint, struct error *err)
{
	char *program = client_service_program(err);
	int ends[2];
	pid_t pid = 0;

	if (!program)
		return false;

	int cause = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;

	if (!cause) {
		cause = spawn_detached(program, ends[1], &pid);
		close(ends[1]);
		if (!cause)
			read_all(ends[0], SERVICE_PROGRAM, MAX_COMPLAINT_BYTES, complaint, err);
		close(ends[0]);
	}
	if (cause)
		cannot_run(program, cause, err);
	else
		while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
			continue;
	free(program);
	return !cause;
}

static void explain_failed_start(const struct location *location, struct buf *complaint,
                                 struct error *err)
{
	static const char prefix[] = SERVICE_PROGRAM ": ";

	while (complaint->len && complaint->data[complaint->len - 1] == '\n')
		buf_truncate(complaint, complaint->len - 1);
	if (text_starts_with(buf_str(complaint), prefix))
		buf_drop_front(complaint, strlen(prefix));
	if (complaint->len)
		error_set(err, REASON_SERVICE_UNAVAILABLE, "The service could not start: %s",
		          complaint->data);
	else
		error_set(err, REASON_SERVICE_UNAVAILABLE,
		          "The service ended as soon as it started. Run `sandboxvm serve` to see "
		          "why, or read %s/sandboxvm.log.",
		          location->home);
}

static int start_and_connect(const struct location *location, struct error *err)
{
	struct buf complaint = {0};
	int fd = -1;

	/* A silent miss means that someone stopped the service just after it started. */
	for (int attempt = 0; attempt < START_ATTEMPTS && fd < 0 && !complaint.len; attempt++) {
		if (!run_service(&complaint, err))
			break;
		fd = socket_connect(location->socket);
		if (fd < 0)
			explain_failed_start(location, &complaint, err);
	}
	buf_free(&complaint);
	return fd;
}

static const char *what_to_check(const struct location *location)
{
	if (location->kind == LOCATION_SHARED)
		return "`systemctl status sandboxvm`";
	return location->kind == LOCATION_SOCKET ? "SANDBOXVM_SOCKET" : "SANDBOXVM_HOME";
}

static void explain_no_answer(const struct location *location, int cause, struct error *err)
{
	const char *path = location->socket;

	if (cause == EACCES || cause == EPERM)
		error_set(err, REASON_SERVICE_UNAVAILABLE,
		          "This account may not open %s. Only a shared service accepts other "
		          "users, and they must be able to enter the directories above its socket.",
		          path);
	else if (cause != ENOENT && cause != ECONNREFUSED)
		error_set(err, REASON_SERVICE_UNAVAILABLE,
		          "Can't reach the service at %s: %s. Check %s.", path, strerror(cause),
		          what_to_check(location));
	else if (location->kind == LOCATION_SHARED)
		error_set(err, REASON_SERVICE_UNAVAILABLE,
		          "This machine's shared service is not running (%s). An administrator can "
		          "start it with `systemctl start sandboxvm`.",
		          path);
	else if (location->kind == LOCATION_SOCKET)
		error_set(
			err, REASON_SERVICE_UNAVAILABLE,
			"No service is running at %s, which SANDBOXVM_SOCKET names. Start one with "
			"`sandboxvm serve`, or unset the variable.",
			path);
	else
		error_set(err, REASON_SERVICE_UNAVAILABLE, "The service is not running (%s).",
		          path);
}

int launch_connect(enum client_start start, struct error *err)
{
	struct location location;

	if (!location_for_client(&location, err))
		return -1;

	int fd = socket_connect(location.socket);

	if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED) &&
	    location.kind == LOCATION_PERSONAL && start == CLIENT_START_SERVICE)
		fd = start_and_connect(&location, err);
	else if (fd < 0)
		explain_no_answer(&location, errno, err);
	location_free(&location);
	return fd;
}
