#include "client/tunnel/local_port.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	/* For a port that is free on both addresses. */
	MOST_PICKS = 20,
	/* How a user reads that our namespace has no number for. */
	UNMAPPED_UID = 65534,
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static void allow_reuse(int fd, int allowed)
{
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &allowed, sizeof(allowed));
}

/*
 * Sockets that allow reuse can share a port until one listens, so that is allowed only for a
 * moment, to get past the closed connections of an earlier tunnel.
 */
static bool bind_alone(int fd, const union address *address)
{
	if (bind(fd, &address->any, sizeof(*address)) == 0)
		return true;
	if (errno != EADDRINUSE)
		return false;
	allow_reuse(fd, true);
	if (bind(fd, &address->any, sizeof(*address)) < 0)
		return false;
	allow_reuse(fd, false);
	return true;
}

/* Returns 0 or an errno value. */
static int bind_loopback(int family, int number, int *fd)
{
	union address address = {.v6 = {.sin6_family = AF_INET6,
	                                .sin6_port = htons((uint16_t)number),
	                                .sin6_addr = IN6ADDR_LOOPBACK_INIT}};

	if (family == AF_INET)
		address.v4 = (struct sockaddr_in){.sin_family = AF_INET,
		                                  .sin_port = htons((uint16_t)number),
		                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	*fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (*fd < 0)
		return errno;
	if (bind_alone(*fd, &address))
		return 0;

	int cause = errno;

	close(*fd);
	*fd = -1;
	return cause;
}

static void close_sockets(struct local_port *port)
{
	for (size_t i = 0; i < ARRAY_LEN(port->fds); i++) {
		if (port->fds[i] >= 0)
			close(port->fds[i]);
		port->fds[i] = -1;
	}
}

/* Returns 0 or an errno value. */
static int bind_both(struct local_port *port, int number)
{
	union address bound = {0};
	socklen_t len = sizeof(bound);
	int cause = bind_loopback(AF_INET, number, &port->fds[0]);

	if (cause)
		return cause;
	getsockname(port->fds[0], &bound.any, &len);
	port->number = ntohs(bound.v4.sin_port);
	cause = bind_loopback(AF_INET6, port->number, &port->fds[1]);
	if (!cause || cause == EAFNOSUPPORT || cause == EADDRNOTAVAIL)
		return 0;
	close_sockets(port);
	return cause;
}

static bool explain(int cause, int number, struct error *err)
{
	if (cause == EADDRINUSE)
		return failure(err, REASON_FAILED,
		               "Port %d is already in use on this host. Choose another, or 0 for "
		               "any that is free.",
		               number);
	return failure(err, REASON_FAILED,
	               "Can't listen on port %d of this host: %s. Choose another, or 0 for any "
	               "that is free.",
	               number, strerror(cause));
}

bool local_port_reserve(struct local_port *port, int number, struct error *err)
{
	*port = (struct local_port){.fds = {-1, -1}};
	port->kernel_fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (port->kernel_fd < 0)
		return failure(err, REASON_FAILED,
		               "The kernel won't say who connects to a port (sock_diag: %s), so "
		               "none is opened. Use `sandboxvm forward --stdio`.",
		               strerror(errno));

	int cause = bind_both(port, number);

	for (int picks = 1; cause == EADDRINUSE && !number && picks < MOST_PICKS; picks++)
		cause = bind_both(port, 0);
	if (!cause)
		return true;
	local_port_close(port);
	return explain(cause, number, err);
}

bool local_port_listen(struct local_port *port, struct error *err)
{
	static const int on = 1;

	for (size_t i = 0; i < ARRAY_LEN(port->fds); i++) {
		int fd = port->fds[i];

		if (fd < 0)
			continue;
		/* Its connections inherit both. */
		allow_reuse(fd, true);
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
		if (listen(fd, SOMAXCONN) < 0)
			return explain(errno, port->number, err);
	}
	return true;
}

void local_port_close(struct local_port *port)
{
	close_sockets(port);
	if (port->kernel_fd >= 0)
		close(port->kernel_fd);
	port->kernel_fd = -1;
}

static void copy_end(const union address *address, uint32_t number[4], uint16_t *port)
{
	if (address->any.sa_family == AF_INET) {
		number[0] = address->v4.sin_addr.s_addr;
		*port = address->v4.sin_port;
	} else {
		memcpy(number, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
		*port = address->v6.sin6_port;
	}
}

/* An IPv6 socket that connected to a mapped address is found by its IPv4 addresses too. */
static bool name_other_end(int fd, struct inet_diag_req_v2 *request)
{
	union address near = {0}, far = {0};
	socklen_t near_len = sizeof(near), far_len = sizeof(far);

	if (getsockname(fd, &near.any, &near_len) < 0)
		return false;
	if (getpeername(fd, &far.any, &far_len) < 0)
		return false;
	*request = (struct inet_diag_req_v2){
		.sdiag_family = (uint8_t)far.any.sa_family,
		.sdiag_protocol = IPPROTO_TCP,
		.idiag_states = UINT32_MAX,
		.id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE},
	};
	copy_end(&far, request->id.idiag_src, &request->id.idiag_sport);
	copy_end(&near, request->id.idiag_dst, &request->id.idiag_dport);
	return true;
}

static bool ask_kernel(struct local_port *port, const struct inet_diag_req_v2 *request,
                       struct inet_diag_msg *found)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 request;
	} question = {{sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, ++port->questions, 0},
	              *request};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg found;
	} answer;
	struct sockaddr_nl sender = {0};
	socklen_t len = sizeof(sender);

	if (send(port->kernel_fd, &question, sizeof(question), 0) < 0)
		return false;

	/* The kernel has answered by now. The attributes that follow are cut off. */
	ssize_t got = recvfrom(port->kernel_fd, &answer, sizeof(answer), MSG_DONTWAIT,
	                       (struct sockaddr *)&sender, &len);

	if (got != (ssize_t)sizeof(answer) || sender.nl_pid != 0)
		return false;
	*found = answer.found;
	return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
	       answer.header.nlmsg_seq == port->questions;
}

/*
 * A socket that was closed has no inode. A newer kernel knows its user until its end has been
 * acknowledged. After that, and in older ones at once, it reads as root's.
 */
static bool names_its_user(const struct inet_diag_msg *found)
{
	if (found->idiag_inode)
		return true;
	return found->idiag_uid != 0 && found->idiag_uid != UNMAPPED_UID;
}

bool local_port_find_owner(struct local_port *port, int fd, uid_t *owner)
{
	struct inet_diag_req_v2 request;
	struct inet_diag_msg found;

	if (!name_other_end(fd, &request))
		return false;
	if (!ask_kernel(port, &request, &found))
		return false;
	/* Where there is no such connection, the kernel gives a socket that listens on its port. */
	if (found.idiag_state == TCP_LISTEN || found.id.idiag_dport != request.id.idiag_dport)
		return false;
	if (!names_its_user(&found))
		return false;
	/* After a reset, the addresses may have passed to another connection. Then this fails. */
	if (!name_other_end(fd, &request))
		return false;
	*owner = found.idiag_uid;
	return true;
}
