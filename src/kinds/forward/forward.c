#include "kinds/forward/forward.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "core/scheduler/job.h"

#define FORWARD_FIELDS(X) \
	X(TEXT, destination) \
	X(TEXT, nonce) /* keeps equal requests apart, since each client needs a run of its own */

struct forward_order {
	FORWARD_FIELDS(ORDER_MEMBER)
};

ORDER_LAYOUT(forward_order, FORWARD_FIELDS);

static const char metadata_warning[] =
	"This is a link-local address or a cloud's metadata service. Whoever reaches it can "
	"usually take the VM's cloud credentials, which go on working after the tunnel has closed.";

static struct destination destination_of(const struct order *order)
{
	const struct forward_order *forward = order->own;
	struct destination destination = {0};
	struct error checked_before;

	destination_parse(forward->destination, &destination, &checked_before);
	return destination;
}

static bool parse_time(struct order *order, const struct config *config, const json_t *params,
                       struct error *err)
{
	int64_t most = config_int(config, SETTING_FORWARD_MAX_SECONDS);
	int64_t usual = config_int(config, SETTING_FORWARD_SECONDS);
	int64_t seconds = field_int(params, "seconds", usual < most ? usual : most);

	if (seconds < 1 || seconds > most)
		return failure(err, REASON_INVALID,
		               "A tunnel can stay open from 1 s to %s (forward_max_seconds). Ask "
		               "for a time within that.",
		               duration_format(most * 1000).text);
	order->timeout_seconds = (int)seconds;
	return true;
}

static bool parse(struct order *order, const struct config *config, const json_t *params,
                  struct error *err)
{
	struct forward_order *forward = order->own;
	struct destination destination;

	if (!destination_parse(field_text_or(params, "destination", ""), &destination, err))
		return false;
	if (!parse_time(order, config, params, err))
		return false;
	if (!order_parse_purpose(order, params, err))
		return false;
	if (!order->justification)
		return failure(err, REASON_INVALID,
		               "A tunnel needs a reason, for its approver. Give one with --why.");
	forward->destination = destination_format(&destination);
	forward->nonce = random_hex(8);
	order->text = xasprintf("forward %s", forward->destination);
	order->read_only = field_bool(params, "read_only");
	order->streamed = true;
	return true;
}

struct order *forward_order(const struct config *config, const json_t *params, struct error *err)
{
	struct order *order = order_new(&forward_kind, 0);

	if (parse(order, config, params, err))
		return order;
	order_free(order);
	return NULL;
}

/* Site rules see the line `forward HOST:PORT`, without the dot that may end a name. */
static void judge(struct order *order, enum dialect dialect UNUSED, const struct judge_site *site,
                  struct judgement *judgement)
{
	struct destination destination = destination_of(order);
	size_t len = strlen(destination.host);
	struct buf line = {0};

	if (len > 1 && destination.host[len - 1] == '.')
		destination.host[len - 1] = '\0';

	char *text = destination_format(&destination);
	const char *why = destination_is_metadata(&destination)
	                          ? "it opens a tunnel to a link-local or cloud metadata address"
	                          : "anything can be sent through a tunnel";

	buf_adds(&line, "forward ");
	shell_quote(&line, text);
	order_classify(order, line.data, NULL, DIALECT_SH, site, judgement);
	judgement->mark_count = 0;
	judgement->escalates = false;
	judgement_overrule(judgement, VERDICT_DESTRUCTIVE, xstrdup(why));
	buf_free(&line);
	free(text);
}

/* Even without strict mode, since nothing sees what passes. */
static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	const struct judgement *judgement = gate_judgement(question);

	if (!check_is_free_person(question, "open a tunnel", why))
		return GATE_REFUSE;
	if (!check_verdict(question, why))
		return GATE_REFUSE;
	error_set(why, REASON_NEEDS_APPROVAL, "%s", judgement->why);
	if (judgement->site == SITE_HOLD)
		error_set(why, why->reason, "%s, and %s", why->message, judgement->site_why);
	return GATE_HOLD;
}

static void describe(struct kind_state *state UNUSED, const struct order *order, json_t *request)
{
	const struct forward_order *forward = order->own;
	struct destination destination = destination_of(order);

	set_text(request, "destination", forward->destination);
	if (destination_is_metadata(&destination))
		set_text(request, "destination_warning", metadata_warning);
}

static void complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	terms->tunnel = destination_of(question->order);
}

static enum run_cap cap(const struct gate_question *question UNUSED)
{
	return RUN_CAP_FORWARDS;
}

static void record_totals(struct run *run, const struct tunnel_totals *totals)
{
	run->tunnel = json_object();
#define X(name) set_int(run->tunnel, #name, totals->name);
	TUNNEL_TOTALS(X)
#undef X
	/* No command ran, and nothing was its input. */
	run->exit_code = -1;
	run->input_bytes = 0;
}

/* It must not read as a success if none of its connections could be made. */
static void fail_for_destination(struct job *job, const struct tunnel_totals *totals)
{
	const struct forward_order *forward = job->batch->order->own;
	char *cause = tunnel_explain(totals->prohibited ? CLOSED_PROHIBITED : CLOSED_UNREACHABLE,
	                             job->run->vm, forward->destination);
	struct error why;

	error_set(&why, REASON_CONNECT_FAILED, "%s", cause);
	job_set_end(job, RUN_FAILED, &why);
	free(cause);
}

static void conclude(struct job *job, const struct ssh_result *result)
{
	const struct tunnel_totals *totals = &result->tunnel;
	struct error why;

	record_totals(job->run, totals);
	if (result->outcome == SSH_TIMED_OUT) {
		error_set(
			&why, REASON_TIMEOUT,
			"The tunnel has closed at its time limit of %s. To go on, ask for another.",
			duration_format((int64_t)job->run->timeout_seconds * 1000).text);
		job_set_end(job, RUN_TIMEOUT, &why);
	} else if (result->outcome == SSH_EXITED && !totals->connections &&
	           (totals->unreachable || totals->prohibited)) {
		fail_for_destination(job, totals);
	}
}

const struct run_kind forward_kind = {
	.name = "forward",
	.own = &forward_order_layout,
	.may_ask = check_may_use,
	.check_target = check_vm,
	.decide = decide,
	.judge = judge,
	.waits = true,
	.needs_its_caller = true,
	.describe = describe,
	.no_retry = "needs its local port, so it can't be retried. Ask for the tunnel again.",
	.after_expiry = "no tunnel was opened. Ask for it again.",
	.complete_terms = complete_terms,
	.interactive = true,
	.cap = cap,
	.ends_with_route = true,
	.conclude = conclude,
	.after_crash =
		"The service stopped, which closed the tunnel. What it carried was not counted.",
};
