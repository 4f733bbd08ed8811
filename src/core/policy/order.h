/* What a caller wants done, the same for each of its targets. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/strlist.h"
#include "judge/classify.h"

struct box_target;
struct permit_terms;

enum run_kind {
	KIND_COMMAND,
	KIND_READ,
	KIND_PUT,
	KIND_PROBE,
	KIND_INSTALL,
	KIND_CATALOG,
	KIND_SHELL,     /* a person's terminal in a sandbox */
	KIND_INGRESS,   /* one connection to a sandbox's port */
	KIND_CONTAINER, /* an operation of ours on a sandbox or its group */
	KIND_PULL,      /* a workspace's commits or words, to be sent to a forge */
	KIND_NETWORK,   /* leave for a workspace to reach one more host */
};

extern const char *const run_kind_names[11];

/* Strings are owned. */
struct order {
	enum run_kind kind;
	char *text;   /* what history and the approver show */
	char *script; /* what the VM runs: the text itself for a command, otherwise built by us */
	char *path;   /* of a read or put */
	bool has_margins; /* of a read: see scheduler/margins.h */
	struct buf input;
	bool has_input;
	bool allows_markers; /* a person says that those in the input are its real text */
	bool streamed;       /* its input comes while it runs, from whoever sets its job's feed */
	int timeout_seconds;
	bool timeout_asked;
	bool read_only;
	char *justification;
	bool break_glass;
	int parallel; /* 0: no limit of its own */
	bool stop_on_failure;
	/* For a first Test: the key that a person confirmed. Without it the key is only fetched. */
	char *confirmed_fingerprint, *confirmed_key_type;
	bool on_cloud; /* its targets are cloud scopes, and it has no script */
	bool changes;  /* of a container operation: it does more than look */
	bool halts;    /* of a container operation: it only halts a sandbox's processes */
	json_t *terms; /* in place of a script: a {host}, or see pull/terms.h */

	bool in_workspace;          /* it was made for a workspace, which admits no other */
	struct error *refusal;      /* optional: why the gate is to refuse it, on the record */
	struct strlist credentials; /* the names of those that it is given */
	char *hint;                 /* optional: the run's message if the command fails */
	bool hint_always;           /* or even if it doesn't */
	const char *notice; /* optional, and static: added to the message of a run that started */
	/* Optional: takes the place of the box target's own. */
	void (*wrap)(const struct box_target *box_target, const struct order *order,
	             struct permit_terms *terms);

	/* Optional: see scheduler/driver.h. The data never changes, and is freed with the order. */
	const struct driver *driver;
	void *driver_data;
	void (*free_driver_data)(void *data);

	struct judgement judgements[2]; /* by dialect, made on first use */
};

struct order *order_new(enum run_kind kind, int timeout_seconds);
void order_free(struct order *order);
void order_set_refusal(struct order *order, const struct error *why);
/* Whether the service carries it out by its terms, without the VM. */
bool order_is_for_service(const struct order *order);
/* False for the kinds that have a limit of their own. */
bool order_takes_session(const struct order *order);
/* NULL for the kinds that get no verdict. The result lives as long as the order. */
const struct judgement *order_judge(struct order *order, enum dialect dialect,
                                    const struct site_rules *rules);
/* Refuses a command or an input that holds a marker. */
bool marker_check_order(const struct order *order, bool is_agent, struct error *why);
