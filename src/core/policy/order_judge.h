/*
 * What the judge says of an order: its verdicts, and its texts masked. The order keeps each answer,
 * so after order_judge_ahead the main thread need not ask. If the judge gives no verdict, the order
 * gets a refusal, which nothing overrides.
 */
#pragma once

#include "core/policy/order.h"
#include "protocol/mask_spec.h"

struct judge_site {
	const struct site_spec *rules;
	const struct mask_spec *masks; /* optional: the order's texts are masked along the way */
};

/* For a worker, while the order is its alone. dialects has a bit for each that is needed. */
void order_judge_ahead(struct order *order, unsigned dialects, const struct judge_site *site);
/* NULL for the kinds that get no verdict. The result lives as long as the order. */
const struct judgement *order_judge(struct order *order, enum dialect dialect,
                                    const struct site_spec *rules);
void order_judge_failed(struct order *order, const struct error *err);
/* Its runs are to be blocked, with no verdict and none of its texts. */
void order_refuse_unread(struct order *order, const struct error *why);

/* For a kind's judge: classifies line, and input if that is not NULL. */
void order_classify(struct order *order, const char *line, const struct buf *input,
                    enum dialect dialect, const struct judge_site *site,
                    struct judgement *judgement);
/* Takes over why. */
void judgement_overrule(struct judgement *judgement, enum verdict verdict, char *why);

/* In these two, a sentence that says so takes the place of a text that could not be masked. */
const struct summary *order_summary(struct order *order, const struct mask_spec *masks);
/* Masks a sentence that may quote the order's text. The result lives as long as the order. */
const char *order_mask_cause(struct order *order, const struct mask_spec *masks, const char *cause);
/* The same for its ticket or a directory. NULL if there is none, or it must not be recorded. */
const char *order_mask_label(struct order *order, const struct mask_spec *masks, const char *label);
