/* The one table of requests. Nothing reaches a handler without passing its row. */
#include "service/requests.h"

#include <string.h>

#include "base/text.h"
#include "kinds/box/assets.h"
#include "kinds/box/boxes.h"
#include "kinds/box/egress/egress.h"
#include "kinds/box/groups.h"
#include "kinds/catalog/start.h"
#include "kinds/command/command.h"
#include "kinds/command/lookup.h"
#include "kinds/file/list.h"
#include "kinds/file/put.h"
#include "kinds/forward/forward.h"
#include "kinds/shell/shell.h"
#include "service/handlers.h"
#include "service/params.h"
#include "service/refusal.h"
#include "service/session.h"

enum {
	ANYONE = 0,
	READERS = PERM_EXEC | PERM_AUDIT,
	OWNERS_OR_APPROVERS = PERM_EXEC | PERM_APPROVE,
	ADMINS_OR_APPROVERS = PERM_ADMIN | PERM_APPROVE,
};

#define WATCH_PARAMS "wait:b stream:b stream_follows:b with_output:b"
#define ORDER_PARAMS \
	"targets:s! timeout:i why:s break_glass:b read_only:b parallel:i " \
	"stop_on_failure:b ticket:t cwd:y cwds:m " WATCH_PARAMS
#define RUNBOOK_PARAMS \
	"name:s! targets:s! timeout:i why:s ticket:t parallel:i stop_on_failure:b " WATCH_PARAMS
#define STREAM_PARAMS "name:s! why:s ticket:t break_glass:b " WATCH_PARAMS
#define RUN_FILTERS \
	"vm:s user:s status:s trigger:s chat:s verdict:s approved_by:s approval:s kind:s since:s " \
	"until:s search:s guarded:b runbook:s ticket:s fleet:i"
#define PAGING "limit:i before:i after:i oldest_first:b count:b"
#define BOX_TIMERS "idle_seconds:i delete_after_seconds:i"
#define GROUP_SETTINGS \
	"max_boxes:i max_cores:i max_memory_gib:i max_images:i max_snapshots:i max_volumes:i " \
	"suspend_mode:s " BOX_TIMERS
#define PULL_PARAMS \
	"description:s draft:b fixes:l directory:s repository:s branch:s why:s " \
	"patience_ms:i " WATCH_PARAMS
#define SCOPE_PARAMS \
	"name:s! tenant:s subscription:s resource_group:s client_id:s client_secret:y helper:s"
#define CREDENTIAL_PARAMS \
	"name:s! kind:s! secret:y! replace:b granted:l forge:s app_id:s key_id:s client_id:s " \
	"tenant:s subscription:s organization:s project:s region:s host:s"
#define ASSET "group:s! name:s!"
#define UPSERT_PARAMS VM_PARAMS " generate_key:b " SECRET_PARAMS

static const struct request requests[] = {
	{"status", ANYONE, 0, "", .handle = handle_status},
	{"subscribe", ANYONE, 0, "only_status:b", .handle = handle_subscribe},
	{"chat.open", ANYONE, 0, "chat:s investigation:b on_behalf_of:s scope:s read_only:b",
         .handle = handle_chat_open},
	{"stop", PERM_ADMIN, WHOLE_SERVICE | WRITES, "", .handle = handle_stop},
	{"doctor", PERM_AUDIT, WHOLE_SERVICE, "", .handle = handle_doctor},

	{"vm.list", READERS, 0, "tag:s", .answer = answer_vm_list},
	{"vm.get", READERS, 0, "name:s!", .answer = answer_vm_get},
	{"vm.add", PERM_REGISTER, WRITES, UPSERT_PARAMS, .handle = handle_vm_add},
	{"vm.edit", PERM_ADMIN, WRITES, UPSERT_PARAMS, .handle = handle_vm_edit},
	{"vm.enable", PERM_ADMIN, WRITES, "name:s!", .answer = answer_vm_enable},
	{"vm.disable", PERM_APPROVE, WRITES, "name:s!", .answer = answer_vm_disable},
	{"vm.unpin", PERM_ADMIN, WRITES, "name:s!", .answer = answer_vm_unpin},
	{"vm.delete", PERM_ADMIN, WRITES, "name:s!", .answer = answer_vm_delete},
	{"vm.import", PERM_REGISTER, WRITES, "credentials:o vms:o! dry_run:b update:b",
         .handle = handle_vm_import},
	{"vm.test", PERM_REGISTER, WRITES, "name:s! fingerprint:s known_hosts:y ticket:t",
         .handle = handle_vm_test},

	{"exec", PERM_EXEC, 0,
         "command:y! input:y allow_markers:b ask:b ask_why:b follow:b pause:i "
         "check:y " ORDER_PARAMS,
         .handle = handle_exec, .run = &(const struct asked_run){&command_kind, "targets", NULL}},
	{"shell", PERM_EXEC, 0,
         "write:b seconds:i term:s rows:i columns:i command:y cwd:y " STREAM_PARAMS,
         .handle = handle_shell, .run = &(const struct asked_run){&shell_kind, "name", NULL}},
	{"read", PERM_EXEC, 0,
         "path:y! offset:i length:i tail_bytes:i tail_lines:i sudo:b download:b " ORDER_PARAMS,
         .handle = handle_file_read, .run = &(const struct asked_run){&read_kind, "targets", NULL}},
	{"put", PERM_EXEC, 0,
         "path:y! input:y size:i replaces:s sudo:b allow_markers:b " ORDER_PARAMS,
         .handle = handle_file_put, .run = &(const struct asked_run){&put_kind, "targets", NULL}},
	{"list", PERM_EXEC, 0, "path:y prefix:y sudo:b ask:b " ORDER_PARAMS,
         .handle = handle_file_list, .run = &(const struct asked_run){&list_kind, "targets", NULL}},
	{"lookup", PERM_EXEC, 0, "targets:s! program:y sudo:b ticket:t cwd:y cwds:m " WATCH_PARAMS,
         .handle = handle_lookup, .run = &(const struct asked_run){&lookup_kind, "targets", NULL}},
	{"classify", READERS, 0, "command:y! targets:s cwd:y cwds:m", .handle = handle_classify},
	{"runs.get", READERS, 0, "id:i!", .handle = handle_runs_get},
	{"runs.follow", READERS, 0, "id:i! " WATCH_PARAMS, .handle = handle_runs_follow},
	{"runs.replay", READERS, 0, "id:i! live:b transcript:b", .handle = handle_runs_replay},
	{"runs.cancel", OWNERS_OR_APPROVERS, WRITES, "id:i! fleet:b", .handle = handle_runs_cancel},
	{"runs.justify", PERM_EXEC, WRITES, "id:i! why:s", .handle = handle_runs_justify},
	{"runs.pause", OWNERS_OR_APPROVERS, WRITES, "id:s!", .handle = handle_runs_pause},
	{"runs.resume", OWNERS_OR_APPROVERS, WRITES, "id:s!", .handle = handle_runs_resume},

	{"catalog.list", READERS, 0, "", .answer = answer_catalog_list},
	{"catalog.run", PERM_EXEC, 0, "scope:s plan:y! ticket:t " WATCH_PARAMS,
         .handle = handle_catalog_run,
         .run = &(const struct asked_run){&catalog_vm_kind, "scope", NULL}},
	{"catalog.preview", READERS, 0, "scope:s! plan:y!", .answer = answer_catalog_preview},
	{"scope.list", READERS, 0, "", .answer = answer_scope_list},
	{"scope.get", READERS, 0, "name:s!", .answer = answer_scope_get},
	{"scope.add", PERM_ADMIN, WHOLE_SERVICE | WRITES, SCOPE_PARAMS, .answer = answer_scope_add},
	{"scope.edit", PERM_ADMIN, WHOLE_SERVICE | WRITES, SCOPE_PARAMS,
         .answer = answer_scope_edit},
	{"scope.grant", PERM_ADMIN, WHOLE_SERVICE | WRITES, "name:s! subject:s!",
         .answer = answer_scope_grant},
	{"scope.revoke", PERM_ADMIN, WHOLE_SERVICE | WRITES, "name:s! subject:s!",
         .answer = answer_scope_revoke},
	{"scope.delete", PERM_ADMIN, WHOLE_SERVICE | WRITES, "name:s!",
         .answer = answer_scope_delete},

	{"credential.list", PERM_ADMIN | PERM_AUDIT, WHOLE_SERVICE, "",
         .answer = answer_credential_list},
	{"credential.add", PERM_ADMIN, WHOLE_SERVICE | WRITES, CREDENTIAL_PARAMS,
         .handle = handle_credential_add},
	{"credential.grant", PERM_ADMIN, WHOLE_SERVICE | WRITES, "name:s! subject:s!",
         .answer = answer_credential_grant},
	{"credential.revoke", PERM_ADMIN, WHOLE_SERVICE | WRITES, "name:s! subject:s!",
         .answer = answer_credential_revoke},
	{"credential.delete", PERM_ADMIN, WHOLE_SERVICE | WRITES, "name:s!",
         .answer = answer_credential_delete},

	{"forward", PERM_EXEC, 0, "destination:s! seconds:i read_only:b " STREAM_PARAMS,
         .handle = handle_forward, .run = &(const struct asked_run){&forward_kind, "name", ""}},

	{"approvals.list", READERS, 0,
         "all:b standing:b state:s user:s vm:s since:s until:s search:s limit:i",
         .handle = handle_approvals_list},
	{"approvals.get", READERS, 0, "id:s! wait:b", .handle = handle_approvals_get},
	{"approvals.preview", OWNERS_OR_APPROVERS, WRITES, "id:s! vms:l",
         .handle = handle_approvals_preview, .refusal_action = "approval.refused"},
	{"approvals.approve", PERM_APPROVE, WRITES | STARTS_OTHERS, "id:s! note:s for_seconds:i",
         .handle = handle_approvals_approve, .refusal_action = "approval.refused"},
	{"approvals.deny", PERM_APPROVE, WRITES, "id:s! note:s", .handle = handle_approvals_deny,
         .refusal_action = "approval.refused"},
	{"approvals.review", PERM_APPROVE, WRITES, "id:s! note:s",
         .handle = handle_approvals_review, .refusal_action = "approval.refused"},
	{"approvals.withdraw", OWNERS_OR_APPROVERS, WRITES, "id:s! note:s",
         .handle = handle_approvals_withdraw, .refusal_action = "approval.refused"},
	{"approvals.retry", PERM_EXEC, 0, "id:s! " WATCH_PARAMS, .handle = handle_approvals_retry},
	{"approvals.comment", OWNERS_OR_APPROVERS, WRITES, "id:s! text:s!",
         .answer = answer_approvals_comment, .refusal_action = "approval.refused"},
	{"approvals.justify", PERM_EXEC, WRITES, "id:s! why:s!",
         .handle = handle_approvals_justify},
	{"approvals.revoke", OWNERS_OR_APPROVERS, WRITES, "id:s!",
         .answer = answer_approvals_revoke, .refusal_action = "approval.refused"},

	{"runbook.add", PERM_EXEC, WRITES,
         "command:y! to:l! agents:b params:o cwd:y " RUNBOOK_PARAMS, .handle = handle_runbook_add},
	{"runbook.run", PERM_EXEC, WRITES, "values:o read_only:b pause:i " RUNBOOK_PARAMS,
         .handle = handle_runbook_run},
	{"runbook.list", READERS, 0, "", .answer = answer_runbook_list},
	{"runbook.get", READERS, 0, "name:s!", .answer = answer_runbook_get},
	{"runbook.delete", OWNERS_OR_APPROVERS, WRITES, "name:s!", .answer = answer_runbook_delete},

	{"runs.list", READERS, 0, RUN_FILTERS " with_output:b fold:b except_kind:s " PAGING,
         .handle = handle_runs_list},
	{"runs.timeline", READERS, 0, RUN_FILTERS " buckets:i except_kind:s",
         .handle = handle_runs_timeline},
	{"runs.redact", PERM_ADMIN, WHOLE_SERVICE | WRITES,
         "id:i ids:s note:s dry_run:b before:i " RUN_FILTERS, .handle = handle_runs_redact},
	{"chats.list", READERS, 0, "user:s limit:i", .handle = handle_chats_list},
	{"chats.stop", PERM_ADMIN, WHOLE_SERVICE | WRITES, "chat:s! user:s",
         .answer = answer_chats_stop},
	{"chats.resume", PERM_ADMIN, WHOLE_SERVICE | WRITES, "chat:s! user:s",
         .answer = answer_chats_resume},
	{"audit.list", PERM_AUDIT, 0, "user:s action:s target:s since:s until:s search:s " PAGING,
         .handle = handle_audit_list},
	{"audit.verify", PERM_AUDIT, WHOLE_SERVICE, "head:s", .handle = handle_audit_verify},

	{"group.list", READERS, 0, "", .answer = answer_group_list},
	{"group.get", READERS, 0, "name:s!", .answer = answer_group_get},
	{"group.add", PERM_ADMIN, WRITES, "name:s! vm:s! runtime:s " GROUP_SETTINGS,
         .operate = group_add},
	{"group.edit", PERM_ADMIN, WRITES, "name:s! " GROUP_SETTINGS, .operate = group_edit},
	{"group.grant", PERM_ADMIN, WRITES, "name:s! subject:s!", .operate = group_grant},
	{"group.revoke", PERM_ADMIN, WRITES, "name:s! subject:s!", .operate = group_revoke},
	{"group.check", PERM_ADMIN, WRITES, "name:s!", .operate = group_check},
	{"group.delete", PERM_ADMIN, WRITES, "name:s! force:b forget:b", .operate = group_delete},
	{"image.list", READERS, 0, "group:s", .answer = answer_image_list},
	{"image.import", PERM_EXEC, WRITES, ASSET " size:i! source:s",
         .handle = handle_image_import},
	{"image.pull", PERM_EXEC, WRITES, ASSET " reference:s!", .operate = image_pull},
	{"image.adopt", PERM_ADMIN, WRITES, ASSET " reference:s!", .operate = image_adopt},
	{"image.login", PERM_ADMIN, WRITES, "group:s! registry:s! user:s! password:y!",
         .operate = image_login},
	{"image.logout", PERM_ADMIN, WRITES, "group:s! registry:s!", .operate = image_logout},
	{"image.delete", PERM_EXEC, WRITES, ASSET, .operate = image_delete},
	{"snapshot.list", READERS, 0, "group:s", .answer = answer_snapshot_list},
	{"snapshot.delete", PERM_EXEC, WRITES, ASSET, .operate = snapshot_delete},
	{"volume.list", READERS, 0, "group:s", .answer = answer_volume_list},
	{"volume.add", PERM_EXEC, WRITES,
         ASSET " exclusive:b directory:s read_only:b shared:b private:b", .operate = volume_add},
	{"volume.delete", PERM_EXEC, WRITES, ASSET, .operate = volume_delete},
	{"box.list", READERS, 0, "group:s", .answer = answer_box_list},
	{"box.get", READERS, 0, "name:s!", .answer = answer_box_get},
	{"box.create", PERM_EXEC, WRITES,
         "name:s! group:s! image:s snapshot:s tier:s volumes:l shared:b ticket:t " BOX_TIMERS,
         .operate = box_create},
	{"box.suspend", PERM_EXEC, WRITES, "name:s! mode:s ticket:t", .operate = box_suspend},
	{"box.resume", PERM_EXEC, WRITES, "name:s! ticket:t", .operate = box_resume},
	{"box.snapshot", PERM_EXEC, WRITES, "name:s! snapshot:s! ticket:t",
         .operate = box_snapshot},
	{"box.delete", PERM_EXEC, WRITES, "name:s! ticket:t", .operate = box_delete},
	{"box.upload", PERM_EXEC, 0, "path:y! input:y size:i allow_markers:b " STREAM_PARAMS,
         .handle = handle_box_upload,
         .run = &(const struct asked_run){&put_kind, "name", BOX_PREFIX}},
	{"box.download", PERM_EXEC, 0, "path:y! " STREAM_PARAMS, .handle = handle_box_download,
         .run = &(const struct asked_run){&read_kind, "name", BOX_PREFIX}},
	{"box.shell", PERM_EXEC, 0, "term:s rows:i columns:i " STREAM_PARAMS,
         .handle = handle_box_shell,
         .run = &(const struct asked_run){&shell_kind, "name", BOX_PREFIX}},
	{"box.expose", PERM_EXEC, WRITES, "name:s! port:i! anonymous:b",
         .handle = handle_box_expose},
	{"box.unexpose", PERM_EXEC, WRITES, "name:s! port:i!", .handle = handle_box_unexpose},
	{"box.exposed", READERS, 0, "name:s", .answer = answer_box_exposed},

	{"workspace.exec", PERM_EXEC, 0, "command:y! timeout:i why:s cwd:y ticket:t " WATCH_PARAMS,
         .handle = handle_workspace_exec},
	{"workspace.read", PERM_EXEC, 0,
         "path:y! offset:i length:i tail_lines:i ticket:t " WATCH_PARAMS,
         .handle = handle_workspace_file},
	{"workspace.write", PERM_EXEC, 0, "path:y! input:y! ticket:t " WATCH_PARAMS,
         .handle = handle_workspace_file},
	{"workspace.export", PERM_EXEC, 0, "path:s!", .handle = handle_workspace_export},
	{"workspace.list", READERS, 0, "", .answer = answer_workspace_list},
	{"workspace.programs", READERS, 0, "", .answer = answer_workspace_programs},
	{"workspace.delete", READERS, WRITES, "name:s!", .handle = handle_workspace_delete},
	{"workspace.exports", READERS, 0, "export:s", .handle = handle_workspace_exports},
	{"workspace.download", READERS, 0, "export:s! " WATCH_PARAMS,
         .handle = handle_workspace_download},

	{"pulls.propose", PERM_EXEC, 0, "title:s! base:s " PULL_PARAMS,
         .handle = handle_pulls_propose},
	{"pulls.update", PERM_EXEC, 0, "title:s number:i push:b " PULL_PARAMS,
         .handle = handle_pulls_update},
	{"pulls.list", READERS, 0, "fixes:s repository:s limit:i", .handle = handle_pulls_list},
	{"pulls.get", READERS, 0, "name:s!", .handle = handle_pulls_get},

	{"egress.get", READERS, 0, "group:s!", .operate = egress_get},
	{"egress.set", PERM_ADMIN, WRITES,
         "group:s! mode:s https_only:b private_network:b open_workspaces:b", .operate = egress_set},
	{"egress.allow", PERM_ADMIN, WRITES, "group:s! hosts:l!", .operate = egress_allow},
	{"egress.block", PERM_ADMIN, WRITES, "group:s! hosts:l!", .operate = egress_block},
	{"egress.forget", PERM_ADMIN, WRITES, "group:s! hosts:l!", .operate = egress_forget},
	{"egress.inject", PERM_ADMIN, WRITES, "group:s! host:s! header:s! value:y!",
         .operate = egress_inject},
	{"egress.revoke", PERM_ADMIN, WRITES, "group:s! host:s! header:s!",
         .operate = egress_revoke},
	{"egress.denials", PERM_EXEC, 0, "name:s!", .operate = egress_denials},

	{"settings.list", PERM_AUDIT, 0, "", .answer = answer_settings_list},
	{"settings.set", ADMINS_OR_APPROVERS, WHOLE_SERVICE | WRITES, "name:s! value:s!",
         .answer = answer_settings_change},
	{"settings.unset", PERM_ADMIN, WHOLE_SERVICE | WRITES, "name:s!",
         .answer = answer_settings_change},
	{"role.list", PERM_AUDIT, 0, "", .answer = answer_role_list},
	{"role.grant", PERM_ADMIN, WHOLE_SERVICE | WRITES,
         "subject:s! role:s! tags:l policy:s read_only:b keep_limits:b",
         .handle = handle_role_grant},
	{"role.revoke", PERM_ADMIN, WHOLE_SERVICE | WRITES, "subject:s! role:s!",
         .answer = answer_role_revoke},
	{"backup", PERM_ADMIN, WHOLE_SERVICE | WRITES, "file:s", .handle = handle_backup},
	{"key.rotate", PERM_ADMIN, WHOLE_SERVICE | WRITES, "", .handle = handle_key_rotate},
};

static const struct request *find_request(const char *method)
{
	for (size_t i = 0; i < ARRAY_LEN(requests); i++)
		if (strcmp(requests[i].method, method) == 0)
			return &requests[i];
	return NULL;
}

bool call_is_permitted(const struct call *call, struct error *err)
{
	const struct request *request = call->request;
	struct rights rights = call_rights(call);
	unsigned held = rights_anywhere(&rights) & request->needs;

	if (request->needs == ANYONE || request->run)
		return true;
	if (!held)
		return rights_refuse(&rights,
		                     request->needs & PERM_ADMIN ? PERM_ADMIN : request->needs,
		                     request->method, err);
	if ((request->flags & WHOLE_SERVICE) && !(rights_everywhere(&rights) & held))
		return failure(err, REASON_PERMISSION_DENIED,
		               "%s concerns the whole service, and your grant is limited to tags. "
		               "Ask an administrator without that limit.",
		               request->method);
	return true;
}

static bool holds_some_role(const struct call *call)
{
	struct rights rights = call_rights(call);

	return rights_anywhere(&rights) != 0;
}

void requests_proceed(struct call *call)
{
	const struct request *request = call->request;
	struct error err;

	if (call->service->scheduler->stopping) {
		call_failf(call, REASON_SERVICE_UNAVAILABLE, "The service is stopping.");
		return;
	}
	if (request->run && !holds_some_role(call)) {
		refusal_record_run(call);
		return;
	}
	if (!call_is_permitted(call, &err) || !params_check(request->params, call->params, &err))
		call_end(call, NULL, &err);
	else if (request->answer)
		call_end(call, request->answer(call, &err), &err);
	else if (request->operate)
		call_operate(call, request->operate);
	else
		request->handle(call);
}

void service_dispatch(struct call *call)
{
	call->request = find_request(call->method);
	if (call->request)
		session_identify(call, call->request->flags & STARTS_OTHERS);
	else
		call_failf(call, REASON_INVALID,
		           "The service (version " SANDBOXVM_VERSION
		           ") has no request \"%s\". If sandboxvm was upgraded, restart the "
		           "service.",
		           clip(call->method, 80));
}
