/* All that the gate knows when it decides. */
#pragma once

#include "base/bounds.h"
#include "core/policy/box_target.h"
#include "core/policy/order.h"
#include "core/policy/order_judge.h"
#include "core/policy/roles.h"
#include "protocol/scope.h"

/* The jump hosts, outermost first, then the target. Empty if there is no such VM. */
struct route {
	const struct vm *hops[MAX_JUMP_HOSTS + 1];
	size_t len;
};

const struct vm *route_target(const struct route *route);

struct gate_question {
	struct rights rights;
	struct order *order;
	const char *target;  /* as it was asked for */
	const char *nearest; /* the name that may have been meant, if there is no such VM */
	struct route route;
	struct box_target box_target; /* if the target lies within the VM at the route's end */
	const struct scope *scope;    /* in place of a route; NULL if there is no such scope */
	bool approved;                /* satisfies "held", and nothing else */
	const char *held_because;     /* optional: a try has shown that it needs approval */

	bool among_workspaces; /* an agent asks for the account that runs the workspaces */
	bool chat_stopped;
	bool tools_enabled;
	bool auto_install;
	int usual_timeout_seconds, read_timeout_seconds, max_timeout_seconds;
	const struct site_spec *rules;
	int64_t now_ms;
};

bool question_is_read_only(const struct gate_question *question);
/* The stricter of the VM's and the caller's. */
enum vm_policy question_policy(const struct gate_question *question);
enum dialect gate_dialect(const struct gate_question *question);
/* Whether a person's command goes on until it is stopped, and so takes no session. */
bool runs_as_follow(const struct gate_question *question);
bool is_proven_read(const struct gate_question *question);
/* Whether it gets more than the usual time on a strict VM only because it is a proven read. */
bool asks_for_long_read(const struct gate_question *question);
/* The time that the run gets. */
int gate_timeout_seconds(const struct gate_question *question);
/* The order's judgement in the target's dialect; NULL for the kinds that get none. */
const struct judgement *gate_judgement(const struct gate_question *question);
