#include "core/policy/order.h"

#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "protocol/marker.h"

const char *const run_kind_names[11] = {"command",   "read",         "put",    "probe",
                                        "install",   "catalog",      "shell",  "ingress",
                                        "container", "pull_request", "network"};

struct order *order_new(enum run_kind kind, int timeout_seconds)
{
	struct order *order = xmalloc(sizeof(*order));

	*order = (struct order){
		.kind = kind, .timeout_seconds = timeout_seconds, .input = SECRET_BUF};
	return order;
}

void order_free(struct order *order)
{
	if (!order)
		return;
	free_wiped(order->text);
	free_wiped(order->script);
	free(order->path);
	buf_free(&order->input);
	free(order->justification);
	free(order->refusal);
	json_decref(order->terms);
	strlist_free(&order->credentials);
	free(order->hint);
	free(order->confirmed_fingerprint);
	free(order->confirmed_key_type);
	if (order->free_driver_data)
		order->free_driver_data(order->driver_data);
	for (size_t i = 0; i < ARRAY_LEN(order->judgements); i++)
		if (order->judgements[i].why)
			judgement_free(&order->judgements[i]);
	free(order);
}

void order_set_refusal(struct order *order, const struct error *why)
{
	if (!order->refusal)
		order->refusal = memcpy(xmalloc(sizeof(*why)), why, sizeof(*why));
}

bool order_is_for_service(const struct order *order)
{
	return order->kind == KIND_PULL || order->kind == KIND_NETWORK;
}

bool order_takes_session(const struct order *order)
{
	return order->kind != KIND_SHELL && order->kind != KIND_INGRESS;
}

static void overrule(struct judgement *judgement, enum verdict verdict, char *why)
{
	free(judgement->why);
	judgement->verdict = verdict;
	judgement->why = why;
}

/* Site rules see a read as cat and a put as tee, so that a rule about a file covers both routes. */
static void judge_file_access(const struct order *order, const struct site_rules *rules,
                              struct judgement *judgement)
{
	struct buf line = {0};

	buf_adds(&line, order->kind == KIND_READ ? "cat " : "tee ");
	if (order->path[0] == '-')
		buf_adds(&line, "./");
	shell_quote(&line, order->path);
	classify(line.data, line.len, DIALECT_SH, rules, judgement);
	buf_free(&line);
	judgement->mark_count = 0;
	judgement->escalates = false;
	if (order->kind == KIND_READ)
		overrule(judgement, VERDICT_READ_ONLY, xstrdup("it only reads a file"));
	else if (order->streamed)
		overrule(judgement, VERDICT_DESTRUCTIVE,
		         xstrdup("it replaces the file with content that is too large to show"));
	else
		overrule(judgement, VERDICT_DESTRUCTIVE,
		         xasprintf("it replaces the file with %zu bytes", order->input.len));
}

const struct judgement *order_judge(struct order *order, enum dialect dialect,
                                    const struct site_rules *rules)
{
	struct judgement *judgement = &order->judgements[dialect];

	if (order->kind == KIND_PROBE || order->kind == KIND_INSTALL ||
	    order->kind == KIND_CONTAINER || order->kind == KIND_INGRESS)
		return NULL;
	if (judgement->why)
		return judgement;
	if (order->kind == KIND_CATALOG) {
		overrule(judgement, VERDICT_READ_ONLY,
		         xstrdup("it is a fixed operation of the catalog"));
		return judgement;
	}
	if (order->kind == KIND_PULL) {
		overrule(judgement, VERDICT_DESTRUCTIVE,
		         xstrdup("nothing leaves a workspace until a person has seen it"));
		return judgement;
	}
	if (order->kind == KIND_NETWORK) {
		overrule(judgement, VERDICT_DESTRUCTIVE,
		         xstrdup("the agent could send that host anything that it knows"));
		return judgement;
	}
	if (order->kind == KIND_SHELL) {
		overrule(judgement, VERDICT_DESTRUCTIVE,
		         xstrdup("anything can be typed in an interactive shell"));
		return judgement;
	}
	if (order->kind != KIND_COMMAND) {
		judge_file_access(order, rules, judgement);
		return judgement;
	}
	classify(order->text, strlen(order->text), dialect, rules, judgement);
	if (order->has_input)
		classify_input(order->input.data, order->input.len, rules, judgement);
	if (order->has_input && judgement->verdict != VERDICT_DESTRUCTIVE)
		overrule(judgement, VERDICT_DESTRUCTIVE,
		         xasprintf("it gets %zu bytes of input that the line doesn't show",
		                   order->input.len));
	return judgement;
}

bool marker_check_order(const struct order *order, bool is_agent, struct error *why)
{
	bool is_command = order->kind == KIND_COMMAND;
	const char *marker;

	/* A workspace has its own rule, since a repository may hold these words. */
	if (order->in_workspace || (!is_command && order->kind != KIND_PUT))
		return true;
	marker = is_command && order->text ? marker_in(order->text, strlen(order->text)) : NULL;
	if (marker)
		return failure(
			why, REASON_FORBIDDEN,
			"The command has %s, which stands for text that was not shown. Put the "
			"real text there. If you mean the words themselves, split them with "
			"quotes, as in '[mas''ked]'.",
			marker);
	if (!is_agent && order->allows_markers)
		return true;
	if (!is_agent)
		return marker_check_input(buf_str(&order->input), order->input.len, why);
	if (order->allows_markers)
		return failure(why, REASON_FORBIDDEN, "Only a person may give --allow-markers.");
	marker = marker_in(buf_str(&order->input), order->input.len);
	if (marker)
		return failure(
			why, REASON_FORBIDDEN,
			"The input has %s, which stands for text that you were not shown. Edit "
			"the file in place, as with sed, and leave those lines alone.",
			marker);
	return true;
}
