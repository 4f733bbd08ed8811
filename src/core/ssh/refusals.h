/*
 * Keeps a VM that refuses us from being asked again and again. sshd's PerSourcePenalties and
 * fail2ban answer a run of failed logins by shutting our address out, for every account.
 */
#pragma once

#include "core/ssh/route.h"

enum login_turn {
	LOGIN_GO,      /* call refusals_leave afterwards */
	LOGIN_REFUSED, /* report has the result of another's try */
	LOGIN_GAVE_UP, /* the deadline passed during another's try */
};

/*
 * Of logins to one VM that begin together, one goes first and the others wait for its result. If it
 * succeeds, their deadlines move on by the time that they waited.
 */
enum login_turn refusals_enter(const struct vm *vm, struct deadline *deadline,
                               struct route_report *report);
/* failure is NULL after a login. A refusal's message gains how long it stands. */
void refusals_leave(const struct vm *vm, struct route_report *failure);

/* Whether the VM answered, and either turned us down or was not the one that is pinned. */
bool is_refusal(const struct error *err);

void refusals_forget(int64_t vm_id);
/* For a Test of a VM behind this jump host. Tests of many VMs in a row count as one. */
void refusals_forget_for_test(int64_t vm_id, int64_t tested_id);
