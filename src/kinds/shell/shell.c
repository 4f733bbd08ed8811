#include "kinds/shell/shell.h"

#include <string.h>

#include "base/json.h"
#include "base/script.h"
#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "core/scheduler/queue.h"
#include "kinds/box/inside.h"

enum {
	LONGEST_TERM = 64
};

static const char shell_text[] =
#include "remote/box/shell.sh.inc"
	;

static bool is_terminal_name(const char *name)
{
	size_t len =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._");

	return len && len <= LONGEST_TERM && !name[len];
}

struct order *shell_order(const struct config *config, const json_t *params, struct error *err)
{
	const char *term = field_text_or(params, "term", "");
	int64_t rows = field_int(params, "rows", 0), columns = field_int(params, "columns", 0);
	struct buf script = {0};

	if (rows < 0 || rows > UINT16_MAX || columns < 0 || columns > UINT16_MAX) {
		error_set(err, REASON_INVALID, "rows and columns must be from 0 to %d.",
		          UINT16_MAX);
		return NULL;
	}

	struct order *order =
		order_new(&shell_kind, (int)config_int(config, SETTING_BOX_SHELL_SECONDS));

	if (!order_parse_purpose(order, params, err)) {
		order_free(order);
		return NULL;
	}
	script_set(&script, "TERM", is_terminal_name(term) ? term : "xterm");
	script_set_int(&script, "rows", rows ? rows : 24);
	script_set_int(&script, "columns", columns ? columns : 80);
	buf_adds(&script, shell_text);
	order->text = xstrdup("interactive shell");
	order->script = buf_take(&script);
	order->streamed = true;
	return order;
}

/* Even without strict mode, since no site rule sees what is typed. */
static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	if (!check_is_free_person(question, "open a shell", why))
		return GATE_REFUSE;
	if (!check_verdict(question, why))
		return GATE_REFUSE;
	error_set(why, REASON_NEEDS_APPROVAL, "%s", gate_judgement(question)->why);
	return hold_unless_contained(question, why);
}

static void complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	if (question->box_target.host)
		inside_wrap_terminal(question->box_target.box, terms);
}

static bool has_room(const struct job *job, struct error *why)
{
	const struct inventory *inventory = job->scheduler->inventory;
	size_t limit = (size_t)config_int(inventory->config, SETTING_BOX_SHELLS);
	/* Agents open none, so no shell is kept for them. */
	struct share_claim claim = {.shared = inventory->shared};
	struct share_counts held = queue_count_kind(job);

	if (share_allows(&claim, &held, limit) && held.all < limit)
		return true;
	return failure(why, REASON_BUSY,
	               "No further shell can be opened: the limit is %zu (max_box_shells)%s. "
	               "`sandboxvm runs list --status running` shows whose are open.",
	               limit, held.all < limit ? ", and the last is kept for someone else" : "");
}

/* Its record is all that shows what an approved shell was used for. */
static void record_is_full(struct job *job)
{
	struct error why;

	error_set(&why, REASON_TOO_LARGE,
	          "The shell was closed because its record is full (%d bytes). Ask for another, "
	          "and send long output to a file.",
	          MAX_STORED_SHELL);
	job_stop(job, &why);
}

const struct run_kind shell_kind = {
	.name = "shell",
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide,
	.fixed = {VERDICT_DESTRUCTIVE, "anything can be typed in an interactive shell"},
	.waits = true,
	.no_retry =
		"needs its terminal or its file, so it can't be retried. Run the command again.",
	.after_expiry = "nothing ran. Run the command again.",
	.complete_terms = complete_terms,
	.interactive = true,
	.has_room = has_room,
	.most_stored = MAX_STORED_SHELL,
	.record_is_full = record_is_full,
};
