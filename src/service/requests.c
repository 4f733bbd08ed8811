/* The one table of requests. Nothing reaches a handler without passing its row. */
#include <string.h>

#include "base/text.h"
#include "service/doctor.h"
#include "service/handle_catalog.h"
#include "service/handle_credential.h"
#include "service/handle_history.h"
#include "service/handle_pull.h"
#include "service/handle_sandbox.h"
#include "service/handle_store.h"
#include "service/handle_stream.h"
#include "service/handle_workspace.h"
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

enum request_flags {
	/* A grant limited to tags doesn't do. Otherwise the handler keeps to the caller's VMs. */
	WHOLE_SERVICE = 1,
	CHANGES = 2,      /* a refusal is audited */
	GATED = 4,        /* for anyone with a role the gate decides; a refusal is a run */
	STARTS_OTHERS = 8 /* needs other people's current groups */
};

#define WATCH_PARAMS "wait:b stream:b with_output:b"
#define ORDER_PARAMS \
	"targets:s! timeout:i why:s break_glass:b read_only:b parallel:i " \
	"stop_on_failure:b " WATCH_PARAMS
#define STREAM_PARAMS "name:s! why:s break_glass:b " WATCH_PARAMS
#define RUN_FILTERS \
	"vm:s user:s status:s trigger:s chat:s verdict:s approved_by:s approval:s kind:s since:s " \
	"until:s search:s"
#define PAGING "limit:i before:i after:i oldest_first:b count:b"
#define BOX_TIMERS "idle_seconds:i delete_after_seconds:i"
#define GROUP_SETTINGS \
	"max_boxes:i max_cores:i max_memory_gib:i max_images:i max_snapshots:i max_volumes:i " \
	"suspend_mode:s " BOX_TIMERS
#define PULL_PARAMS \
	"description:s draft:b fixes:l directory:s repository:s branch:s why:s " \
	"patience_ms:i " WATCH_PARAMS
#define ASSET "group:s! name:s!"
#define UPSERT_PARAMS VM_PARAMS " generate_key:b " SECRET_PARAMS

static const struct request {
	const char *method;
	unsigned needs; /* any one of these permissions */
	unsigned flags;
	void (*handle)(struct call *call);
	const char *params;
} requests[] = {
	{"status", ANYONE, 0, handle_status, ""},
	{"subscribe", ANYONE, 0, handle_subscribe, "only_status:b"},
	{"chat.open", ANYONE, 0, handle_chat_open,
         "chat:s investigation:b on_behalf_of:s scope:s read_only:b"},
	{"stop", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_stop, ""},
	{"doctor", PERM_AUDIT, WHOLE_SERVICE, handle_doctor, ""},

	{"vm.list", READERS, 0, handle_vm_list, "tag:s"},
	{"vm.get", READERS, 0, handle_vm_get, "name:s!"},
	{"vm.add", PERM_REGISTER, CHANGES, handle_vm_upsert, UPSERT_PARAMS},
	{"vm.edit", PERM_ADMIN, CHANGES, handle_vm_upsert, UPSERT_PARAMS},
	{"vm.enable", PERM_ADMIN, CHANGES, handle_vm_switch, "name:s!"},
	{"vm.disable", PERM_APPROVE, CHANGES, handle_vm_switch, "name:s!"},
	{"vm.unpin", PERM_ADMIN, CHANGES, handle_vm_unpin, "name:s!"},
	{"vm.delete", PERM_ADMIN, CHANGES, handle_vm_delete, "name:s!"},
	{"vm.import", PERM_REGISTER, CHANGES, handle_vm_import,
         "credentials:o vms:o! dry_run:b update:b"},
	{"vm.test", PERM_REGISTER, CHANGES, handle_vm_test, "name:s! fingerprint:s known_hosts:y"},

	{"exec", PERM_EXEC, GATED, handle_exec, "command:y! input:y allow_markers:b " ORDER_PARAMS},
	{"read", PERM_EXEC, GATED, handle_file_read,
         "path:y! offset:i length:i tail_bytes:i tail_lines:i " ORDER_PARAMS},
	{"put", PERM_EXEC, GATED, handle_file_put,
         "path:y! input:y! allow_markers:b " ORDER_PARAMS},
	{"classify", READERS, 0, handle_classify, "command:y! targets:s"},
	{"runs.get", READERS, 0, handle_runs_get, "id:i!"},
	{"runs.follow", READERS, 0, handle_runs_follow, "id:i! " WATCH_PARAMS},
	{"runs.cancel", OWNERS_OR_APPROVERS, CHANGES, handle_runs_cancel, "id:i!"},

	{"catalog.list", READERS, 0, handle_catalog_list, ""},
	{"catalog.run", PERM_EXEC, GATED, handle_catalog_run, "scope:s plan:y! " WATCH_PARAMS},
	{"catalog.preview", READERS, 0, handle_catalog_preview, "scope:s! plan:y!"},
	{"scope.list", READERS, 0, handle_scope_list, ""},
	{"scope.get", READERS, 0, handle_scope_get, "name:s!"},
	{"scope.add", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_scope_upsert, SCOPE_PARAMS},
	{"scope.edit", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_scope_upsert, SCOPE_PARAMS},
	{"scope.grant", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_scope_grant,
         "name:s! subject:s!"},
	{"scope.revoke", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_scope_grant,
         "name:s! subject:s!"},
	{"scope.delete", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_scope_delete, "name:s!"},

	{"credential.list", PERM_ADMIN | PERM_AUDIT, WHOLE_SERVICE, handle_credential_list, ""},
	{"credential.add", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_credential_add,
         CREDENTIAL_PARAMS},
	{"credential.grant", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_credential_grant,
         "name:s! subject:s!"},
	{"credential.revoke", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_credential_grant,
         "name:s! subject:s!"},
	{"credential.delete", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_credential_delete,
         "name:s!"},

	{"approvals.list", READERS, 0, handle_approvals_list,
         "all:b state:s user:s vm:s since:s until:s search:s limit:i"},
	{"approvals.get", READERS, 0, handle_approvals_get, "id:s!"},
	{"approvals.approve", PERM_APPROVE, CHANGES | STARTS_OTHERS, handle_approvals_approve,
         "id:s! note:s"},
	{"approvals.deny", PERM_APPROVE, CHANGES, handle_approvals_deny, "id:s! note:s"},
	{"approvals.review", PERM_APPROVE, CHANGES, handle_approvals_review, "id:s! note:s"},
	{"approvals.withdraw", OWNERS_OR_APPROVERS, CHANGES, handle_approvals_withdraw,
         "id:s! note:s"},
	{"approvals.retry", PERM_EXEC, 0, handle_approvals_retry, "id:s! " WATCH_PARAMS},

	{"runs.list", READERS, 0, handle_runs_list, RUN_FILTERS " with_output:b " PAGING},
	{"runs.timeline", READERS, 0, handle_runs_timeline, RUN_FILTERS " buckets:i"},
	{"runs.redact", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_runs_redact,
         "id:i ids:s note:s dry_run:b before:i " RUN_FILTERS},
	{"chats.list", READERS, 0, handle_chats_list, "user:s limit:i"},
	{"chats.stop", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_chat_change, "chat:s! user:s"},
	{"chats.resume", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_chat_change, "chat:s! user:s"},
	{"audit.list", PERM_AUDIT, 0, handle_audit_list,
         "user:s action:s target:s since:s until:s search:s " PAGING},
	{"audit.verify", PERM_AUDIT, WHOLE_SERVICE, handle_audit_verify, "head:s"},

	{"group.list", READERS, 0, handle_group_list, ""},
	{"group.get", READERS, 0, handle_group_get, "name:s!"},
	{"group.add", PERM_ADMIN, CHANGES, handle_sandbox_operation,
         "name:s! vm:s! runtime:s " GROUP_SETTINGS},
	{"group.edit", PERM_ADMIN, CHANGES, handle_sandbox_operation, "name:s! " GROUP_SETTINGS},
	{"group.grant", PERM_ADMIN, CHANGES, handle_sandbox_operation, "name:s! subject:s!"},
	{"group.revoke", PERM_ADMIN, CHANGES, handle_sandbox_operation, "name:s! subject:s!"},
	{"group.check", PERM_ADMIN, CHANGES, handle_sandbox_operation, "name:s!"},
	{"group.delete", PERM_ADMIN, CHANGES, handle_sandbox_operation, "name:s! force:b forget:b"},
	{"image.list", READERS, 0, handle_asset_list, "group:s"},
	{"image.import", PERM_EXEC, CHANGES, handle_image_import, ASSET " size:i! source:s"},
	{"image.pull", PERM_EXEC, CHANGES, handle_sandbox_operation, ASSET " reference:s!"},
	{"image.adopt", PERM_ADMIN, CHANGES, handle_sandbox_operation, ASSET " reference:s!"},
	{"image.login", PERM_ADMIN, CHANGES, handle_sandbox_operation,
         "group:s! registry:s! user:s! password:y!"},
	{"image.logout", PERM_ADMIN, CHANGES, handle_sandbox_operation, "group:s! registry:s!"},
	{"image.delete", PERM_EXEC, CHANGES, handle_sandbox_operation, ASSET},
	{"snapshot.list", READERS, 0, handle_asset_list, "group:s"},
	{"snapshot.delete", PERM_EXEC, CHANGES, handle_sandbox_operation, ASSET},
	{"volume.list", READERS, 0, handle_asset_list, "group:s"},
	{"volume.add", PERM_EXEC, CHANGES, handle_sandbox_operation,
         ASSET " exclusive:b directory:s read_only:b shared:b private:b"},
	{"volume.delete", PERM_EXEC, CHANGES, handle_sandbox_operation, ASSET},
	{"box.list", READERS, 0, handle_box_list, "group:s"},
	{"box.get", READERS, 0, handle_box_get, "name:s!"},
	{"box.create", PERM_EXEC, CHANGES, handle_sandbox_operation,
         "name:s! group:s! image:s snapshot:s tier:s volumes:l shared:b " BOX_TIMERS},
	{"box.suspend", PERM_EXEC, CHANGES, handle_sandbox_operation, "name:s! mode:s"},
	{"box.resume", PERM_EXEC, CHANGES, handle_sandbox_operation, "name:s!"},
	{"box.snapshot", PERM_EXEC, CHANGES, handle_sandbox_operation, "name:s! snapshot:s!"},
	{"box.delete", PERM_EXEC, CHANGES, handle_sandbox_operation, "name:s!"},
	{"box.upload", PERM_EXEC, GATED, handle_box_upload,
         "path:y! input:y size:i allow_markers:b " STREAM_PARAMS},
	{"box.download", PERM_EXEC, GATED, handle_box_download, "path:y! " STREAM_PARAMS},
	{"box.shell", PERM_EXEC, GATED, handle_box_shell, "term:s rows:i columns:i " STREAM_PARAMS},
	{"box.expose", PERM_EXEC, CHANGES, handle_box_expose, "name:s! port:i! anonymous:b"},
	{"box.unexpose", PERM_EXEC, CHANGES, handle_box_unexpose, "name:s! port:i!"},
	{"box.exposed", READERS, 0, handle_box_exposed, "name:s"},

	{"workspace.exec", PERM_EXEC, 0, handle_workspace_exec,
         "command:y! timeout:i why:s " WATCH_PARAMS},
	{"workspace.read", PERM_EXEC, 0, handle_workspace_file,
         "path:y! offset:i length:i tail_lines:i " WATCH_PARAMS},
	{"workspace.write", PERM_EXEC, 0, handle_workspace_file, "path:y! input:y! " WATCH_PARAMS},
	{"workspace.export", PERM_EXEC, 0, handle_workspace_export, "path:s!"},
	{"workspace.list", READERS, 0, handle_workspace_list, ""},
	{"workspace.programs", READERS, 0, handle_workspace_programs, ""},
	{"workspace.delete", READERS, CHANGES, handle_workspace_delete, "name:s!"},
	{"workspace.exports", READERS, 0, handle_workspace_exports, "export:s"},
	{"workspace.download", READERS, 0, handle_workspace_download, "export:s! " WATCH_PARAMS},

	{"pulls.propose", PERM_EXEC, 0, handle_pulls_propose, "title:s! base:s " PULL_PARAMS},
	{"pulls.update", PERM_EXEC, 0, handle_pulls_propose,
         "title:s number:i push:b " PULL_PARAMS},
	{"pulls.list", READERS, 0, handle_pulls_list, "fixes:s repository:s limit:i"},
	{"pulls.get", READERS, 0, handle_pulls_get, "name:s!"},

	{"egress.get", READERS, 0, handle_sandbox_operation, "group:s!"},
	{"egress.set", PERM_ADMIN, CHANGES, handle_sandbox_operation,
         "group:s! mode:s https_only:b private_network:b open_workspaces:b"},
	{"egress.allow", PERM_ADMIN, CHANGES, handle_sandbox_operation, "group:s! hosts:l!"},
	{"egress.block", PERM_ADMIN, CHANGES, handle_sandbox_operation, "group:s! hosts:l!"},
	{"egress.forget", PERM_ADMIN, CHANGES, handle_sandbox_operation, "group:s! hosts:l!"},
	{"egress.inject", PERM_ADMIN, CHANGES, handle_sandbox_operation,
         "group:s! host:s! header:s! value:y!"},
	{"egress.revoke", PERM_ADMIN, CHANGES, handle_sandbox_operation,
         "group:s! host:s! header:s!"},
	{"egress.denials", PERM_EXEC, 0, handle_sandbox_operation, "name:s!"},

	{"settings.list", PERM_AUDIT, 0, handle_settings_list, ""},
	{"settings.set", ADMINS_OR_APPROVERS, WHOLE_SERVICE | CHANGES, handle_settings_change,
         "name:s! value:s!"},
	{"settings.unset", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_settings_change, "name:s!"},
	{"role.list", PERM_AUDIT, 0, handle_role_list, ""},
	{"role.grant", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_role_grant,
         "subject:s! role:s! tags:l policy:s read_only:b keep_limits:b"},
	{"role.revoke", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_role_revoke,
         "subject:s! role:s!"},
	{"backup", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_backup, "file:s"},
	{"key.rotate", PERM_ADMIN, WHOLE_SERVICE | CHANGES, handle_key_rotate, ""},
};

static const struct request *find_request(const char *method)
{
	for (size_t i = 0; i < ARRAY_LEN(requests); i++)
		if (strcmp(requests[i].method, method) == 0)
			return &requests[i];
	return NULL;
}

void call_refuse(struct call *call, const struct error *err)
{
	const char *target =
		field_text_or(call->params, "id",
	                      field_text_or(call->params, "name",
	                                    field_text_or(call->params, "subject", call->method)));
	const char *action = text_starts_with(call->method, "approvals.") ? "approval.refused"
	                                                                  : "request.refused";
	struct error unusable;

	if (!name_check("target", target + (target[0] == '%'), &unusable))
		target = call->method;
	if (err->reason == REASON_PERMISSION_DENIED &&
	    account_may_record_refusal(call->session->account))
		store_audit_add(call->service->store, call_user(call), action, target, NULL,
		                json_pack("{ss ss}", "request", call->method, "reason",
		                          reason_name(err->reason)),
		                &unusable);
	call_fail(call, err);
}

static bool is_permitted(const struct request *request, const struct call *call, struct error *err)
{
	struct rights rights = call_rights(call);
	unsigned held = rights_anywhere(&rights) & request->needs;

	if (request->needs == ANYONE || (request->flags & GATED))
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
	const struct request *request = find_request(call->method);
	struct error err;

	if (call->service->scheduler->stopping)
		call_failf(call, REASON_SERVICE_UNAVAILABLE, "The service is stopping.");
	else if ((request->flags & GATED) && !holds_some_role(call))
		refusal_record_run(call);
	else if (!is_permitted(request, call, &err))
		(request->flags & CHANGES ? call_refuse : call_fail)(call, &err);
	else if (!params_check(request->params, call->params, &err))
		call_fail(call, &err);
	else
		request->handle(call);
}

void service_dispatch(struct call *call)
{
	const struct request *request = find_request(call->method);

	if (request)
		session_identify(call, request->flags & STARTS_OTHERS);
	else
		call_failf(call, REASON_INVALID,
		           "The service (version " SANDBOXVM_VERSION
		           ") has no request \"%.80s\". If sandboxvm was upgraded, restart the "
		           "service.",
		           call->method);
}
