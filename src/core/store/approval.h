/* A request that waits for, or had, a person's decision. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "protocol/target.h"

enum approval_state {
	APPROVAL_PENDING,
	APPROVAL_APPROVED,
	APPROVAL_DENIED,
	APPROVAL_EXPIRED,
	APPROVAL_WITHDRAWN,
	APPROVAL_VOID,
};

extern const char *const approval_state_names[6];

/* Strings and JSON values are owned. Text is masked, except in exact. */
struct approval {
	char *id;   /* a-7k2q */
	char *kind; /* command, read or put */
	enum approval_state state;
	char *message; /* why it closed */
	char *command, *verdict, *why;
	char *cwd, *ticket;
	char *requested_by, *on_behalf_of, *trigger, *chat, *justification;
	int timeout_seconds, parallel;
	bool stop_on_failure;
	int64_t input_bytes;
	bool break_glass, needs_review, redacted;
	int required;
	json_t *targets;   /* [{name, target, host, port, account, fingerprint, via, binding}] */
	json_t *decisions; /* [{user, decision, time, note}]; decision: approve, deny or review */
	json_t *comments;  /* [{user, time, text}], or NULL before the first */
	json_t *runs;      /* the ids of the runs that it started */
	json_t *exact;     /* the request as made, or NULL; sealed in the store */
	int64_t created_at, expires_at, closed_at;
};

/* Pending, created now, with empty arrays and no id. */
struct approval *approval_new(void);
void approval_free(struct approval *approval);
/* Never includes exact. */
json_t *approval_to_json(const struct approval *approval);
/* Pending, or waiting for a review. */
bool approval_is_open(const struct approval *approval);
/* Of one item of targets. */
struct target approval_target(const json_t *item);
