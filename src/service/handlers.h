/* The handlers of runs, VMs, requests and roles. requests.c says what each needs and takes. */
#pragma once

#include "service/service.h"

/* handle_admin.c */
void handle_status(struct call *call);
void handle_stop(struct call *call);
void handle_settings_list(struct call *call);
void handle_settings_change(struct call *call);
void handle_chat_open(struct call *call);
void handle_chats_stop(struct call *call);
void handle_chats_resume(struct call *call);

/* handle_role.c */
void handle_role_list(struct call *call);
void handle_role_grant(struct call *call);
void handle_role_revoke(struct call *call);

/* handle_vm.c */
void handle_vm_list(struct call *call);
void handle_vm_get(struct call *call);
void handle_vm_add(struct call *call);
void handle_vm_edit(struct call *call);
void handle_vm_enable(struct call *call);
void handle_vm_disable(struct call *call);
void handle_vm_unpin(struct call *call);
void handle_vm_delete(struct call *call);
void handle_vm_test(struct call *call);

/* handle_import.c */
void handle_vm_import(struct call *call);

/* handle_exec.c */
void handle_exec(struct call *call);
void handle_file_read(struct call *call);
void handle_file_put(struct call *call);
void handle_approvals_retry(struct call *call);
void handle_classify(struct call *call);
void handle_runs_get(struct call *call);
void handle_runs_follow(struct call *call);
void handle_runs_cancel(struct call *call);

/* Pairs of byte offsets. */
json_t *marks_to_json(const struct judgement *judgement);

/* handle_approval.c */
void handle_approvals_get(struct call *call);
void handle_approvals_approve(struct call *call);
void handle_approvals_deny(struct call *call);
void handle_approvals_review(struct call *call);
void handle_approvals_withdraw(struct call *call);

/* events.c */
void handle_subscribe(struct call *call);

/* Ends the call with result, or with err if result is NULL. */
static inline void call_end(struct call *call, json_t *result, const struct error *err)
{
	if (result)
		call_reply(call, result);
	else
		call_fail(call, err);
}
