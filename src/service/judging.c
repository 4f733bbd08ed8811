#include "service/judging.h"

#include <stdlib.h>

#include "core/approvals/submit.h"
#include "core/inventory/question.h"
#include "core/policy/order_directory.h"
#include "kinds/common/state.h"
#include "kinds/script/readings.h"
#include "service/script_wait.h"
#include "service/session.h"
#include "service/watch.h"

enum {
	/* Each takes a thread and a process. */
	JUDGINGS_PER_CALLER = 4
};

static void on_abort(struct call *call, bool interrupt)
{
	struct judging *judging = call->data;

	judging->interrupted |= interrupt;
}

static void ask(void *argument)
{
	struct judging *judging = argument;

	if (judging->is_skipped)
		return;
	if (judging->type->draft && !judging->type->draft(judging))
		return;
	order_judge_ahead(judging->order, judging->dialects,
	                  &(struct judge_site){judging->rules, judging->masks});
	if (judging->type->ask && !judging->order->judge_failed)
		judging->type->ask(judging);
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
	strlist_free(&judging->like_requests);
	mask_spec_release(judging->masks);
	free(judging);
}

static void await_like_requests(void *argument)
{
	struct judging *judging = argument;
	struct readings *readings = judging->call->service->kinds->readings;

	while (judging->awaited < judging->like_requests.len) {
		const char *id = judging->like_requests.items[judging->awaited++];

		if (readings_are_under_way(readings, id)) {
			readings_wait(readings, id, SCRIPTS_FULL_WAIT_MS, await_like_requests,
			              judging);
			return;
		}
	}
	finish(judging);
}

/* A request whose script has changed must be void before an equal order could join it. */
static void finish_after_reading(struct judging *judging)
{
	const struct call *call = judging->call;

	if (judging->type->may_join && !judging->order->break_glass)
		judging->like_requests =
			readings_start_like(call->service->kinds->readings, call_user(call),
		                            judging->order, &judging->targets);
	await_like_requests(judging);
}

/* An account's agents count apart from it, and apart for each person that they work for. */
static bool has_room(const struct session *caller)
{
	const struct judging *judging;
	size_t count = 0;

	TAILQ_FOREACH (judging, &caller->service->judgings, in_service) {
		const struct session *session = judging->call->session;

		count += judging->is_started && session->account == caller->account &&
		         session->person == caller->person;
		if (count == JUDGINGS_PER_CALLER)
			return false;
	}
	return true;
}

static void on_asked(void *argument);

static void start_those_due(struct service *service)
{
	struct judging *judging;

	TAILQ_FOREACH (judging, &service->judgings, in_service) {
		if (judging->is_started || !has_room(judging->call->session))
			continue;
		judging->is_started = true;
		judging->is_skipped = service->scheduler->stopping || judging->interrupted;
		work_start(service->work, ask, on_asked, judging);
	}
}

static void on_asked(void *argument)
{
	struct judging *judging = argument;
	struct session *session = judging->call->session;
	struct service *service = session->service;

	TAILQ_REMOVE(&service->judgings, judging, in_service);
	STAILQ_REMOVE_HEAD(&session->judgings, in_session);
	if (!STAILQ_EMPTY(&session->judgings))
		TAILQ_INSERT_TAIL(&service->judgings, STAILQ_FIRST(&session->judgings), in_service);
	start_those_due(service);
	finish_after_reading(judging);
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

	if (!judging)
		judging = xmalloc(sizeof(*judging));
	*judging = (struct judging){
		.type = type, .call = call, .order = order, .targets = strlist_copy(targets)};
	judging->dialects = dialects_of(judging);
	judging->rules = config_site_rules(service->config);
	if (!type->only_judges)
		judging->masks = mask_spec_hold(masks_site(service->inventory->masks));
	call->data = judging;
	call->on_abort = on_abort;
	STAILQ_INSERT_TAIL(&call->session->judgings, judging, in_session);
	if (is_first)
		TAILQ_INSERT_TAIL(&service->judgings, judging, in_service);
	start_those_due(service);
}

static void submit_and_watch(struct call *call, struct order *order, const struct strlist *targets)
{
	struct error err;

	if (!submit(call->service->approvals, &call->session->actor, order, targets,
	            watch_submission, call, &err))
		call_fail(call, &err);
}

void judging_submit(struct judging *judging)
{
	struct order *order = judging->order;

	/* Nobody is left to feed it, or to withdraw its request. */
	if (order->streamed && call_is_abandoned(judging->call)) {
		call_reply(judging->call, NULL);
		return;
	}
	judging->order = NULL;
	submit_and_watch(judging->call, order, &judging->targets);
}

void call_submit(struct call *call, struct order *order, const struct strlist *targets)
{
	static const struct judging_type type = {.may_join = true, .judged = judging_submit};
	struct rights rights = call_rights(call);
	struct error why;

	order_settle_directories(order, targets);
	if (rights_anywhere(&rights) & PERM_EXEC) {
		judging_start(NULL, &type, call, order, targets);
		return;
	}
	rights_refuse(&rights, PERM_EXEC, NULL, &why);
	order_refuse_unread(order, &why);
	submit_and_watch(call, order, targets);
}
