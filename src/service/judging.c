#include "service/judging.h"

#include <stdlib.h>

#include "core/approvals/submit.h"
#include "core/inventory/question.h"
#include "service/session.h"
#include "service/watch.h"

static void on_abort(struct call *call, bool interrupt)
{
	struct judging *judging = call->data;

	judging->interrupted |= interrupt;
}

static void ask(void *argument)
{
	struct judging *judging = argument;

	order_judge_ahead(judging->order, judging->dialects,
	                  &(struct judge_site){judging->rules, judging->masks});
	if (judging->type->ask && !judging->order->judge_failed)
		judging->type->ask(judging);
}

static void skip(void *judging UNUSED)
{
}

static void finish(struct judging *judging)
{
	struct call *call = judging->call;

	call->data = NULL;
	call->on_abort = NULL;
	if (call->service->scheduler->stopping)
		call_failf(call, REASON_SERVICE_UNAVAILABLE,
		           "The service is stopping. Try again when it is back.");
	else if (judging->interrupted)
		call_failf(call, REASON_CANCELLED, "Interrupted before it began.");
	else
		judging->type->judged(judging);
	if (judging->type->clear)
		judging->type->clear(judging);
	order_free(judging->order);
	strlist_free(&judging->targets);
	mask_spec_release(judging->masks);
	free(judging);
}

static void on_asked(void *argument)
{
	struct judging *judging = argument;
	struct session *session = judging->call->session;
	struct service *service = session->service;

	STAILQ_REMOVE_HEAD(&session->judgings, turn);

	struct judging *next = STAILQ_FIRST(&session->judgings);

	if (next)
		work_start(service->work, service->scheduler->stopping ? skip : ask, on_asked,
		           next);
	finish(judging);
}

static unsigned dialects_of(const struct judging *judging)
{
	const struct call *call = judging->call;
	unsigned dialects = 0;

	for (size_t i = 0; i < judging->targets.len; i++) {
		struct gate_question question =
			inventory_question(call->service->inventory, &call->session->actor,
		                           judging->order, judging->targets.items[i]);

		dialects |= 1U << gate_dialect(&question);
	}
	return dialects ? dialects : 1U << DIALECT_BASH;
}

void judging_start(struct judging *judging, const struct judging_type *type, struct call *call,
                   struct order *order, const struct strlist *targets)
{
	struct service *service = call->service;
	bool is_first = STAILQ_EMPTY(&call->session->judgings);

	*judging = (struct judging){
		.type = type, .call = call, .order = order, .targets = strlist_copy(targets)};
	judging->dialects = dialects_of(judging);
	judging->rules = config_site_rules(service->config);
	if (!type->only_judges)
		judging->masks = mask_spec_hold(masks_site(service->inventory->masks));
	call->data = judging;
	call->on_abort = on_abort;
	STAILQ_INSERT_TAIL(&call->session->judgings, judging, turn);
	if (is_first)
		work_start(service->work, ask, on_asked, judging);
}

void judging_submit(struct judging *judging)
{
	struct call *call = judging->call;
	struct order *order = judging->order;
	struct error err;

	judging->order = NULL;
	if (!submit(call->service->approvals, &call->session->actor, order, &judging->targets,
	            watch_submission, call, &err))
		call_fail(call, &err);
}

void call_submit(struct call *call, struct order *order, const struct strlist *targets)
{
	static const struct judging_type type = {.judged = judging_submit};

	judging_start(xmalloc(sizeof(struct judging)), &type, call, order, targets);
}

void call_submit_on(struct call *call, struct order *order, const char *target)
{
	struct strlist targets = {0};

	strlist_add(&targets, target);
	call_submit(call, order, &targets);
	strlist_free(&targets);
}
