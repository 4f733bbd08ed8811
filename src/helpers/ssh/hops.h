/* Builds a route hop by hop. The service says when to greet, judges the host key, and logs in. */
#pragma once

#include <linux/filter.h>
#include <netdb.h>

#include "helpers/ssh/link.h"
#include "protocol/ssh_messages.h"

/* Its owner sets the first two, and zeroes the others. */
struct hops {
	const struct sock_fprog *offline; /* the filter that holds once there is a socket */
	int hangup_fd;                    /* readable when the service is gone */
	struct addrinfo *addresses;       /* of the first hop */
	struct link *entered;             /* the last that was logged in to */
	char *entered_name;
	struct link *greeted; /* the one after it */
};

/* Appends the first address, in numbers. It can't be interrupted, but the process can be killed. */
bool hops_look_up(struct hops *hops, const struct vm *vm, struct buf *address, struct error *err);
/* Replaces a link that was greeted and not logged in to. */
void hops_greet(struct hops *hops, const struct ssh_request *hop, struct ssh_greeting *greeting);
bool hops_log_in(struct hops *hops, const struct ssh_request *hop, struct error *err);
/* Says goodbye on the links that it still has. */
void hops_close(struct hops *hops);
