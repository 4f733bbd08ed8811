#include "core/helpers/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

enum {
	START_MS = 10 * 1000,
	FORK_MS = 5 * 1000,
	MOST_FROM_PARENT = 4096,
};

#define FOR_NAMES "RES_OPTIONS LOCALDOMAIN HOSTALIASES "
#define FOR_LIBRARIES "LD_LIBRARY_PATH OPENSSL_* "

static const struct program {
	const char *name;
	/* Patterns for what it gets of the service's environment, which may hold secrets. */
	const char *variables;
	/* Each process is forked from one that never holds a secret, to share its memory. */
	bool forks;
} programs[HELPER_KIND_COUNT] = {
	[HELPER_JUDGE] = {"sandboxvm-judge", FOR_LIBRARIES, false},
	[HELPER_SSH] = {"sandboxvm-ssh", FOR_LIBRARIES FOR_NAMES, true},
	[HELPER_HTTP] = {"sandboxvm-http", FOR_LIBRARIES FOR_NAMES "SSL_CERT_* *_proxy *_PROXY",
                         false},
	[HELPER_INGRESS] = {"sandboxvm-ingress", FOR_LIBRARIES FOR_NAMES, false},
	[HELPER_GIT] = {"sandboxvm-git", "", false},
};

static struct helper parents[HELPER_KIND_COUNT];
static pthread_mutex_t parents_lock = PTHREAD_MUTEX_INITIALIZER;

static struct strlist environment_for(const struct program *program)
{
	struct strlist patterns = {0}, passed = {0};

	strlist_split(&patterns, program->variables, " ");
	for (char **variable = environ; *variable; variable++) {
		char *name = xmemdup(*variable, strcspn(*variable, "="));

		for (size_t i = 0; i < patterns.len; i++)
			if (fnmatch(patterns.items[i], name, 0) == 0)
				strlist_add_once(&passed, *variable);
		free(name);
	}
	strlist_free(&patterns);
	return passed;
}

static bool cannot_start(enum helper_kind kind, int cause, struct error *err)
{
	return failure(err, REASON_BUSY,
	               "The service can't start %s: %s. Try again shortly, or have an "
	               "administrator check the service's host.",
	               programs[kind].name, strerror(cause));
}

static bool execute(struct helper *helper, int fd, struct error *err)
{
	char *words[] = {process_find_part(programs[helper->kind].name, REASON_TOOL_MISSING, err),
	                 NULL};

	if (!words[0])
		return false;

	struct strlist environment = environment_for(&programs[helper->kind]);
	posix_spawn_file_actions_t files;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, fd, HELPER_FD);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

	int cause = process_start_session(&helper->pid, words,
	                                  environment.len ? environment.items : words + 1, &files);

	strlist_free(&environment);
	free(words[0]);
	if (cause)
		return cannot_start(helper->kind, cause, err);
	return true;
}

static bool take_reply(struct helper *helper, struct message *reply, struct deadline deadline,
                       struct error *err)
{
	enum wait_result result = message_receive(&helper->socket, reply, deadline);

	if (result != WAIT_READY)
		return helper_failed(helper, result, err);
	if (reply->type != MESSAGE_FAILURE)
		return true;
	error_from_json(err, reply->fields);
	/* Whatever it says, a failure must not read as a success. */
	if (err->reason == REASON_NONE)
		err->reason = REASON_FAILED;
	return false;
}

static bool await_ready(struct helper *helper, struct deadline deadline, struct error *err)
{
	struct message ready;

	if (!take_reply(helper, &ready, deadline_within(deadline, START_MS), err))
		return false;
	if (ready.type != MESSAGE_READY || !field_is(ready.fields, "version", SANDBOXVM_VERSION))
		return failure(err, REASON_SERVICE_UNAVAILABLE,
		               "%s is of another version than the running service. An "
		               "administrator should restart the service.",
		               programs[helper->kind].name);
	return true;
}

/* Gives the helper its socket, and sets *other_end for its process. */
static bool open_socket(struct helper *helper, enum helper_kind kind, size_t most, int *other_end,
                        struct error *err)
{
	int ends[2];

	*helper = (struct helper){.kind = kind};
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return cannot_start(kind, errno, err);
	message_socket_open(&helper->socket, ends[0], most);
	*other_end = ends[1];
	return true;
}

static bool start_program(struct helper *helper, enum helper_kind kind, size_t most,
                          struct deadline deadline, struct error *err)
{
	int other_end;

	if (!open_socket(helper, kind, most, &other_end, err))
		return false;

	bool started = execute(helper, other_end, err);

	close(other_end);
	if (!started) {
		message_socket_close(&helper->socket);
		helper->pid = 0;
		return false;
	}
	if (await_ready(helper, deadline, err))
		return true;
	helper_stop(helper);
	return false;
}

/* The id is the parent's word, and signals will be sent to it. */
static bool is_own_child(int64_t pid)
{
	siginfo_t status;

	if (pid <= 0 || pid > INT_MAX)
		return false;
	return waitid(P_PID, (id_t)pid, &status, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* No caller's cancel applies: to give up half-way would leave a child that nobody reaps. */
static bool ask_parent(struct helper *parent, struct helper *helper, size_t most, struct error *err)
{
	struct deadline deadline = deadline_within(NO_DEADLINE, FORK_MS);
	struct message reply;
	int other_end;

	if (!open_socket(helper, parent->kind, most, &other_end, err))
		return false;

	enum wait_result sent = message_send_fd(
		&parent->socket, &(struct message){.type = MESSAGE_FORK}, other_end, deadline);

	close(other_end);
	if (sent != WAIT_READY) {
		helper_failed(parent, sent, err);
	} else if (take_reply(parent, &reply, deadline, err)) {
		int64_t pid = field_int(reply.fields, "pid", 0);

		if (reply.type == MESSAGE_FORKED && is_own_child(pid)) {
			helper->pid = (pid_t)pid;
			return true;
		}
		helper_failed(parent, WAIT_READY, err);
	}
	message_socket_close(&helper->socket);
	return false;
}

static bool start_fork(struct helper *helper, enum helper_kind kind, size_t most, struct error *err)
{
	struct helper *parent = &parents[kind];

	if (helper_is_usable(parent)) {
		if (ask_parent(parent, helper, most, err))
			return true;
		if (parent->pid)
			return false;
	}
	helper_stop(parent);
	if (!start_program(parent, kind, MOST_FROM_PARENT, NO_DEADLINE, err))
		return false;
	return ask_parent(parent, helper, most, err);
}

bool helper_start(struct helper *helper, enum helper_kind kind, size_t most,
                  struct deadline deadline, struct error *err)
{
	*helper = (struct helper){.kind = kind};
	if (!programs[kind].forks)
		return start_program(helper, kind, most, deadline, err);
	pthread_mutex_lock(&parents_lock);

	bool started = start_fork(helper, kind, most, err);

	pthread_mutex_unlock(&parents_lock);
	return started;
}

/* Returns its status, as from waitpid. */
static int end_process(struct helper *helper)
{
	int status = 0;

	if (!helper->pid)
		return status;
	/* A parent's group has those that it forked, which carry runs and must outlive it. */
	if (!programs[helper->kind].forks)
		kill(-helper->pid, SIGKILL);
	kill(helper->pid, SIGKILL);
	while (waitpid(helper->pid, &status, 0) < 0 && errno == EINTR)
		;
	helper->pid = 0;
	message_socket_close(&helper->socket);
	return status;
}

static void describe_status(const char *name, int status, struct error *err)
{
	if (WIFSIGNALED(status))
		error_set(err, REASON_FAILED, "The helper %s died of signal %d.", name,
		          WTERMSIG(status));
	else
		error_set(err, REASON_FAILED, "The helper %s ended early, with status %d.", name,
		          WEXITSTATUS(status));
}

void helper_stop(struct helper *helper)
{
	struct pollfd hangup = {.fd = helper->socket.fd};
	bool ended_first = helper->pid && poll(&hangup, 1, 0) > 0;
	int status = end_process(helper);
	struct error death;

	/* No run failed with it, so only the log can tell. */
	if (ended_first && WIFSIGNALED(status)) {
		describe_status(programs[helper->kind].name, status, &death);
		log_line("%s", death.message);
	}
}

bool helper_is_usable(const struct helper *helper)
{
	struct pollfd news = {helper->socket.fd, POLLIN, 0};
	siginfo_t status = {0};

	if (!helper->pid || poll(&news, 1, 0) != 0)
		return false;
	waitid(P_PID, (id_t)helper->pid, &status, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
	return !status.si_pid;
}

bool helper_failed(struct helper *helper, enum wait_result result, struct error *err)
{
	const char *name = programs[helper->kind].name;
	bool garbled = result == WAIT_READY || helper->socket.garbled;
	int status = end_process(helper);

	if (garbled)
		error_set(err, REASON_FAILED,
		          "The helper %s sent a message that makes no sense, and was ended.", name);
	else if (result == WAIT_CANCELLED)
		return failure(err, REASON_CANCELLED, "Cancelled.");
	else if (result == WAIT_TIMED_OUT)
		error_set(err, REASON_FAILED, "The helper %s stopped answering, and was ended.",
		          name);
	else
		describe_status(name, status, err);
	/* An SSH helper ends with 0 when its VM hangs up. */
	if (garbled || status)
		log_line("%s", err->message);
	return false;
}

bool helper_call(struct helper *helper, const struct message *request, struct message *reply,
                 struct deadline deadline, struct error *err)
{
	enum wait_result sent = message_send(&helper->socket, request, deadline);

	if (sent != WAIT_READY)
		return helper_failed(helper, sent, err);
	return take_reply(helper, reply, deadline, err);
}

void helper_stop_parents(void)
{
	pthread_mutex_lock(&parents_lock);
	for (size_t i = 0; i < ARRAY_LEN(parents); i++)
		helper_stop(&parents[i]);
	pthread_mutex_unlock(&parents_lock);
}
