#include "kinds/preview/preview.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/script.h"
#include "base/text.h"
#include "core/inventory/question.h"
#include "core/policy/checks.h"
#include "core/policy/enter.h"
#include "core/policy/order_directory.h"
#include "core/policy/verdicts.h"
#include "kinds/command/command.h"
#include "kinds/file/put.h"
#include "kinds/preview/report.h"
#include "protocol/guarded_line.h"

#define PREVIEW_ORDER_FIELDS(X) \
	X(BOOL, sudo) /* of a put */ \
	X(TEXT, path) /* of a put; NULL for a command */ \
	X(BOOL, has_check) \
	X(BOOL, by_decider)

struct preview_order {
	PREVIEW_ORDER_FIELDS(ORDER_MEMBER)
	const struct kinds *kinds;
};

ORDER_LAYOUT(preview_order, PREVIEW_ORDER_FIELDS);

static const char start_text[] =
#include "remote/preview/start.sh.inc"
	;

static const char path_text[] =
#include "remote/file/path.sh.inc"
	;

static const char put_text[] =
#include "remote/preview/put.sh.inc"
	;

bool preview_suits(const struct approval *approval, struct error *why)
{
	const json_t *target;
	size_t i;

	if (!text_equal(approval->kind, command_kind.name) &&
	    !text_equal(approval->kind, put_kind.name))
		return failure(
			why, REASON_FAILED,
			"Request %s is of kind %s, and only a command or a put has a preview. "
			"`sandboxvm approvals show %s` has all that it asks for.",
			approval->id, approval->kind, approval->id);
	if (approval->input_sha256)
		return failure(
			why, REASON_FAILED,
			"The file of request %s is too large for a preview. Decide it by its "
			"size and hash.",
			approval->id);
	json_array_foreach (approval->targets, i, target)
		if (!target_is_box(field_text(target, "name")))
			return true;
	return failure(why, REASON_FAILED,
	               "Request %s is for a sandbox, which has no guard and so no preview. Decide "
	               "it by its text.",
	               approval->id);
}

static char *rehearsed_put(const char *path)
{
	struct buf script = {0};

	script_set(&script, "path", path);
	buf_adds(&script, path_text);
	buf_adds(&script, put_text);
	return buf_take(&script);
}

struct order *preview_order(const struct approvals *approvals, const struct approval *approval,
                            bool by_decider)
{
	int usual_seconds = (int)config_int(approvals->config, SETTING_COMMAND_TIMEOUT);
	struct order *asked = approvals_order(approvals, approval);
	struct order *order = order_new(&preview_kind, asked->timeout_seconds);
	struct preview_order *own = order->own;

	/* More time may be the very thing that needs approval. */
	if (!by_decider && order->timeout_seconds > usual_seconds)
		order->timeout_seconds = usual_seconds;
	own->by_decider = by_decider;
	own->has_check = asked->check != NULL;
	own->kinds = &approvals->inventory->kinds;
	if (asked->kind == &put_kind) {
		const struct file_order *file = asked->own;

		own->path = xstrdup(file->path);
		own->sudo = file->sudo;
	}
	order_inherit(order, asked);
	order->text = xstrdup(asked->text);
	order->script = own->path ? rehearsed_put(own->path) : xstrdup(asked->text);
	order->has_input = asked->has_input;
	buf_add(&order->input, asked->input.data, asked->input.len);
	order->parallel = asked->parallel;
	order_free(asked);
	return order;
}

static void judge(struct order *order, enum dialect dialect, const struct judge_site *site,
                  struct judgement *judgement)
{
	const struct preview_order *own = order->own;

	if (own->path)
		file_judge_writing(order, own->path, own->sudo, site, judgement);
	else
		command_judge(order, dialect, site, judgement);
}

static bool may_ask(const struct gate_question *question, struct error *why)
{
	const struct preview_order *own = question->order->own;

	if (!check_is_free_person(question, "preview a request", why))
		return false;
	return check_permission(question, own->by_decider ? PERM_APPROVE : PERM_EXEC, why);
}

static bool check_target(const struct gate_question *question, struct error *why)
{
	const struct vm *vm = route_target(&question->route);
	const char *cause;

	if (!check_vm(question, why))
		return false;
	if (vm_guard(vm, &cause) == GUARD_ABSENT)
		return failure(why, REASON_FORBIDDEN,
		               "There is no preview on %s, since it has no guard. %s", vm->name,
		               cause);
	return true;
}

/* Code can read whatever the account can, whichever words a rule looks for. */
static bool could_evade_site_rule(const struct gate_question *question)
{
	const struct judgement *judgement = gate_judgement(question);

	return judgement->site == SITE_HOLD || judgement->site_limits_reads;
}

static bool is_among_workspaces(const struct gate_question *question)
{
	const struct preview_order *own = question->order->own;

	return own->kinds->box_targets->has_workspaces(own->kinds->state,
	                                               route_target(&question->route));
}

/* Why guarded code would not run unasked for the requester, or NULL. */
static const char *why_only_for_deciders(const struct gate_question *question)
{
	if (question_policy(question) != POLICY_OPEN)
		return "its policy admits only what is proven to read";
	if (could_evade_site_rule(question))
		return "a site rule limits what may run unasked";
	if (is_among_workspaces(question))
		return "it holds the workspaces";
	return NULL;
}

static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	const struct preview_order *own = question->order->own;
	const char *cause = own->by_decider ? NULL : why_only_for_deciders(question);

	if (!check_verdict(question, why))
		return GATE_REFUSE;
	if (!cause)
		return GATE_RUN;
	error_set(why, REASON_PERMISSION_DENIED,
	          "Only someone who may decide the request can preview it on %s, since %s. Ask an "
	          "approver.",
	          question->target, cause);
	return GATE_REFUSE;
}

/* It never escalates, so it is never given the sudo password. */
static void complete_terms(const struct gate_question *question UNUSED, struct permit_terms *terms)
{
	char *line = guard_whole_line(terms->script, terms->dialect, GUARD_MODE_PREVIEW);
	struct buf script = SECRET_BUF;

	trailer_draw_mark(terms);
	script_set(&script, "sv_trailer", terms->trailer_mark);
	buf_adds(&script, start_text);
	buf_adds(&script, line);
	free_wiped(line);
	free_wiped(terms->script);
	terms->script = buf_take(&script);
	terms->guarded = true;
}

/*
 * The requester and others can read the record. It must not show them what a rule keeps from them,
 * nor the input, which history never has.
 */
static bool prepare(struct job *job, struct error *why UNUSED)
{
	struct gate_question question = job_question(job);
	const struct preview_order *own = question.order->own;
	struct preview_state *state = xcalloc(1, sizeof(*state));

	state->output = SECRET_BUF;
	state->escalates = gate_judgement(&question)->escalates;
	state->has_check = own->has_check;
	state->is_private = question.order->has_input || could_evade_site_rule(&question) ||
	                    is_among_workspaces(&question);
	job->state = state;
	return true;
}

const struct run_kind preview_kind = {
	.name = "preview",
	.own = &preview_order_layout,
	.may_ask = may_ask,
	.check_target = check_target,
	.decide = decide,
	.judge = judge,
	.always_guarded = true,
	.complete_terms = complete_terms,
	.most_stored = MAX_STORED_STDOUT,
	.prepare = prepare,
	.free_state = preview_free_state,
	.take_trailer = preview_take_output,
	.digest = preview_digest,
	.digests_later = true,
	.most_digested = MAX_DIGESTED_BYTES,
};
