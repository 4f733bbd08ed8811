/* The one loop over standard input, standard output, the service and signals. */
#include "mcp/mcp.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "mcp/methods.h"
#include "mcp/tracked_run.h"

enum {
	READ_BYTES = 64 * 1024,
	/* No more is read from a client that leaves this much unread. */
	MOST_UNSENT_BYTES = 1024 * 1024,
	/* After the end of input, for requests piped in. Clients signal us 2 s after closing. */
	GRACE_MS = 900,
	STOPPING_MS = 500,
};

enum phase {
	PHASE_SERVING,
	PHASE_GRACE,
	PHASE_STOPPING,
	PHASE_FLUSHING,
};

struct loop {
	struct server server;
	enum phase phase;
	int64_t phase_ends;
	int signal_fd;
	bool output_unread; /* nobody waits for our output */
};

static void enter(struct loop *loop, enum phase phase, int64_t duration_ms)
{
	if (loop->phase >= phase)
		return;
	loop->phase = phase;
	loop->phase_ends = duration_ms ? clock_steady_ms() + duration_ms : NEVER;
}

static void stop_now(struct loop *loop)
{
	loop->output_unread = true;
	enter(loop, PHASE_STOPPING, STOPPING_MS);
}

static void read_input(struct loop *loop)
{
	char data[READ_BYTES];
	ssize_t got = read(STDIN_FILENO, data, sizeof(data));

	if (got > 0) {
		rpc_feed(&loop->server.rpc, data, (size_t)got);
	} else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
		rpc_feed(&loop->server.rpc, "\n", 1);
		enter(loop, PHASE_GRACE, GRACE_MS);
	}
}

/* The descriptor may be shared, so it stays blocking. This much never blocks after POLLOUT. */
static void write_output(struct loop *loop)
{
	struct buf *out = &loop->server.rpc.out;
	ssize_t sent = write(STDOUT_FILENO, out->data, out->len < PIPE_BUF ? out->len : PIPE_BUF);

	if (sent >= 0) {
		buf_drop_front(out, (size_t)sent);
	} else if (errno != EAGAIN && errno != EINTR) {
		buf_truncate(out, 0);
		stop_now(loop);
	}
}

static int timeout_ms(const struct loop *loop)
{
	int64_t due = earliest(loop->phase_ends, earliest(service_conn_due(&loop->server.conn),
	                                                  tasks_due(&loop->server)));
	int64_t left = due - clock_steady_ms();

	return left < 0 ? 0 : (int)earliest(left, INT_MAX);
}

static void wait_and_transfer(struct loop *loop)
{
	enum {
		INPUT,
		OUTPUT,
		SIGNALS,
		SERVICE,
		COUNT
	};
	size_t unsent = loop->server.rpc.out.len;
	struct signalfd_siginfo received;
	struct pollfd fds[COUNT] = {
		[INPUT] = {loop->phase == PHASE_SERVING ? STDIN_FILENO : -1,
	                   unsent < MOST_UNSENT_BYTES ? POLLIN : POLLRDHUP, 0},
		[OUTPUT] = {unsent ? STDOUT_FILENO : -1, POLLOUT, 0},
		[SIGNALS] = {loop->signal_fd, POLLIN, 0},
		[SERVICE] = client_pollfd(loop->server.conn.client),
	};

	if (poll(fds, COUNT, timeout_ms(loop)) <= 0)
		return;
	if (fds[INPUT].revents)
		read_input(loop);
	if (fds[OUTPUT].revents)
		write_output(loop);
	if (fds[SIGNALS].revents && read(loop->signal_fd, &received, sizeof(received)) > 0)
		stop_now(loop);
}

/* Moves through the phases of leaving. Returns whether there is more to do. */
static bool goes_on(struct loop *loop)
{
	struct server *server = &loop->server;
	bool idle = LIST_EMPTY(&server->tasks) && !server->conn.opening_call;

	if (loop->phase == PHASE_GRACE && (idle || clock_steady_ms() >= loop->phase_ends))
		enter(loop, PHASE_STOPPING, STOPPING_MS);
	if (loop->phase == PHASE_STOPPING &&
	    (!tracked_runs_stop_running(server) || clock_steady_ms() >= loop->phase_ends)) {
		server_finish(server);
		enter(loop, PHASE_FLUSHING, 0);
	}
	return loop->phase != PHASE_FLUSHING || (server->rpc.out.len && !loop->output_unread);
}

static int catch_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool mcp_serve(const json_t *chat, int64_t call_limit_ms, struct error *err)
{
	struct loop loop = {.phase_ends = NEVER, .signal_fd = catch_signals()};
	bool ok = true;

	if (loop.signal_fd < 0)
		return failure(err, REASON_FAILED, "Can't watch for signals: %s.", strerror(errno));
	if (isatty(STDIN_FILENO))
		fputs("sandboxvm mcp is for an MCP client to start, and now waits for its "
		      "messages. "
		      "Ctrl-D ends it; see `sandboxvm mcp --help`.\n",
		      stderr);
	server_init(&loop.server, chat, call_limit_ms);
	while (ok && goes_on(&loop)) {
		wait_and_transfer(&loop);
		ok = service_conn_serve(&loop.server.conn, err);
		tasks_tick(&loop.server);
	}
	server_clear(&loop.server);
	close(loop.signal_fd);
	return ok;
}
