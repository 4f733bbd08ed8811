#include "helpers/ssh/dial.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/bounds.h"

/* How long one address may stay silent when the name has another. */
enum {
	NEXT_ADDRESS_MS = 4000
};

struct addrinfo *dial_lookup(const struct vm *vm, struct error *err)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	struct addrinfo *addresses = NULL;
	char port[16];

	snprintf(port, sizeof(port), "%d", vm->port);

	int status = getaddrinfo(vm->host, port, &hints, &addresses);

	if (status == 0)
		return addresses;
	dial_failure(err, vm,
	             "the name lookup failed (%s). Check the spelling, or use --via if only a jump "
	             "host can resolve the name.",
	             gai_strerror(status));
	return NULL;
}

static void tune(int fd)
{
	/* Keepalives hold an idle connection open in firewalls, and notice a host that vanished. */
	static const struct {
		int level, name, value;
	} options[] = {
		{IPPROTO_TCP, TCP_NODELAY, 1},   {SOL_SOCKET, SO_KEEPALIVE, 1},
		{IPPROTO_TCP, TCP_KEEPIDLE, 30}, {IPPROTO_TCP, TCP_KEEPINTVL, 10},
		{IPPROTO_TCP, TCP_KEEPCNT, 6},
	};

	for (size_t i = 0; i < ARRAY_LEN(options); i++)
		setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
}

/* Returns 0 or an errno value. */
static int connect_socket(int fd, const struct addrinfo *address, struct deadline deadline)
{
	int code = 0;
	socklen_t len = sizeof(code);

	tune(fd);
	if (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)
		return errno;
	if (deadline_wait(deadline, fd, POLLOUT) != WAIT_READY)
		return ETIMEDOUT;
	if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &len) < 0)
		return errno;
	return code;
}

static void explain(const struct vm *vm, int code, struct error *err)
{
	if (code == EMFILE || code == ENFILE || code == ENOBUFS || code == ENOMEM)
		error_set(err, REASON_FAILED,
		          "Can't connect to %s: the service is short of resources (%s). Try again, "
		          "or "
		          "raise its limits.",
		          vm->name, strerror(code));
	else if (code == ECONNREFUSED)
		dial_failure(err, vm,
		             "connection refused. Check the port, and that sshd is running.");
	else if (code == ETIMEDOUT)
		dial_failure(err, vm,
		             "timed out after %d s. Check that the VM is up, and that no firewall "
		             "drops the port.",
		             CONNECT_TIMEOUT_SECONDS);
	else
		dial_failure(err, vm, "%s. Check the address, and the route from this machine.",
		             strerror(code));
}

int dial_connect(const struct vm *vm, const struct addrinfo *addresses, struct deadline deadline,
                 struct error *err)
{
	int worst = 0;

	for (const struct addrinfo *at = addresses; at; at = at->ai_next) {
		struct deadline share =
			at->ai_next ? deadline_within(deadline, NEXT_ADDRESS_MS) : deadline;
		int fd = socket(at->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		int code = fd < 0 ? errno : connect_socket(fd, at, share);

		if (!code)
			return fd;
		if (fd >= 0)
			close(fd);
		/* That this machine lacks IPv6 says less than what another address answered. */
		if (!worst || code == ECONNREFUSED || code == ETIMEDOUT)
			worst = code;
		if (deadline_ended(deadline))
			break;
	}
	explain(vm, worst, err);
	return -1;
}
