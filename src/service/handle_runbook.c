/* Adding, showing, running and removing runbooks, and revoking any standing approval. */
#include <stdlib.h>

#include "base/text.h"
#include "core/approvals/runbooks.h"
#include "core/approvals/standing.h"
#include "core/helpers/judge.h"
#include "core/policy/order_parse.h"
#include "core/store/visibility.h"
#include "kinds/command/command.h"
#include "kinds/runbook/runbook.h"
#include "service/handlers.h"
#include "service/judging.h"
#include "service/session.h"

/* An order whose text the judge has to check or write before it can be classified. */
struct drafting {
	struct judging judging;
	struct runbook_form form;
	struct error failure;
};

static void clear_drafting(struct judging *judging)
{
	runbook_form_clear(&((struct drafting *)judging)->form);
}

static bool expand_targets(const struct call *call, struct strlist *names, struct error *err)
{
	struct rights rights = call_rights(call);

	return registry_expand(&call->service->inventory->registry, &rights,
	                       field_text(call->params, "targets"), names, err);
}

static bool examine(struct judging *judging)
{
	return runbook_examine(judging->order, judging->masks,
	                       &((struct drafting *)judging)->failure);
}

static void submit_examined(struct judging *judging)
{
	const struct error *failure = &((struct drafting *)judging)->failure;

	if (failure->reason)
		call_fail(judging->call, failure);
	else
		judging_submit(judging);
}

void handle_runbook_add(struct call *call)
{
	static const struct judging_type type = {
		.may_join = true, .draft = examine, .judged = submit_examined};
	struct strlist targets = {0};
	struct order *order = NULL;
	struct error err;

	if (expand_targets(call, &targets, &err))
		order = order_parse(call->service->config, &runbook_kind, call->params, &err);
	if (order)
		judging_start(xcalloc(1, sizeof(struct drafting)), &type, call, order, &targets);
	else
		call_fail(call, &err);
	strlist_free(&targets);
}

/* There is no line to record, so a comment takes its place. */
static void refuse_on_record(struct order *order, const struct error *why)
{
	order_refuse_unread(order, why);
	free(order->summary.command);
	order->summary.command = xasprintf("# the runbook %s, which was refused", order->runbook);
}

static bool write_line(struct judging *judging)
{
	struct drafting *drafting = (struct drafting *)judging;
	struct runbook_line line;

	if (drafting->failure.reason)
		return false;
	if (!judge_runbook(&drafting->form, &line, &drafting->failure))
		return false;
	judging->order->text = xstrdup(line.text);
	runbook_line_clear(&line);
	return true;
}

static void submit_written(struct judging *judging)
{
	const struct error *failure = &((struct drafting *)judging)->failure;

	if (failure->reason) {
		judging->order->text = xstrdup("");
		refuse_on_record(judging->order, failure);
	}
	judging_submit(judging);
}

static bool take_runbook(const struct call *call, struct order *order, struct runbook_form *form,
                         struct error *err)
{
	struct approvals *approvals = call->service->approvals;
	struct rights rights = call_rights(call);
	const struct approval *version = runbook_to_run(approvals, &rights, order->runbook, err);

	if (!version)
		return false;
	if (rights.read_only || order->read_only)
		return failure(err, REASON_READ_ONLY,
		               "Rejected, since a read-only context can't run a runbook.");

	struct order *runbook = approvals_order(approvals, version);
	bool ok = runbook_read_values(runbook, json_object_get(call->params, "values"), form, err);

	if (ok)
		ok = runbook_bind(runbook, order, err);
	order->runbook_version = xstrdup(version->id);
	order_free(runbook);
	return ok;
}

void handle_runbook_run(struct call *call)
{
	static const struct judging_type type = {
		.draft = write_line, .judged = submit_written, .clear = clear_drafting};
	struct drafting *drafting = xcalloc(1, sizeof(*drafting));
	struct error *err = &drafting->failure;
	struct strlist targets = {0};
	struct order *order = NULL;

	if (!expand_targets(call, &targets, err))
		goto failed;
	order = order_parse_common(call->service->config, &command_kind, call->params, err);
	if (!order)
		goto failed;
	order->runbook = xstrdup(field_text(call->params, "name"));
	take_runbook(call, order, &drafting->form, err);
	/* A slip of the hand is only answered. Any other refusal goes on record. */
	if (err->reason == REASON_NOT_FOUND || err->reason == REASON_INVALID)
		goto failed;
	judging_start(&drafting->judging, &type, call, order, &targets);
	strlist_free(&targets);
	return;
failed:
	call_fail(call, err);
	runbook_form_clear(&drafting->form);
	free(drafting);
	order_free(order);
	strlist_free(&targets);
}

/* Nobody learns of a VM through a runbook. */
static json_t *visible_targets(const struct call *call, const struct approval *version)
{
	struct rights rights = call_rights(call);
	json_t *names = json_array();
	const json_t *target;
	size_t i;

	json_array_foreach (version->targets, i, target) {
		const struct vm *vm = registry_find(&call->service->inventory->registry,
		                                    field_text(target, "name"));

		if (vm ? rights_on(&rights, vm) : rights_everywhere(&rights))
			json_array_append(names, json_object_get(target, "name"));
	}
	return names;
}

static void copy_member(json_t *object, const char *key, const json_t *from, const char *from_key)
{
	const json_t *value = json_object_get(from, from_key);

	json_object_set_new(object, key, value ? json_deep_copy(value) : json_array());
}

static json_t *describe(const struct call *call, const struct approval *version)
{
	const struct approval *pending =
		runbook_pending(call->service->approvals, version->runbook);
	struct rights rights = call_rights(call);
	json_t *object = json_object();

	set_text(object, "name", version->runbook);
	set_text(object, "state", pending ? "pending" : standing_names[version->standing]);
	set_text(object, "message", version->standing_message);
	set_text(object, "command", version->command);
	copy_member(object, "params", version->runbook_terms, "params");
	json_object_set_new(object, "targets", visible_targets(call, version));
	copy_member(object, "asked_targets", version->runbook_terms, "targets");
	copy_member(object, "to", version->runbook_terms, "to");
	set_bool(object, "agents", field_bool(version->runbook_terms, "agents"));
	set_text(object, "cwd", version->cwd);
	set_int(object, "timeout_seconds", version->timeout_seconds);
	set_int(object, "parallel", version->parallel);
	set_bool(object, "stop_on_failure", version->stop_on_failure);
	set_text(object, "author", version->requested_by);
	set_text(object, "justification", version->justification);
	set_text(object, "approval", version->id);
	copy_member(object, "approved_by", version->standing_basis, "approved_by");
	set_time(object, "approved_at", version->closed_at);
	set_text(object, "pending_request", pending ? pending->id : NULL);
	set_bool(object, "can_run",
	         !pending && version->standing == STANDING_ACTIVE && !rights.read_only &&
	                 runbook_is_granted(version, &rights));
	return object;
}

static bool may_see(const struct call *call, const struct approval *version)
{
	struct rights rights = call_rights(call);
	struct visibility visibility;

	if (runbook_is_granted(version, &rights))
		return true;
	if (rights.agent)
		return false;
	call_visibility(call, &visibility);

	bool is_visible = visibility_has_approval(&visibility, version);

	visibility_clear(&visibility);
	return is_visible;
}

/* The approved version, or else the first request; NULL if the caller may see none. */
static const struct approval *find_visible(const struct call *call, const char *name)
{
	const struct approval *version = standing_find_runbook(call->service->approvals, name);

	if (!version)
		version = runbook_pending(call->service->approvals, name);
	return version && may_see(call, version) ? version : NULL;
}

static void add_names(struct strlist *names, struct approval *const *approvals, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (approvals[i]->runbook)
			strlist_add_once(names, approvals[i]->runbook);
}

json_t *answer_runbook_list(struct call *call, struct error *err UNUSED)
{
	const struct approvals *approvals = call->service->approvals;
	struct strlist names = {0};

	add_names(&names, approvals->kept, approvals->kept_count);
	add_names(&names, approvals->open, approvals->open_count);
	strlist_sort(&names);
	for (size_t i = 0; i < names.len; i++) {
		const struct approval *version = find_visible(call, names.items[i]);

		if (version)
			call_item(call, describe(call, version));
	}
	strlist_free(&names);
	return json_object();
}

json_t *answer_runbook_get(struct call *call, struct error *err)
{
	const char *name = field_text(call->params, "name");
	const struct approval *version = find_visible(call, name);

	if (version)
		return describe(call, version);
	runbook_refuse_unknown(name, err);
	return NULL;
}

json_t *answer_runbook_delete(struct call *call, struct error *err)
{
	const char *name = field_text(call->params, "name");
	struct rights rights = call_rights(call);

	if (!runbook_remove(call->service->approvals, &rights, name, err))
		return NULL;
	return json_pack("{ss ss}", "name", name, "state", standing_names[STANDING_REMOVED]);
}

json_t *answer_approvals_revoke(struct call *call, struct error *err)
{
	struct approvals *approvals = call->service->approvals;
	const char *id = field_text(call->params, "id");
	struct rights rights = call_rights(call);

	if (!standing_revoke(approvals, &rights, clip(id, 64), err))
		return NULL;

	struct approval *approval = approvals_get(approvals, id, err);
	json_t *result = approval ? approval_to_json(approval) : NULL;

	approval_free(approval);
	return result;
}
