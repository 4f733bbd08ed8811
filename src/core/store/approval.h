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

/* Of an approval that outlasts its run: one that may be repeated, or a runbook. */
enum standing {
	STANDING_NONE,
	STANDING_ACTIVE,
	STANDING_EXPIRED,
	STANDING_REVOKED,
	STANDING_REPLACED,
	STANDING_REMOVED,
	STANDING_VOID,
};

extern const char *const standing_names[7];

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
	int pause_seconds;
	char *check_command;
	int64_t input_bytes;
	char *input_sha256; /* of input that is too large to show */
	char *diff;         /* what a put would change, once that has been read */
	bool break_glass, needs_review, redacted;
	int required;
	json_t *targets;   /* [{name, target, host, port, account, fingerprint, via, binding}] */
	json_t *decisions; /* [{user, decision, time, note}]; decision: approve, deny or review */
	json_t *comments;  /* [{user, time, text}], or NULL before the first */
	json_t *runs;      /* the ids of the runs that it started */
	json_t *exact;     /* the request as made, or NULL; sealed in the store */
	int64_t created_at, expires_at, closed_at;

	enum standing standing;
	int64_t standing_until; /* 0 for a runbook */
	char *standing_message; /* why it ended */
	json_t *standing_basis; /* {approved_by, rights}: see core/approvals/basis.h */
	char *runbook;          /* the name of the one that it asks for */
	json_t *runbook_terms;  /* {to, targets, params: [{name, pattern, warning}]} */
};

/* Pending, created now, with empty arrays and no id. */
struct approval *approval_new(void);
void approval_free(struct approval *approval);
/* Never includes exact. */
json_t *approval_to_json(const struct approval *approval);
/* Pending, or waiting for a review. */
bool approval_is_open(const struct approval *approval);
/* It stands, or is a runbook that has ended and is listed until it is removed or replaced. */
bool approval_is_kept(const struct approval *approval);
/* Of one item of targets. */
struct target approval_target(const json_t *item);
