#include "helpers/common/start.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Only a bound on mistakes, since the service is trusted. */
enum {
	MOST_FROM_SERVICE = 256 * 1024 * 1024
};

static void open_service(struct message_socket *service, int fd)
{
	message_socket_open(service, fd, MOST_FROM_SERVICE);
	service->takes_fds = true;
}

void helper_begin(int argc, struct message_socket *service)
{
	struct stat status;

	if (argc > 1 || fstat(HELPER_FD, &status) < 0 || !S_ISSOCK(status.st_mode)) {
		fprintf(stderr, "%s is started by sandboxvmd, not by hand. See sandboxvmd(8).\n",
		        program_invocation_short_name);
		_exit(EXIT_USAGE);
	}
	prctl(PR_SET_DUMPABLE, 0);
	closefrom(HELPER_FD + 1);
	fcntl(HELPER_FD, F_SETFD, FD_CLOEXEC);
	signal(SIGPIPE, SIG_IGN);
	json_wipe_on_free();
	json_object_seed(0);
	open_service(service, HELPER_FD);
}

void helper_receive(struct message_socket *service, struct message *message)
{
	if (message_receive(service, message, NO_DEADLINE) != WAIT_READY)
		_exit(EXIT_DONE);
}

void helper_send(struct message_socket *service, const struct message *message)
{
	if (message_send(service, message, NO_DEADLINE) != WAIT_READY)
		_exit(EXIT_DONE);
	json_decref(message->fields);
}

void helper_send_failure(struct message_socket *service, const struct error *err)
{
	helper_send(service,
	            &(struct message){.type = MESSAGE_FAILURE, .fields = error_to_json(err)});
}

void helper_ready(struct message_socket *service)
{
	struct message ready = {.type = MESSAGE_READY, .fields = json_object()};

	set_text(ready.fields, "version", SANDBOXVM_VERSION);
	helper_send(service, &ready);
}

void helper_confine(struct message_socket *service, const struct confinement *confinement)
{
	struct error err;

	if (!confine(confinement, &err)) {
		helper_send_failure(service, &err);
		_exit(EXIT_FAILED);
	}
	helper_ready(service);
}

/* The child is the service's own, so the service can kill and reap it, whatever becomes of us. */
static pid_t fork_sibling(void)
{
	return (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
}

static void report_fork(struct message_socket *service, pid_t pid)
{
	struct error err;

	if (pid > 0) {
		helper_send(service, &(struct message){.type = MESSAGE_FORKED,
		                                       .fields = json_pack("{si}", "pid", pid)});
		return;
	}
	error_set(&err, REASON_BUSY,
	          "The service can't start another %s: %s. Try again shortly, or have an "
	          "administrator raise its limit on processes.",
	          program_invocation_short_name, strerror(errno));
	helper_send_failure(service, &err);
}

void helper_fork_on_request(struct message_socket *service)
{
	for (;;) {
		struct message request;

		helper_receive(service, &request);

		int fd = message_take_fd(service);

		/* The service then starts another parent. */
		if (request.type != MESSAGE_FORK || fd < 0 || confinement_is_stale())
			_exit(EXIT_DONE);

		pid_t pid = fork_sibling();

		if (pid == 0) {
			message_socket_close(service);
			open_service(service, fd);
			return;
		}
		report_fork(service, pid);
		close(fd);
	}
}
