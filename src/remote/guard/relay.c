#include "remote/guard/relay.h"

#include <sys/epoll.h>

#include "remote/guard/packets.h"

enum {
	MAX_RELAYS = 256,
	DNS_PORT = 53,
	/* More than a channel holds, yet a flood can't keep the tracer from its other work. */
	DATAGRAMS_AT_ONCE = 512,
	OWN_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK,
};

static struct relay relays[MAX_RELAYS];
static size_t relays_used;
static int news = -1;
static unsigned char datagram[65536];

static ino_t inode_of(int fd)
{
	struct stat status = {0};

	sys(fstat, fd, &status);
	return status.st_ino;
}

struct relay *relay_find(const struct call *call)
{
	char path[64];
	struct stat status = {0};

	if (!relays_used)
		return NULL;
	FORMAT(path, "/proc/%ld/fd/%ld", call->task->id, (long)(int)call->arg[0]);
	sys(newfstatat, AT_FDCWD, path, &status, 0);
	for (size_t i = 0; i < relays_used && S_ISSOCK(status.st_mode); i++)
		if (relays[i].inode == status.st_ino)
			return &relays[i];
	return NULL;
}

static struct relay *free_relay(void)
{
	for (size_t i = 0; i < relays_used; i++)
		if (!relays[i].inode)
			return &relays[i];
	return relays_used < MAX_RELAYS ? &relays[relays_used++] : NULL;
}

static void close_relay(struct relay *relay)
{
	close_fd(relay->channel);
	close_fd(relay->udp);
	relay->inode = 0;
}

static int open_channel(int theirs)
{
	int channel = socket_pair_with(theirs), on = 1;

	/* Each datagram then comes with MSG_CTRUNC, which tells an empty one from the end. */
	sys(setsockopt, channel, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on));
	return channel;
}

static bool watch(int fd, struct relay *relay)
{
	struct epoll_event event = {EPOLLIN, {.ptr = relay}};

	if (news < 0)
		news = (int)sys(epoll_create1, EPOLL_CLOEXEC);
	return sys(epoll_ctl, news, EPOLL_CTL_ADD, fd, &event) == 0;
}

static int open_udp(const struct call *call)
{
	return (int)sys(socket, call->arg[0], SOCK_DGRAM | OWN_FLAGS, 0);
}

static void after_create(struct call *call, long fd)
{
	if (fd < 0)
		return;

	struct relay *relay = free_relay();
	char words[48];

	if (!relay) {
		report_stop(ACTION_OTHER,
		            FORMAT(words, "open more than %ld UDP sockets", (long)MAX_RELAYS));
		return;
	}

	int theirs = socket_borrow(call->task, (int)fd);

	*relay = (struct relay){inode_of(theirs), open_channel(theirs), .udp = open_udp(call)};
	close_fd(theirs);
	if (watch(relay->channel, relay) && watch(relay->udp, relay))
		return;
	close_relay(relay);
	if (theirs != -ESRCH)
		report_stop(ACTION_OTHER, "open a UDP socket that the guard could not follow");
}

void relay_create(struct call *call)
{
	/* The machine may have no IPv6. */
	int trial = open_udp(call);

	close_fd(trial);
	if (trial < 0) {
		call_answer(call, trial);
		return;
	}
	call_set_arg(call, 0, AF_UNIX);
	call_set_arg(call, 1, SOCK_SEQPACKET | (call->arg[1] & OWN_FLAGS));
	call_set_arg(call, 2, 0);
	call_proceed_then(call, after_create);
}

long relay_connect(struct relay *relay, const struct address *address)
{
	long error = sys(connect, relay->udp, address->bytes, address->len);

	if (error)
		return error;
	relay->peer = address_is_ip(address) ? *address : (struct address){0};
	relay->destination = relay->peer;
	return 0;
}

bool relay_may_reach(const struct address *address)
{
	static char resolv_conf[16384];
	struct in6_addr ip = address_ip(address);

	if (!address_is_ip(address) || address_port(address) != DNS_PORT)
		return false;
	read_text("/etc/resolv.conf", resolv_conf, sizeof(resolv_conf));
	return resolvers_include(resolv_conf, &ip);
}

/* An empty datagram stands for the error, so that the task tries its next resolver at once. */
static void pass_refusal(const struct relay *relay)
{
	sys(sendto, relay->channel, "", 0, MSG_NOSIGNAL, NULL, 0);
}

static void pass_query(const struct relay *relay, size_t len)
{
	const struct address *to = &relay->destination;

	if (!relay_may_reach(to) || !dns_is_query(datagram, len))
		note_attempt(ACTION_CONNECT, address_text(to));
	else if (sys(sendto, relay->udp, datagram, len, 0, to->bytes, to->len) == -ECONNREFUSED)
		pass_refusal(relay);
}

/* Closes the relay once the task has closed its socket. */
static void pass_queries(struct relay *relay)
{
	struct iovec room = {datagram, sizeof(datagram)};

	for (int i = 0; i < DATAGRAMS_AT_ONCE; i++) {
		struct msghdr message = {.msg_iov = &room, .msg_iovlen = 1};
		long len = sys(recvmsg, relay->channel, &message, 0);

		/* The task left answers unread. What it sent is still to come. */
		if (len == -ECONNRESET)
			continue;
		if (len < 0)
			break;
		if (!(message.msg_flags & MSG_CTRUNC)) {
			close_relay(relay);
			break;
		}
		if (relay->destination.len)
			pass_query(relay, (size_t)len);
	}
}

static void pass_answer(struct relay *relay)
{
	struct address from = {.len = sizeof(from.v6)};
	long len = sys(recvfrom, relay->udp, datagram, sizeof(datagram), 0, from.bytes, &from.len);

	if (len < 0 && len != -EAGAIN)
		pass_refusal(relay);
	if (len <= 0 || !relay_may_reach(&from))
		return;
	if (sys(sendto, relay->channel, datagram, len, MSG_NOSIGNAL, NULL, 0) >= 0)
		relay->sources[relay->delivered++ % KEPT_SOURCES] = from;
}

int relay_news_fd(void)
{
	return news;
}

void relay_serve(void)
{
	static struct epoll_event events[2 * MAX_RELAYS];
	long count = news < 0 ? 0 : sys(epoll_pwait, news, events, ARRAY_LEN(events), 0);

	for (long i = 0; i < count; i++) {
		struct relay *relay = events[i].data.ptr;

		if (relay->inode)
			pass_queries(relay);
		if (relay->inode)
			pass_answer(relay);
	}
}
