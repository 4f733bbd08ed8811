#include "service/refusal.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "service/requests.h"
#include "service/session.h"
#include "service/watch.h"

void call_refuse(struct call *call, const struct error *err)
{
	const char *target =
		field_text_or(call->params, "id",
	                      field_text_or(call->params, "name",
	                                    field_text_or(call->params, "subject", call->method)));
	const char *action = call->request->refusal_action;
	struct error unusable;

	if (!name_check("target", target + (target[0] == '%'), &unusable))
		target = call->method;
	if (err->reason == REASON_PERMISSION_DENIED &&
	    account_may_record_refusal(call->session->account))
		store_audit_add(call->service->store, call_user(call),
		                action ? action : "request.refused", target, NULL,
		                json_pack("{ss ss}", "request", call->method, "reason",
		                          reason_name(err->reason)),
		                &unusable);
	call_fail(call, err);
}

void call_end(struct call *call, json_t *result, const struct error *err)
{
	if (result)
		call_reply(call, result);
	else if (call->request->flags & WRITES)
		call_refuse(call, err);
	else
		call_fail(call, err);
}

/* NULL unless it is a well-formed name. */
static char *first_target(const struct call *call, const struct asked_run *asked)
{
	const char *given = field_text_or(call->params, asked->target_param, "");
	char *target = xasprintf("%s%.*s", asked->target_prefix ? asked->target_prefix : "",
	                         (int)strcspn(given, ", "), given);
	const char *name = target + (target[0] == '@');
	struct error invalid;

	if (text_starts_with(target, BOX_PREFIX))
		name = target + strlen(BOX_PREFIX);
	if (name_check("target", name, &invalid))
		return target;
	free(target);
	return NULL;
}

/* Takes over target. */
static struct run *blocked_run(const struct call *call, const struct run_kind *kind, char *target,
                               const struct error *why)
{
	const struct actor *actor = &call->session->actor;
	const struct vm *vm = registry_find(&call->service->inventory->registry, target);
	struct run *run = run_new();

	run->vm = target;
	run->target = vm_target(vm);
	run->kind = xstrdup(kind->name);
	run->command = xstrdup("# not recorded: the caller has no role");
	run->user = xstrdup(actor->user);
	run->on_behalf_of = xstrdup(actor->on_behalf_of);
	run->trigger = xstrdup(trigger_names[actor->trigger]);
	run->chat = xstrdup(actor->chat);
	run->status = RUN_BLOCKED;
	run->never_started = true;
	run->reason = why->reason;
	run->message = xstrdup(why->message);
	run->finished_at = clock_wall_ms();
	return run;
}

void refusal_record_run(struct call *call)
{
	const struct run_listener *listener = &call->service->scheduler->listener;
	const struct asked_run *asked = call->request->run;
	char *target = first_target(call, asked);
	struct rights rights = call_rights(call);
	struct error why, unsaved;

	rights_refuse(&rights, PERM_EXEC, target, &why);
	if (!target) {
		call_refuse(call, &why);
		return;
	}

	struct run *run = blocked_run(call, asked->kind, target, &why);

	if (account_may_record_refusal(call->session->account) &&
	    store_run_save(call->service->store, run, &unsaved)) {
		listener->run_changed(listener->context, run);
		watch_follow(call, run);
	} else {
		call_fail(call, &why);
	}
	run_free(run);
}
