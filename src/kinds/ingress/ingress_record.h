/*
 * What history keeps of an exposed port's connections. Visitors need no account, so they must not
 * decide how much is stored: each hour's first connections are runs, and the rest are counted.
 */
#pragma once

#include "core/approvals/submit.h"

struct exposure;

struct ingress_count {
	int64_t hour_ends; /* on the steady clock */
	int runs;
	struct event *timer; /* set while connections are counted */
	int64_t connections;
	struct strlist peers;
};

/* Sets *is_counted if this connection gets no run of its own in history. */
bool ingress_record_visit(struct exposure *exposure, const char *peer, bool *is_counted,
                          struct error *err);
/* Writes what was counted, if anything, to the audit log. */
void ingress_record_flush(struct exposure *exposure);
