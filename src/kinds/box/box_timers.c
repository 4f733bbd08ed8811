#include "kinds/box/box_timers.h"

#include <stdlib.h>

#include "base/clock.h"
#include "core/inventory/question.h"
#include "kinds/box/boxes.h"
#include "kinds/box/egress/reconnect.h"
#include "kinds/box/halt.h"
#include "kinds/box/reconcile.h"
#include "kinds/box/recycle.h"

enum {
	MOST_TIMED_TASKS = 2, /* people keep the other sessions */
	LONGEST_WAIT_MS = 30000,
	RETRY_MS = 5 * 60 * 1000,
	CHECK_DELAY_MS = 200,
};

struct round {
	struct sandboxes *sandboxes;
	struct asker asker;
	int64_t now, next;
};

int64_t box_suspend_time(const struct box *box)
{
	if (box->state != BOX_READY || !box->idle_seconds)
		return 0;
	return box->used_at + box->idle_seconds * 1000;
}

int64_t box_delete_time(const struct box *box)
{
	if (box->state != BOX_SUSPENDED || !box->delete_after_seconds || halt_was_sent(box))
		return 0;
	return box->suspended_at + box->delete_after_seconds * 1000;
}

static void on_timed_task_done(void *argument, json_t *result, const struct error *err UNUSED)
{
	struct sandboxes *sandboxes = argument;

	json_decref(result);
	sandboxes->timed_tasks--;
	box_timers_wake(sandboxes);
}

bool box_timers_gate_is_open(struct sandboxes *sandboxes, const struct box_group *group,
                             bool to_halt)
{
	struct order *order = order_new(to_halt ? &box_halt_kind : &box_look_kind, TASK_SECONDS);
	char *target = xasprintf(GROUP_PREFIX "%s", group->name);
	struct actor service = {.user = sandboxes->owner};
	struct gate_question question =
		inventory_question(sandboxes->inventory, &service, order, target);
	struct error why;
	bool open = gate_decide(&question, &why) == GATE_RUN;

	free(target);
	order_free(order);
	return open;
}

/* Whether to start a task now. Otherwise the timer is set for it. */
static bool is_due(struct round *round, const struct box_group *group, int64_t moment)
{
	if (!moment || round->sandboxes->timed_tasks >= MOST_TIMED_TASKS)
		return false;
	if (moment <= round->now && box_timers_gate_is_open(round->sandboxes, group, false)) {
		round->sandboxes->timed_tasks++;
		return true;
	}
	if (moment <= round->now)
		moment = round->now + LONGEST_WAIT_MS;
	round->next = clock_earlier(round->next, moment);
	return false;
}

static void start_box_timer(struct round *round, struct box *box)
{
	int64_t moment = box_suspend_time(box), since = box->used_at;
	void (*start)(struct sandboxes *, const struct asker *, struct box *) = box_suspend_idle;

	if (box->state == BOX_SUSPENDED) {
		moment = box->delete_after_seconds ? box_delete_time(box) : recycle_time(box);
		start = box->delete_after_seconds ? box_delete_stale : recycle;
		since = box->suspended_at;
	}
	if (!moment || box->tasks || box->users || halt_was_sent(box))
		return;
	if (box->group->checking || box->group->state != BOX_READY)
		return;
	if (!is_due(round, box->group, box->retry_at > moment ? box->retry_at : moment))
		return;

	struct asker asker = round->asker;
	char *why =
		xasprintf("It has been %s for %s.", box->state == BOX_READY ? "idle" : "suspended",
	                  duration_format(moment - since).text);

	asker.why = why;
	box->retry_at = round->now + RETRY_MS;
	start(round->sandboxes, &asker, box);
	free(why);
}

static void start_reconnect(struct round *round, struct box *box)
{
	struct asker asker = round->asker;

	asker.why = "What it may reach has changed.";
	if (!box->tasks && is_due(round, box->group, reconnect_time(box)))
		reconnect_start(round->sandboxes, &asker, box);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct sandboxes *sandboxes = argument;

	if (sandboxes->scheduler->stopping || !sandboxes->groups.len)
		return;

	struct actor service = {.user = sandboxes->owner};
	struct round round = {
		.sandboxes = sandboxes,
		.asker = {.actor = &service, .done = on_timed_task_done, .context = sandboxes},
		.now = clock_wall_ms(),
	};

	round.next = halt_start_due(sandboxes);
	EACH_RECORD (struct box_group, group, sandboxes->groups)
		if (!group->checking && is_due(&round, group, group->check_at))
			reconcile(sandboxes, &round.asker, group);
	EACH_RECORD (struct box, box, sandboxes->boxes)
		start_reconnect(&round, box);
	EACH_RECORD (struct box, box, sandboxes->boxes)
		start_box_timer(&round, box);
	if (!round.next || evtimer_pending(sandboxes->timer, NULL))
		return;

	/* The wall clock may jump. */
	int64_t wait_ms =
		round.next - round.now < LONGEST_WAIT_MS ? round.next - round.now : LONGEST_WAIT_MS;

	evtimer_add(sandboxes->timer, (&(struct timeval){wait_ms / 1000, wait_ms % 1000 * 1000}));
}

void box_timers_start(struct sandboxes *sandboxes)
{
	sandboxes->timer = evtimer_new(sandboxes->base, on_timer, sandboxes);
	EACH_RECORD (struct box_group, group, sandboxes->groups)
		group->check_at = clock_wall_ms();
	box_timers_wake(sandboxes);
}

void box_timers_wake(struct sandboxes *sandboxes)
{
	if (sandboxes->timer)
		evtimer_add(sandboxes->timer, &(struct timeval){0});
}

void box_timers_check_soon(struct sandboxes *sandboxes, struct box_group *group)
{
	int64_t soon = clock_wall_ms() + CHECK_DELAY_MS;

	if (!group->check_at || group->check_at > soon)
		group->check_at = soon;
	box_timers_wake(sandboxes);
}

bool box_timers_is_idle(const struct sandboxes *sandboxes)
{
	int64_t long_ago = clock_wall_ms() - RETRY_MS;

	/* One that is long overdue can't be suspended for now, and mustn't keep the service. */
	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box_suspend_time(box) > long_ago)
			return false;
	return halt_is_idle(sandboxes);
}
