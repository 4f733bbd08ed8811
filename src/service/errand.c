#include "service/errand.h"

#include <stdlib.h>

#include "base/text.h"
#include "service/session.h"

/* Each running step costs a thread and a few descriptors. */
enum {
	STEPS_PER_USER = 4
};

/* In the order of their turns. */
static TAILQ_HEAD(, errand) errands = TAILQ_HEAD_INITIALIZER(errands);

static void release(struct errand *errand)
{
	TAILQ_REMOVE(&errands, errand, turn);
	if (errand->type->clear)
		errand->type->clear(errand);
	json_decref(errand->error_details);
	free(errand);
}

struct call *errand_leave(struct errand *errand)
{
	struct call *call = errand->call;

	release(errand);
	call->data = NULL;
	call->on_drain = NULL;
	call->on_abort = NULL;
	return call;
}

void errand_reply(struct errand *errand, json_t *result)
{
	call_reply(errand_leave(errand), result);
}

static void fail(struct errand *errand)
{
	struct call *call = errand->call;
	struct error error = errand->error;
	json_t *details =
		errand->error_details ? json_incref(errand->error_details) : json_object();

	if (errand->stop)
		error_set(&error, REASON_CANCELLED, "The request was cancelled.");
	release(errand);
	call_fail_with(call, &error, details);
}

static void run_step(void *argument)
{
	struct errand *errand = argument;

	errand->ok = errand->type->step(errand);
}

/* An account's agents take turns among themselves, so that they can't hold up its person. */
static bool is_agents(const struct call *call)
{
	return call->session->actor.chat != NULL;
}

/* Starts the user's oldest queued errand, if there is room. Returns whether there may be more. */
static bool start_next(const char *user, bool agents, void (*done)(void *))
{
	struct errand *errand, *next = NULL;
	int running = 0;

	TAILQ_FOREACH (errand, &errands, turn) {
		if (!text_equal(call_user(errand->call), user) || is_agents(errand->call) != agents)
			continue;
		running += errand->state == ERRAND_RUNNING;
		if (!next && errand->state == ERRAND_QUEUED)
			next = errand;
	}
	if (!next || running >= STEPS_PER_USER)
		return false;
	if (next->type->prepare && !next->type->prepare(next)) {
		fail(next);
	} else {
		next->state = ERRAND_RUNNING;
		work_start(next->call->service->work, run_step, done, next);
	}
	return true;
}

static void on_step_done(void *argument);

static void give_turns(const struct call *call)
{
	/* The call may end meanwhile, and its session with it. */
	char *user = xstrdup(call_user(call));
	bool agents = is_agents(call);

	while (start_next(user, agents, on_step_done))
		continue;
	free(user);
}

static void on_step_done(void *argument)
{
	struct errand *errand = argument;

	errand->state = ERRAND_RESTING;
	give_turns(errand->call);
	if (errand->ok && !errand->stop)
		errand->type->stepped(errand);
	else
		fail(errand);
}

void errand_continue(struct errand *errand)
{
	if (errand->stop || call_is_abandoned(errand->call)) {
		errand->stop = true;
		fail(errand);
	} else if (call_is_congested(errand->call)) {
		errand->state = ERRAND_DRAINING;
	} else {
		errand->state = ERRAND_QUEUED;
		TAILQ_REMOVE(&errands, errand, turn);
		TAILQ_INSERT_TAIL(&errands, errand, turn);
		give_turns(errand->call);
	}
}

static void on_drain(struct call *call)
{
	struct errand *errand = call->data;

	if (errand->state == ERRAND_DRAINING)
		errand_continue(errand);
}

static void on_abort(struct call *call, bool interrupt UNUSED)
{
	struct errand *errand = call->data;

	errand->stop = true;
	if (errand->state != ERRAND_RUNNING)
		fail(errand);
}

void errand_start(struct errand *errand, const struct errand_type *type, struct call *call)
{
	errand->type = type;
	errand->call = call;
	errand->store = call->service->store;
	call->data = errand;
	call->on_drain = on_drain;
	call->on_abort = on_abort;
	TAILQ_INSERT_TAIL(&errands, errand, turn);
	errand_continue(errand);
}

void errands_stop_all(void)
{
	for (struct errand *errand, *next = TAILQ_FIRST(&errands); (errand = next);) {
		next = TAILQ_NEXT(errand, turn);
		on_abort(errand->call, true);
	}
}
