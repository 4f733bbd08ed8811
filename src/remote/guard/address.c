#include "remote/guard/address.h"

#include "remote/guard/packets.h"

enum {
	IPV6_GROUPS = 8,
	/* Since Linux 6.9. */
	OF_THREAD = O_EXCL,
};

bool address_read(struct call *call, unsigned long from, unsigned long len, struct address *out)
{
	*out = (struct address){.len = (socklen_t)len};
	if (out->len < sizeof(out->family) || out->len >= sizeof(out->bytes))
		call_answer(call, -EINVAL);
	else if (!task_read(call->task, from, out->bytes, out->len))
		call_answer(call, -EFAULT);
	return !call->answered;
}

bool address_write(const struct task *task, const struct address *address, unsigned long to,
                   unsigned long len_at, socklen_t room)
{
	if (!task_write(task, to, address->bytes, room < address->len ? room : address->len))
		return false;
	return task_write(task, len_at, &address->len, sizeof(address->len));
}

bool address_is_ip(const struct address *address)
{
	return address->family == AF_INET || address->family == AF_INET6;
}

struct in6_addr address_ip(const struct address *address)
{
	if (address->family == AF_INET)
		return ip_from_v4(&address->v4.sin_addr);
	return address->v6.sin6_addr;
}

long address_port(const struct address *address)
{
	return __builtin_bswap16(address->v4.sin_port);
}

/* The longest run of two or more zero groups is left out. */
static void spell_v6(char *out, size_t size, const struct in6_addr *ip)
{
	int gap = IPV6_GROUPS, gap_len = 1;

	for (int i = 0, run = 0; i < IPV6_GROUPS; i++) {
		run = ip->s6_addr16[i] ? 0 : run + 1;
		if (run > gap_len) {
			gap = i + 1 - run;
			gap_len = run;
		}
	}
	for (int i = 0; i < IPV6_GROUPS; i++) {
		size_t len = strlen(out);

		if (i == gap)
			format(out + len, size - len, "::");
		else if (i < gap || i >= gap + gap_len)
			format(out + len, size - len, "%s%lx", i && i != gap + gap_len ? ":" : "",
			       (long)__builtin_bswap16(ip->s6_addr16[i]));
	}
}

const char *address_text(const struct address *address)
{
	static char text[INET6_ADDRSTRLEN + 8];
	char groups[INET6_ADDRSTRLEN] = "";
	struct in6_addr ip = address_ip(address), as_v4 = ip_from_v4(ip.s6_addr + 12);
	const unsigned char *v4 = ip.s6_addr + 12;

	if (memcmp(&ip, &as_v4, sizeof(ip)) == 0)
		return FORMAT(text, "%ld.%ld.%ld.%ld:%ld", (long)v4[0], (long)v4[1], (long)v4[2],
		              (long)v4[3], address_port(address));
	spell_v6(groups, sizeof(groups), &ip);
	return FORMAT(text, "[%s]:%ld", groups, address_port(address));
}

int socket_borrow(struct task *task, int fd)
{
	long owner = sys(pidfd_open, task->id, OF_THREAD);

	if (owner < 0)
		owner = sys(pidfd_open, task_process(task), 0);

	long copy = owner < 0 ? owner : sys(pidfd_getfd, owner, fd, 0);

	close_fd((int)owner);
	return (int)copy;
}

int socket_option(int fd, int name)
{
	int value = -1;
	socklen_t len = sizeof(value);

	sys(getsockopt, fd, SOL_SOCKET, name, &value, &len);
	return value;
}

int socket_pair_with(int theirs)
{
	const int own_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;
	struct address name = {sizeof(name.local), .family = AF_UNIX};
	int listener = (int)sys(socket, AF_UNIX, SOCK_SEQPACKET | own_flags, 0);

	/* The kernel picks a name. With room for one connection, ours succeeds only if first. */
	sys(bind, listener, name.bytes, sizeof(name.family));
	sys(listen, listener, 0);

	long result = sys(getsockname, listener, name.bytes, &name.len);
	long flags = sys(fcntl, theirs, F_GETFL);

	sys(fcntl, theirs, F_SETFL, flags | O_NONBLOCK);
	if (!result)
		result = sys(connect, theirs, name.bytes, name.len);
	sys(fcntl, theirs, F_SETFL, flags);
	if (!result)
		result = sys(accept4, listener, NULL, NULL, own_flags);
	close_fd(listener);
	return (int)result;
}
