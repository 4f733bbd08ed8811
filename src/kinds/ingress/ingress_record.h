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

/* Starts the job that carries one connection, and takes over order. started is as for submit. */
bool ingress_record_start(struct exposure *exposure, struct order *order, const char *peer,
                          void (*started)(void *context, const struct submission *submission,
                                          const struct approval *approval),
                          void *context, struct error *err);
/* Writes what was counted, if anything, to the audit log. */
void ingress_record_flush(struct exposure *exposure);
