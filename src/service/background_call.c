#include "service/background_call.h"

#include <stdlib.h>

#include "base/text.h"
#include "service/session.h"

/* Each running step costs a thread and a few descriptors. */
enum {
	STEPS_PER_USER = 4
};

/* In the order of their turns. */
static TAILQ_HEAD(, background_call) background_calls = TAILQ_HEAD_INITIALIZER(background_calls);

static void release(struct background_call *background)
{
	TAILQ_REMOVE(&background_calls, background, turn);
	if (background->type->clear)
		background->type->clear(background);
	json_decref(background->error_details);
	free(background);
}

struct call *background_call_leave(struct background_call *background)
{
	struct call *call = background->call;

	release(background);
	call->data = NULL;
	call->on_drain = NULL;
	call->on_abort = NULL;
	return call;
}

bool background_call_is_permitted(struct background_call *background)
{
	return call_is_permitted(background->call, &background->error);
}

void background_call_reply(struct background_call *background, json_t *result)
{
	call_reply(background_call_leave(background), result);
}

static void fail(struct background_call *background)
{
	struct call *call = background->call;
	struct error error = background->error;
	json_t *details =
		background->error_details ? json_incref(background->error_details) : json_object();

	if (background->stop)
		error_set(&error, REASON_CANCELLED, "The request was cancelled.");
	release(background);
	call_fail_with(call, &error, details);
}

static void run_step(void *argument)
{
	struct background_call *background = argument;

	background->ok = background->type->step(background);
}

/* An account's agents take turns among themselves, so that they can't hold up its person. */
static bool is_agents(const struct call *call)
{
	return call->session->actor.chat != NULL;
}

/* Starts the user's oldest queued background call, if there is room. Returns whether there may be
 * more. */
static bool start_next(const char *user, bool agents, void (*done)(void *))
{
	struct background_call *background, *next = NULL;
	int running = 0;

	TAILQ_FOREACH (background, &background_calls, turn) {
		if (!text_equal(call_user(background->call), user) ||
		    is_agents(background->call) != agents)
			continue;
		running += background->state == BACKGROUND_RUNNING;
		if (!next && background->state == BACKGROUND_QUEUED)
			next = background;
	}
	if (!next || running >= STEPS_PER_USER)
		return false;
	if (next->type->prepare && !next->type->prepare(next)) {
		fail(next);
	} else {
		next->state = BACKGROUND_RUNNING;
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
	struct background_call *background = argument;

	background->state = BACKGROUND_RESTING;
	give_turns(background->call);
	if (background->ok && !background->stop)
		background->type->stepped(background);
	else
		fail(background);
}

void background_call_continue(struct background_call *background)
{
	if (background->stop || call_is_abandoned(background->call)) {
		background->stop = true;
		fail(background);
	} else if (call_is_congested(background->call)) {
		background->state = BACKGROUND_DRAINING;
	} else {
		background->state = BACKGROUND_QUEUED;
		TAILQ_REMOVE(&background_calls, background, turn);
		TAILQ_INSERT_TAIL(&background_calls, background, turn);
		give_turns(background->call);
	}
}

static void on_drain(struct call *call)
{
	struct background_call *background = call->data;

	if (background->state == BACKGROUND_DRAINING)
		background_call_continue(background);
}

static void on_abort(struct call *call, bool interrupt UNUSED)
{
	struct background_call *background = call->data;

	background->stop = true;
	if (background->state != BACKGROUND_RUNNING)
		fail(background);
}

void background_call_start(struct background_call *background,
                           const struct background_call_type *type, struct call *call)
{
	background->type = type;
	background->call = call;
	background->store = call->service->store;
	call->data = background;
	call->on_drain = on_drain;
	call->on_abort = on_abort;
	TAILQ_INSERT_TAIL(&background_calls, background, turn);
	background_call_continue(background);
}

void background_calls_stop_all(void)
{
	for (struct background_call *background, *next = TAILQ_FIRST(&background_calls);
	     (background = next);) {
		next = TAILQ_NEXT(background, turn);
		on_abort(background->call, true);
	}
}
