/* The handlers of requests, by file. requests.c says what each needs and takes. */
#pragma once

#include "kinds/box/task.h"
#include "service/service.h"

/* Ends the call, now or later. */
typedef void request_handler(struct call *call);
/* Sends any items and returns the reply, or NULL with err. It leaves the call open. */
typedef json_t *request_answer(struct call *call, struct error *err);

/* handle_admin.c */
request_handler handle_status;
request_handler handle_stop;
request_answer answer_settings_list;
request_answer answer_settings_change;
request_handler handle_chat_open;
request_answer answer_chats_stop;
request_answer answer_chats_resume;

/* handle_role.c */
request_answer answer_role_list;
request_handler handle_role_grant;
request_answer answer_role_revoke;

/* handle_vm.c */
request_answer answer_vm_list;
request_answer answer_vm_get;
request_handler handle_vm_add;
request_handler handle_vm_edit;
request_answer answer_vm_enable;
request_answer answer_vm_disable;
request_answer answer_vm_unpin;
request_answer answer_vm_delete;
request_handler handle_vm_test;

/* handle_import.c */
request_handler handle_vm_import;

/* handle_exec.c */
request_handler handle_exec;
request_handler handle_file_read;
request_handler handle_file_put;
request_handler handle_file_list;
request_handler handle_lookup;
request_handler handle_approvals_retry;
request_handler handle_approvals_justify;
request_handler handle_classify;
request_handler handle_runs_get;
request_handler handle_runs_follow;
request_handler handle_runs_replay;
request_handler handle_runs_cancel;
request_handler handle_runs_justify;
request_handler handle_runs_pause;
request_handler handle_runs_resume;

/* Adds how far the change of this queued job is. job may be NULL. */
void add_rollout(json_t *object, const struct job *job);

/* Pairs of byte offsets. */
json_t *marks_to_json(const struct judgement *judgement);

/* handle_approval.c */
request_handler handle_approvals_get;
request_handler handle_approvals_approve;
request_handler handle_approvals_deny;
request_handler handle_approvals_review;
request_handler handle_approvals_withdraw;

/* handle_runbook.c */
request_handler handle_runbook_add;
request_handler handle_runbook_run;
request_answer answer_runbook_list;
request_answer answer_runbook_get;
request_answer answer_runbook_delete;
request_answer answer_approvals_revoke;

/* handle_preview.c */
struct approval;

request_handler handle_approvals_preview;
/* Adds can_preview, and the latest preview that the caller may see, to a request's JSON. */
void add_preview(json_t *object, const struct call *call, const struct approval *approval);

/* events.c */
request_handler handle_subscribe;

/* doctor.c */
request_handler handle_doctor;

/* handle_catalog.c */
request_answer answer_catalog_list;
request_handler handle_catalog_run;
request_answer answer_catalog_preview;

/* handle_scope.c */
request_answer answer_scope_list;
request_answer answer_scope_get;
request_answer answer_scope_add;
request_answer answer_scope_edit;
request_answer answer_scope_grant;
request_answer answer_scope_revoke;
request_answer answer_scope_delete;

/* The scope that the parameter names, if the caller may see it. */
const struct scope *scope_of_call(const struct call *call, const char *key, struct error *err);

/* handle_credential.c */
request_answer answer_credential_list;
request_handler handle_credential_add;
request_answer answer_credential_grant;
request_answer answer_credential_revoke;
request_answer answer_credential_delete;

/* handle_history.c */
request_handler handle_runs_list;
request_handler handle_runs_timeline;
request_handler handle_approvals_list;
request_handler handle_chats_list;
request_handler handle_audit_list;
request_handler handle_audit_verify;

/* handle_redact.c */
request_handler handle_runs_redact;

/* handle_pull.c */
request_handler handle_pulls_propose;
request_handler handle_pulls_update;
request_handler handle_pulls_list;
request_handler handle_pulls_get;

/*
 * Takes over object, and replies with it. It gains the pull_requests that fix the run, and the
 * pull_request that the run made, if there are any.
 */
void reply_with_pulls_of_run(struct call *call, json_t *object, const struct run *run);

/* handle_sandbox.c */
request_answer answer_group_list;
request_answer answer_group_get;
request_answer answer_image_list;
request_answer answer_snapshot_list;
request_answer answer_volume_list;
request_answer answer_box_list;
request_answer answer_box_get;

/* Ends the call when its operation does. Progress is output, and an interrupt stops the run. */
struct asker call_asker(struct call *call);
/* Carries out the operation with that asker and the call's params. */
void call_operate(struct call *call, sandbox_operation *operate);

/* handle_store.c */
request_handler handle_backup;
request_handler handle_key_rotate;

/* handle_stream.c */
request_handler handle_image_import;
request_handler handle_box_upload;
request_handler handle_box_download;
request_handler handle_shell;
request_handler handle_box_shell;

/* handle_forward.c */
request_handler handle_forward;

/* handle_comment.c */
json_t *answer_approvals_comment(struct call *call, struct error *err);
request_handler handle_box_expose;
request_handler handle_box_unexpose;
request_answer answer_box_exposed;

/* handle_workspace.c */
request_handler handle_workspace_exec;
request_handler handle_workspace_file;
request_handler handle_workspace_export;

request_answer answer_workspace_list;
request_answer answer_workspace_programs;
request_handler handle_workspace_delete;
request_handler handle_workspace_exports;
request_handler handle_workspace_download;

/* Finds or makes the workspace of the caller's chat and goes on with then, or fails the call. */
void call_in_workspace(struct call *call, void (*then)(struct call *call, struct box *box));
/* For a call that needs earlier work: fails it if the chat has yet to hear that that is gone. */
bool call_fail_if_workspace_lost(struct call *call, struct box *box);
