/*
 * Has a helper connect to a permit's target, hop by hop. The helper gets a hop's credential only
 * after that hop has presented its pinned key.
 */
#pragma once

#include "core/ssh/connection.h"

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
	int cancel_fd;
};

/* NULL after a failure. */
struct ssh_connection *route_connect(const struct route_request *request,
                                     struct route_report *report);
