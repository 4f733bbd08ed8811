#include "protocol/descriptor.h"

#include <string.h>
#include <sys/socket.h>

bool send_byte_with_fd(int socket, char byte, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = {.bytes = {0}};
	struct msghdr packet = {.msg_iov = &(struct iovec){&byte, 1},
	                        .msg_iovlen = 1,
	                        .msg_control = &control,
	                        .msg_controllen = sizeof(control)};

	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}
