#include "core/ssh/connection.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/bounds.h"
#include "base/clock.h"

enum {
	GOODBYE_MS = 50,
	/* The end of a shell's run is the longest: its record, and what a follower lacks of it. */
	LONGEST_MESSAGE = 4 * MAX_STORED_SHELL,
};

struct ssh_connection *ssh_connection_new(struct error *err)
{
	struct ssh_connection *connection = xcalloc(1, sizeof(*connection));

	if (helper_start(&connection->helper, HELPER_SSH, LONGEST_MESSAGE, NO_DEADLINE, err))
		return connection;
	free(connection);
	return NULL;
}

void ssh_connection_free(struct ssh_connection *connection)
{
	if (!connection)
		return;
	if (helper_is_usable(&connection->helper)) {
		int fd = connection->helper.socket.fd;

		shutdown(fd, SHUT_WR);
		deadline_wait(deadline_within(NO_DEADLINE, GOODBYE_MS), fd, POLLIN);
	}
	helper_stop(&connection->helper);
	free(connection);
}

static bool add_next_step(struct error *err)
{
	return failure(err, err->reason, "%s Nothing was run. Try again.", err->message);
}

bool ssh_connection_lose(struct ssh_connection *connection, enum wait_result result,
                         struct error *err)
{
	helper_failed(&connection->helper, result, err);
	return add_next_step(err);
}

/* Other reasons are the service's own, and callers act on them. */
static bool may_fail_with(unsigned type, enum reason reason)
{
	switch (reason) {
	case REASON_FAILED:
		return true;
	case REASON_CONNECT_FAILED:
		return type >= SSH_LOOK_UP;
	case REASON_AUTH_FAILED:
		return type == SSH_LOG_IN;
	case REASON_INVALID:
		return type < SSH_LOOK_UP;
	case REASON_NOT_FOUND:
		return type == SSH_FIND_HOST;
	default:
		return false;
	}
}

bool ssh_connection_ask(struct ssh_connection *connection, const struct ssh_request *request,
                        struct deadline deadline, struct message *answer, struct error *err)
{
	struct buf data = SECRET_BUF;

	ssh_request_write(request, deadline.at_ms - clock_steady_ms(), &data);
	/* A lookup can't be interrupted, so the helper would not say that its time is up. */
	if (request->type != SSH_LOOK_UP)
		deadline.at_ms += HELPER_GRACE_MS;

	struct message message = {request->type, NULL, data.data, data.len};
	bool answered = helper_call(&connection->helper, &message, answer, deadline, err);

	buf_free(&data);
	if (!connection->helper.pid)
		return add_next_step(err);
	if (answered && answer->type == SSH_DONE)
		return true;
	if (!answered && may_fail_with(request->type, err->reason))
		return false;
	return ssh_connection_lose(connection, WAIT_READY, err);
}

bool ssh_connection_find_shell(struct ssh_connection *connection, const struct ssh_request *request,
                               int cancel_fd, struct error *err)
{
	struct deadline deadline = {clock_steady_ms() + CONNECT_TIMEOUT_SECONDS * 1000, cancel_fd};
	struct message answer;

	return ssh_connection_ask(connection, request, deadline, &answer, err);
}

/* The steady clock stands still while a laptop sleeps, and the wall clock can be set back. */
int64_t ssh_connection_login_age_ms(const struct ssh_connection *connection)
{
	int64_t steady_ms = clock_steady_ms() - connection->login_steady_ms;
	int64_t wall_ms = clock_wall_ms() - connection->login_wall_ms;

	return steady_ms > wall_ms ? steady_ms : wall_ms;
}
