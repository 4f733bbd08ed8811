/* What a caller wants done, the same for each of its targets. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "base/buf.h"
#include "base/strlist.h"
#include "protocol/judge_messages.h"

struct run_kind;

/*
 * An order's fields are declared as a list of X(TYPE, name). The struct's members and the table
 * that stores, loads and frees them both come from that list, so they can't disagree. A field is
 * stored under its name: renaming one breaks the requests that are waiting.
 */
enum order_field_type {
	ORDER_TEXT, /* any bytes but NUL, or NULL; wiped when freed */
	ORDER_BOOL,
	ORDER_INT,
	ORDER_SIZE,
	ORDER_LIST,
	ORDER_JSON,
};

#define ORDER_MEMBER_TEXT char *
#define ORDER_MEMBER_BOOL bool
#define ORDER_MEMBER_INT int
#define ORDER_MEMBER_SIZE int64_t
#define ORDER_MEMBER_LIST struct strlist
#define ORDER_MEMBER_JSON json_t *
#define ORDER_MEMBER(type, name) ORDER_MEMBER_##type name;

struct order_field {
	const char *name;
	enum order_field_type type;
	size_t offset;
};

/* A struct that is all or part of an order. */
struct order_layout {
	size_t size;
	const struct order_field *fields; /* ends with a NULL name */
};

/* Defines TAG_layout for struct TAG, once in a file. */
#define ORDER_LAYOUT(tag, FIELDS) \
	typedef struct tag order_layout_subject; \
	const struct order_layout tag##_layout = { \
		sizeof(struct tag), (const struct order_field[]){FIELDS(ORDER_FIELD){0}}}
#define ORDER_FIELD(type, name) {#name, ORDER_##type, offsetof(order_layout_subject, name)},

#define ORDER_FIELDS(X) \
	X(TEXT, text)          /* what history and the approver show */ \
	X(TEXT, script)        /* what runs, if that is a script of ours */ \
	X(TEXT, cwd)           /* optional: where it begins. Read it with order_cwd */ \
	X(JSON, cwds)          /* optional: {target: directory}, for those that have their own */ \
	X(TEXT, ticket)        /* optional */ \
	X(TEXT, runbook)       /* optional: the name of the one that it runs, or asks for */ \
	X(JSON, runbook_terms) /* of the one that it asks for, as its request records them */ \
	X(BOOL, allow_markers) /* a person says that those in the input are its real text */ \
	X(BOOL, streamed)      /* its input comes while it runs, through its job's feed */ \
	X(SIZE, spooled_bytes) /* of input that is too large to hold here, so its kind keeps it */ \
	X(TEXT, spooled_sha256) \
	X(INT, timeout_seconds) \
	X(BOOL, timeout_asked) \
	X(BOOL, read_only) \
	X(INT, parallel) /* 0: no limit of its own */ \
	X(BOOL, stop_on_failure) \
	X(BOOL, follow) /* it asks to go on until it is stopped */ \
	X(BOOL, rolls)  /* parallel is the size of a step: see scheduler/rollout.h */ \
	X(INT, pause_seconds) \
	X(TEXT, check)       /* optional: a command line that must succeed after each step */ \
	X(LIST, credentials) /* the names of those that it is given */ \
	X(TEXT, notice)      /* optional: added to the message of a run that started */

struct order {
	const struct run_kind *kind;
	void *own; /* the kind's own struct, if it has one */
	ORDER_FIELDS(ORDER_MEMBER)
	struct buf input;
	bool has_input;

	/* A request keeps these two itself, so that they don't tell equal orders apart. */
	char *justification;
	bool break_glass;
	/* Nor do these. With the first, a line is held where it would be tried under the guard. */
	bool skips_guard;
	char *held_because; /* optional: why it was held before */
	json_t *findings;   /* optional: what its request has learned of the targets */

	struct order *check_order; /* see order_pace.h */
	bool is_check;

	char *runbook_version; /* for a run of one: the approval from which its line was written */
	struct error *refusal; /* optional: why the gate is to refuse it, on the record */

	/* What the judge has said so far: see order_judge.h. */
	struct judgement judgements[2]; /* by dialect */
	struct summary summary;
	struct strlist causes, masked_causes;
	bool judge_failed;
	bool is_unread; /* the judge is not to be asked */
};

extern const struct order_layout order_layout;

struct order *order_new(const struct run_kind *kind, int timeout_seconds);
void order_free(struct order *order);
/* Where it begins on this target, or NULL for the account's home. */
const char *order_cwd(const struct order *order, const char *target);
/* The size of its input, wherever that is kept. */
int64_t order_input_bytes(const struct order *order);
/* The first refusal stands. */
void order_set_refusal(struct order *order, const struct error *why);
