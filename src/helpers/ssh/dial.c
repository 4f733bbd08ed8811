#include "helpers/ssh/dial.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/bounds.h"

/* How long one address may stay silent when the name has another. */
enum {
	NEXT_ADDRESS_MS = 4000
};

/* getaddrinfo can't be interrupted, so it gets a thread that the asker may walk away from. */
struct lookup {
	atomic_int holders;
	atomic_bool done;
	int done_fd;
	char *host;
	int port;
	int status;
	struct addrinfo *addresses;
};

bool dial_failure(struct error *err, const struct vm *vm, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *cause = xvasprintf(format, args);
	va_end(args);
	error_set(err, REASON_CONNECT_FAILED, "Can't connect to %s (%s port %d): %s", vm->name,
	          vm->host, vm->port, cause);
	free(cause);
	return false;
}

static int resolve(const char *host, int port, int flags, struct addrinfo **addresses)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
	char service[16];

	snprintf(service, sizeof(service), "%d", port);
	return getaddrinfo(host, service, &hints, addresses);
}

static void lookup_release(struct lookup *lookup)
{
	if (atomic_fetch_sub(&lookup->holders, 1) > 1)
		return;
	if (lookup->addresses)
		freeaddrinfo(lookup->addresses);
	if (lookup->done_fd >= 0)
		close(lookup->done_fd);
	free(lookup->host);
	free(lookup);
}

static void *lookup_run(void *argument)
{
	struct lookup *lookup = argument;

	lookup->status = resolve(lookup->host, lookup->port, 0, &lookup->addresses);
	atomic_store(&lookup->done, true);
	eventfd_write(lookup->done_fd, 1);
	lookup_release(lookup);
	return NULL;
}

static bool explain_local(const struct vm *vm, int code, struct error *err)
{
	return failure(err, REASON_FAILED,
	               "Can't connect to %s: the service is short of resources (%s). Try again, or "
	               "raise its limits.",
	               vm->name, strerror(code));
}

struct addrinfo *dial_lookup(const struct vm *vm, struct deadline deadline, struct error *err)
{
	struct addrinfo *addresses = NULL;
	pthread_t thread = {0};

	if (resolve(vm->host, vm->port, AI_NUMERICHOST, &addresses) == 0)
		return addresses;

	struct lookup *lookup = xmalloc(sizeof(*lookup));

	*lookup = (struct lookup){.holders = 2, .host = xstrdup(vm->host), .port = vm->port};
	lookup->done_fd = eventfd(0, EFD_CLOEXEC);

	int code = lookup->done_fd < 0 ? errno : pthread_create(&thread, NULL, lookup_run, lookup);

	if (code) {
		atomic_store(&lookup->holders, 1);
		lookup_release(lookup);
		explain_local(vm, code, err);
		return NULL;
	}
	pthread_detach(thread);
	deadline_wait(deadline, lookup->done_fd, POLLIN);
	if (!atomic_load(&lookup->done)) {
		dial_failure(err, vm, "the name lookup got no answer. Check this machine's DNS.");
	} else if (lookup->status) {
		dial_failure(
			err, vm,
			"the name lookup failed (%s). Check the spelling, or use --via if only "
			"a jump host can resolve the name.",
			gai_strerror(lookup->status));
	} else {
		addresses = lookup->addresses;
		lookup->addresses = NULL;
	}
	lookup_release(lookup);
	return addresses;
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
	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &len) < 0 ? errno : code;
}

static void explain(const struct vm *vm, int code, struct error *err)
{
	if (code == EMFILE || code == ENFILE || code == ENOBUFS || code == ENOMEM)
		explain_local(vm, code, err);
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
