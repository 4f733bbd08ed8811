/* A row of the table of requests, in requests.c. */
#pragma once

#include "service/handlers.h"

enum request_flags {
	/* A grant limited to tags doesn't do. Otherwise the handler keeps to the caller's VMs. */
	WHOLE_SERVICE = 1,
	WRITES = 2,        /* it changes records or settings, so a refusal is audited */
	STARTS_OTHERS = 4, /* needs other people's current groups */
};

/* The run that a request asks for. */
struct asked_run {
	const struct run_kind *kind;
	const char *target_param;
	const char *target_prefix; /* optional */
};

struct request {
	const char *method;
	unsigned needs; /* any one of these permissions */
	unsigned flags;
	const char *params; /* see params.h */
	/* One of these three answers it. */
	request_handler *handle;
	request_answer *answer;
	sandbox_operation *operate;

	const char *refusal_action; /* in the audit log; NULL for request.refused */
	/* Optional. For anyone with a role the gate decides, and a refusal is a blocked run. */
	const struct asked_run *run;
};

/* Checks permission and parameters against the call's row, and runs the handler. */
void requests_proceed(struct call *call);
