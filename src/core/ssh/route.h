/* Connects to a permit's target, hop by hop. Each hop proves its pinned key before it gets ours. */
#pragma once

#include "core/ssh/ssh.h"
#include "helpers/ssh/key_type.h"
#include "helpers/ssh/link.h"

struct route_report {
	size_t hop;                  /* the last one that was tried */
	struct key_summary host_key; /* what it presented; type is NULL if nothing */
	struct error error;
};

struct route_request {
	struct vm *const *route; /* from a permit */
	size_t route_len;
	const struct credential *credentials; /* one for each VM */
	bool host_key_only;                   /* stop at the target's host key */
	struct refusals *refusals;
	int cancel_fd;
};

/* Gives the link to the target, for link_free_route, or NULL. */
struct link *route_connect(const struct route_request *request, struct route_report *report);
