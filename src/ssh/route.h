/* Connects to a permit's target, hop by hop. Each hop proves its pinned key before it gets ours. */
#pragma once

#include "ssh/key_type.h"
#include "ssh/link.h"
#include "ssh/ssh.h"

struct route_report {
	size_t hop;                  /* the last one that was tried */
	struct key_summary host_key; /* what it presented; type is NULL if nothing */
	struct error error;
};

/*
 * Gives the link to the target, for link_free_route, or NULL. Without a script in terms it stops at
 * the target's host key.
 */
struct link *route_connect(const struct permit_terms *terms, const struct credential *credentials,
                           int cancel_fd, struct route_report *report);
