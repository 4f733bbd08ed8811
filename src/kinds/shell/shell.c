#include "kinds/shell/shell.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/json.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "core/scheduler/job.h"
#include "kinds/shell/terms.h"

enum {
	LONGEST_TERM = 64,
	NONCE_BYTES = 12,
};

ORDER_LAYOUT(shell_order, SHELL_FIELDS);

static bool is_terminal_name(const char *name)
{
	size_t len =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._");

	return len && len <= LONGEST_TERM && !name[len];
}

static bool parse_terminal(struct shell_order *shell, const json_t *params, struct error *err)
{
	const char *term = field_text_or(params, "term", "");
	int64_t rows = field_int(params, "rows", 0), columns = field_int(params, "columns", 0);

	if (rows < 0 || rows > UINT16_MAX || columns < 0 || columns > UINT16_MAX)
		return failure(err, REASON_INVALID, "rows and columns must be from 0 to %d.",
		               UINT16_MAX);
	shell->term = xstrdup(is_terminal_name(term) ? term : "xterm");
	shell->rows = rows ? (int)rows : 24;
	shell->columns = columns ? (int)columns : 80;
	return true;
}

static bool parse_time(struct order *order, const struct config *config, bool in_box,
                       const json_t *params, struct error *err)
{
	const struct shell_order *shell = order->own;
	enum setting limit = in_box ? SETTING_BOX_SHELL_SECONDS : SETTING_SHELL_SECONDS_MAX;
	int64_t most = config_int(config, limit);
	int64_t usual = config_int(config, SETTING_WRITE_SHELL_SECONDS);
	int64_t seconds = field_int(params, "seconds", shell->write && usual < most ? usual : most);

	if (seconds < 1 || seconds > most)
		return failure(err, REASON_INVALID,
		               "A shell's time must be from 1 to %" PRId64 " s (%s). Change --for.",
		               most, setting_name(limit));
	order->timeout_seconds = (int)seconds;
	return true;
}

static bool parse_text(struct order *order, const json_t *params, struct error *err)
{
	struct shell_order *shell = order->own;

	shell->has_command = field_given(params, "command");
	if (shell->has_command)
		return order_parse_text(params, "command", MAX_COMMAND_BYTES, &order->text, err);
	order->text = xstrdup(shell->write ? "interactive shell --write" : "interactive shell");
	return true;
}

static bool parse(struct order *order, const struct config *config, bool in_box,
                  const json_t *params, struct error *err)
{
	struct shell_order *shell = order->own;

	shell->write = field_bool(params, "write");
	shell->nonce = random_hex(NONCE_BYTES);
	order->streamed = true;
	if (!parse_terminal(shell, params, err))
		return false;
	if (!parse_time(order, config, in_box, params, err))
		return false;
	if (!order_parse_purpose(order, params, err))
		return false;
	if (shell->write && !order->justification)
		return failure(err, REASON_INVALID,
		               "--write needs --why, so that the approver knows what it is for.");
	if (!order_parse_directory(order, params, err))
		return false;
	return parse_text(order, params, err);
}

struct order *shell_order(const struct config *config, bool in_box, const json_t *params,
                          struct error *err)
{
	struct order *order = order_new(&shell_kind, 0);

	if (parse(order, config, in_box, params, err))
		return order;
	order_free(order);
	return NULL;
}

/* The classifier applies the site's rules. Beyond that, a shell is code that can't be read. */
static void judge(struct order *order, enum dialect dialect, const struct judge_site *site,
                  struct judgement *judgement)
{
	const struct shell_order *shell = order->own;

	order_classify(order, order->text, &order->input, dialect, site, judgement);
	if (!shell->has_command)
		judgement->mark_count = 0;
	judgement_overrule(judgement, VERDICT_DESTRUCTIVE,
	                   xstrdup(shell->write ? "anything can be typed in a shell that can write"
	                                        : "anything can be typed in an interactive shell"));
}

static bool refuse_for_lack_of_guard(const char *vm, const char *cause, struct error *why)
{
	struct buf line = {0};
	struct error lack;

	text_escape(&line, cause, strlen(cause), 0);
	hold_for_lack_of_guard("A read-only shell needs the guard", vm, clip(buf_str(&line), 500),
	                       &lack);
	buf_free(&line);
	return failure(why, REASON_FORBIDDEN,
	               "%s. To ask for a shell without it: sandboxvm shell %s --write --why TEXT",
	               lack.message, vm);
}

static bool check_can_be_guarded(const struct gate_question *question, struct error *why)
{
	const struct vm *vm = route_target(&question->route);
	const char *absent;

	if (gate_judgement(question)->escalates)
		return failure(why, REASON_FORBIDDEN,
		               "The command escalates privileges, which a read-only shell can't. "
		               "Add --write --why TEXT to ask for one that can.");
	if (vm_guard(vm, &absent) == GUARD_ABSENT)
		return refuse_for_lack_of_guard(vm->name, absent, why);
	return true;
}

static bool opens_unasked(const struct gate_question *question, struct error *why)
{
	const struct judgement *judgement = gate_judgement(question);
	const struct shell_order *shell = question->order->own;
	bool guarded = shell_is_guarded(question);
	const char *stays = guarded ? "; it will run under the guard" : "";

	if (shell->write)
		return failure(why, REASON_NEEDS_APPROVAL, "%s%s%s%s", judgement->why,
		               route_target(&question->route)->allow_sudo ? " and use sudo" : "",
		               judgement->site_why ? ", and " : "",
		               judgement->site_why ? judgement->site_why : "");
	if (judgement->site == SITE_HOLD)
		return failure(why, REASON_NEEDS_APPROVAL, "%s%s", judgement->site_why, stays);
	if (question_policy(question) != POLICY_OPEN)
		return failure(why, REASON_NEEDS_APPROVAL, "%s, and the policy is reviewed%s",
		               judgement->why, stays);
	if (guarded && judgement->site_limits_reads)
		return failure(why, REASON_NEEDS_APPROVAL,
		               "%s, and the guard can't keep it from reading what a site rule "
		               "covers%s",
		               judgement->why, stays);
	return true;
}

static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	if (!check_is_free_person(question, "open a shell", why))
		return GATE_REFUSE;
	if (!check_verdict(question, why))
		return GATE_REFUSE;
	/* A sandbox has no guard, and no site rule sees what is typed. */
	if (question->box_target.host) {
		error_set(why, REASON_NEEDS_APPROVAL, "%s", gate_judgement(question)->why);
		return hold_unless_contained(question, why);
	}
	if (shell_is_guarded(question) && !check_can_be_guarded(question, why))
		return GATE_REFUSE;
	return opens_unasked(question, why) ? GATE_RUN : GATE_HOLD;
}

static void describe(struct kind_state *state UNUSED, const struct order *order, json_t *request)
{
	const struct shell_order *shell = order->own;

	set_bool(request, "write", shell->write);
}

static enum run_cap cap(const struct gate_question *question)
{
	return question->box_target.host ? RUN_CAP_BOX_SHELLS : RUN_CAP_SHELLS;
}

static bool may_go_on(const struct job *job, const struct gate_question *question,
                      struct error *why)
{
	const struct vm *vm = route_target(&question->route);

	if (!job->attempt || attempt_terms(job->attempt)->guarded)
		return true;
	if (shell_is_guarded(question))
		return failure(why, REASON_VM_CHANGED, "%s is strict again.", vm->name);
	if (attempt_terms(job->attempt)->escalates && !vm->allow_sudo)
		return failure(why, REASON_VM_CHANGED, "%s no longer allows sudo.", vm->name);
	return true;
}

static void explain_end(const struct job *job, const struct ssh_result *result, struct error *why)
{
	if (result->outcome == SSH_TIMED_OUT)
		error_set(why, REASON_TIMEOUT,
		          "The shell's time is up. Open another, perhaps with a longer --for.");
	if (result->outcome == SSH_GUARD_UNABLE && !job->stop)
		refuse_for_lack_of_guard(job->run->vm, result->guard.text, why);
}

const struct run_kind shell_kind = {
	.name = "shell",
	.own = &shell_order_layout,
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide,
	.judge = judge,
	.waits = true,
	.describe = describe,
	.no_retry =
		"needs its terminal or its file, so it can't be retried. Run the command again.",
	.after_expiry = "nothing ran. Run the command again.",
	.complete_terms = shell_complete_terms,
	.interactive = true,
	.cap = cap,
	.may_go_on = may_go_on,
	.explain_end = explain_end,
	.most_stored = MAX_STORED_SHELL,
};
