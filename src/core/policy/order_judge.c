#include "core/policy/order_judge.h"

#include <stdlib.h>
#include <string.h>

#include "core/helpers/judge.h"
#include "core/policy/order_directory.h"
#include "core/policy/order_pace.h"
#include "core/policy/run_kind.h"
#include "protocol/marker.h"

static const char no_verdict[] = "the judge gave no verdict";

void judgement_overrule(struct judgement *judgement, enum verdict verdict, char *why)
{
	free(judgement->why);
	judgement->verdict = verdict;
	judgement->why = why;
	judgement->guarded = false;
}

static const char *remember_cause(struct order *order, const char *cause, const char *masked)
{
	strlist_add(&order->causes, cause);
	strlist_add(&order->masked_causes, masked);
	return order->masked_causes.items[order->masked_causes.len - 1];
}

/* A comment, so that nobody runs it again by mistake. */
static void withhold_texts(struct order *order)
{
	summary_clear(&order->summary);
	order->summary.command = xstrdup("# not recorded, since the judge could not mask it");
}

void order_judge_failed(struct order *order, const struct error *err)
{
	order->judge_failed = true;
	order_set_refusal(order, err);
	if (!order->summary.command)
		withhold_texts(order);
	/* These quote nothing, and must be shown without the judge. */
	remember_cause(order, err->message, err->message);
	remember_cause(order, no_verdict, no_verdict);
}

void order_refuse_unread(struct order *order, const struct error *why)
{
	order->is_unread = true;
	order_set_refusal(order, why);
	order->summary.command = xstrdup("# not recorded: the caller may not run anything");
	order->has_input = false;
	buf_free(&order->input);
}

void order_classify(struct order *order, const char *line, const struct buf *input,
                    enum dialect dialect, const struct judge_site *site,
                    struct judgement *judgement)
{
	struct strlist directories = {0};
	struct classify_request request = {
		.line = line,
		.directories = &directories,
		.input = input,
		.dialect = dialect,
		.rules = site->rules,
		.masks = order->summary.command ? NULL : site->masks,
		.command = order->text,
		.justification = order->justification,
	};
	struct error err;

	order_list_directories(order, &directories);
	if (!order->judge_failed && !judge_classify(&request, judgement, &order->summary, &err))
		order_judge_failed(order, &err);
	strlist_free(&directories);
	if (order->judge_failed)
		judgement_overrule(judgement, VERDICT_DESTRUCTIVE, xstrdup(no_verdict));
	else if (request.masks)
		remember_cause(order, judgement->why, order->summary.why);
}

static const struct judgement *judge_once(struct order *order, enum dialect dialect,
                                          const struct judge_site *site)
{
	const struct run_kind *kind = order->kind;
	struct judgement *judgement = &order->judgements[dialect];

	if (order->is_unread)
		return NULL;
	if (judgement->why)
		return judgement;
	if (kind->judge)
		kind->judge(order, dialect, site, judgement);
	else if (kind->fixed.why)
		judgement_overrule(judgement, kind->fixed.verdict, xstrdup(kind->fixed.why));
	else
		return NULL;
	/* The kind may have put a verdict of its own in place of none. */
	if (order->judge_failed)
		judgement_overrule(judgement, VERDICT_DESTRUCTIVE, xstrdup(no_verdict));
	return judgement;
}

const struct judgement *order_judge(struct order *order, enum dialect dialect,
                                    const struct site_spec *rules)
{
	return judge_once(order, dialect, &(struct judge_site){.rules = rules});
}

static bool summarise(struct order *order, const struct mask_spec *masks, struct error *err)
{
	struct summary *summary = &order->summary;
	struct mask_request request = {.site = masks, .form = MASK_AS_COMMAND, .text = order->text};
	struct buf command = {0};

	if (summary->command)
		return true;
	request.len = strlen(order->text);
	if (!judge_mask(&request, &command, &summary->masked, err))
		goto failed;
	summary->command = buf_take(&command);
	if (!judge_mask_line(masks, order->justification, &summary->justification, err))
		goto failed;
	return true;
failed:
	withhold_texts(order);
	return false;
}

/* The service's own orders, such as a halt, come here unmasked, and must run without a judge. */
const struct summary *order_summary(struct order *order, const struct mask_spec *masks)
{
	struct error withheld;

	summarise(order, masks, &withheld);
	return &order->summary;
}

const char *order_mask_cause(struct order *order, const struct mask_spec *masks, const char *cause)
{
	/* Then it quotes no more than a target's name. */
	if (order->is_unread)
		return cause;
	for (size_t i = 0; i < order->causes.len; i++)
		if (strcmp(order->causes.items[i], cause) == 0)
			return order->masked_causes.items[i];

	char *hidden = marker_hide_quotes(cause, order->text, order_summary(order, masks)->command);
	char *masked;
	struct error err;

	if (!judge_mask_line(masks, hidden, &masked, &err))
		masked = xasprintf("The cause is not shown, since it could not be masked. %s",
		                   err.message);

	const char *kept = remember_cause(order, cause, masked);

	free(masked);
	free_wiped(hidden);
	return kept;
}

const char *order_mask_label(struct order *order, const struct mask_spec *masks, const char *label)
{
	if (!label || order->is_unread || order->judge_failed)
		return NULL;
	return order_mask_cause(order, masks, label);
}

static void mask_labels(struct order *order, const struct mask_spec *masks)
{
	const char *target;
	json_t *directory;

	order_mask_label(order, masks, order->ticket);
	order_mask_label(order, masks, order->cwd);
	json_object_foreach (order->cwds, target, directory)
		order_mask_label(order, masks, json_string_value(directory));
}

static void judge_ahead(struct order *order, unsigned dialects, const struct judge_site *site)
{
	struct error err;

	for (enum dialect dialect = 0; dialect < ARRAY_LEN(order->judgements); dialect++)
		if (dialects & 1U << dialect)
			judge_once(order, dialect, site);
	if (!site->masks)
		return;
	if (!summarise(order, site->masks, &err))
		order_judge_failed(order, &err);
	for (size_t i = 0; i < ARRAY_LEN(order->judgements) && !order->judge_failed; i++)
		if (order->judgements[i].why)
			order_mask_cause(order, site->masks, order->judgements[i].why);
	mask_labels(order, site->masks);
}

void order_judge_ahead(struct order *order, unsigned dialects, const struct judge_site *site)
{
	struct order *check = order_check(order);

	judge_ahead(order, dialects, site);
	if (!check)
		return;
	judge_ahead(check, dialects, site);
	if (check->judge_failed)
		order_judge_failed(order, check->refusal);
}
