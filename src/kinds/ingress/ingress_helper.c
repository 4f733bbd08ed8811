#include "kinds/ingress/ingress_helper.h"

#include <stdlib.h>
#include <sys/param.h>

#include "kinds/ingress/ingress_conn.h"
#include "kinds/ingress/ingress_launch.h"
#include "kinds/ingress/ingress_listen.h"

enum {
	/* A tick is a second in which the service ran, so a stall of the machine doesn't count. */
	MOST_SILENT_TICKS = 5,
	LONGEST_REST_SECONDS = 60,
	START_MS = 10 * 1000,
	/* Twice what the windows of all connections can hold. */
	MOST_QUEUED = 2 * 256 * INGRESS_HIGH_WATER,
};

struct awaited {
	STAILQ_ENTRY(awaited) link;
	ingress_reply *reply;
	void *context;
};

bool ingress_helper_is_up(const struct ingress *ingress)
{
	return ingress->helper.process.pid || ingress->helper.launch;
}

static void hand_reply(struct ingress_helper *helper, int cause, const struct error *lost)
{
	struct awaited *first = STAILQ_FIRST(&helper->awaited);

	STAILQ_REMOVE_HEAD(&helper->awaited, link);
	helper->silent_ticks = 0;
	if (first->reply)
		first->reply(first->context, cause, lost);
	free(first);
}

static void shut_down(struct ingress_helper *helper, const struct error *why)
{
	helper->why_down = *why;
	if (helper->launch)
		helper->launch->ingress = NULL;
	helper->launch = NULL;
	event_del(helper->tick);
	message_pump_stop(&helper->pump);
	helper_stop(&helper->process);
	while (!STAILQ_EMPTY(&helper->awaited))
		hand_reply(helper, 0, why);
}

void ingress_helper_stop(struct ingress *ingress)
{
	struct error why;

	error_set(&why, REASON_CANCELLED, "No port is exposed.");
	event_del(ingress->helper.restart);
	shut_down(&ingress->helper, &why);
}

/* At once the first time, and then ever more slowly, until one has lasted. */
static void plan_replacement(struct ingress_helper *helper)
{
	if (helper->lived_ticks >= LONGEST_REST_SECONDS)
		helper->rest_seconds = 0;
	evtimer_add(helper->restart, &(struct timeval){.tv_sec = helper->rest_seconds});
	helper->rest_seconds = MIN(MAX(1, 2 * helper->rest_seconds), LONGEST_REST_SECONDS);
	helper->lived_ticks = 0;
}

/* result is as for helper_failed. */
static void replace(struct ingress *ingress, enum wait_result result)
{
	struct ingress_helper *helper = &ingress->helper;
	struct error why;

	message_pump_stop(&helper->pump);
	helper_failed(&helper->process, result, &why);
	error_set(&why, why.reason, "%s It is being replaced, so try again shortly.", why.message);
	plan_replacement(helper);
	ingress_conns_close(ingress, NULL, &why);
	listen_lose_all(ingress, &why);
	shut_down(helper, &why);
}

/* False if the helper had no business to send it. */
static bool take_report(struct ingress *ingress, const struct message *message)
{
	struct ingress_report report;

	if (!ingress_read_report(message, &report))
		return false;
	if (report.type != INGRESS_DONE)
		return ingress_conns_take(ingress, &report);
	if (STAILQ_EMPTY(&ingress->helper.awaited))
		return false;
	hand_reply(&ingress->helper, report.cause, NULL);
	return true;
}

static void on_message(void *context, const struct message *message)
{
	struct ingress *ingress = context;

	if (message_pump_queued(&ingress->helper.pump) > MOST_QUEUED)
		replace(ingress, WAIT_TIMED_OUT);
	else if (!take_report(ingress, message))
		replace(ingress, WAIT_READY);
}

static void on_lost(void *ingress)
{
	replace(ingress, WAIT_LOST);
}

static void on_tick(UNUSED int fd, UNUSED short what, void *context)
{
	struct ingress *ingress = context;
	struct ingress_helper *helper = &ingress->helper;

	if (helper->lived_ticks < LONGEST_REST_SECONDS)
		helper->lived_ticks++;
	if (STAILQ_EMPTY(&helper->awaited))
		ingress_helper_ask(ingress, &(struct message){.type = INGRESS_PING}, NULL, NULL);
	else if (++helper->silent_ticks >= MOST_SILENT_TICKS)
		replace(ingress, WAIT_TIMED_OUT);
}

static void adopt(struct ingress *ingress, const struct ingress_launch *launch)
{
	struct ingress_helper *helper = &ingress->helper;

	helper->launch = NULL;
	if (!launch->process.pid) {
		/* A certificate that is of no use won't mend itself. */
		if (launch->err.reason != REASON_INVALID)
			plan_replacement(helper);
		shut_down(helper, &launch->err);
		return;
	}
	helper->process = launch->process;
	helper->silent_ticks = 0;
	helper->last_conn = 0;
	message_pump_start(&helper->pump, ingress->base, &helper->process.socket);
	event_add(helper->tick, &(struct timeval){.tv_sec = 1});
}

static void on_launched(void *context)
{
	struct ingress_launch *launch = context;

	if (launch->ingress)
		adopt(launch->ingress, launch);
	else
		helper_stop(&launch->process);
	free(launch);
}

void ingress_helper_start(struct ingress *ingress)
{
	event_del(ingress->helper.restart);
	ingress->helper.launch = ingress_launch_new(ingress);
	work_start(ingress->work, ingress_launch_run, on_launched, ingress->helper.launch);
}

void ingress_helper_start_now(struct ingress *ingress)
{
	struct ingress_launch *launch = ingress_launch_new(ingress);

	ingress_launch_run(launch);
	on_launched(launch);
}

void ingress_helper_await_replies(struct ingress *ingress)
{
	struct deadline deadline = deadline_within(NO_DEADLINE, START_MS);

	while (!STAILQ_EMPTY(&ingress->helper.awaited))
		if (!message_pump_wait(&ingress->helper.pump, deadline))
			return;
}

static void on_restart(UNUSED int fd, UNUSED short what, void *ingress)
{
	ingress_helper_start(ingress);
	listen_open_all(ingress);
}

void ingress_helper_init(struct ingress *ingress)
{
	ingress->helper = (struct ingress_helper){
		.pump = {on_message, on_lost, .context = ingress},
		.tick = event_new(ingress->base, -1, EV_PERSIST, on_tick, ingress),
		.restart = evtimer_new(ingress->base, on_restart, ingress),
	};
	STAILQ_INIT(&ingress->helper.awaited);
}

void ingress_helper_clear(struct ingress *ingress)
{
	event_free(ingress->helper.tick);
	event_free(ingress->helper.restart);
}

void ingress_helper_tell(struct ingress *ingress, const struct message *message)
{
	if (ingress_helper_is_up(ingress))
		message_pump_send(&ingress->helper.pump, message);
	else
		json_decref(message->fields);
}

void ingress_helper_ask(struct ingress *ingress, const struct message *message,
                        ingress_reply *reply, void *context)
{
	ingress_helper_tell(ingress, message);
	if (!ingress_helper_is_up(ingress)) {
		struct error why = ingress->helper.why_down;

		if (reply)
			reply(context, 0, &why);
		return;
	}

	struct awaited *awaited = xmalloc(sizeof(*awaited));

	*awaited = (struct awaited){.reply = reply, .context = context};
	STAILQ_INSERT_TAIL(&ingress->helper.awaited, awaited, link);
}

void ingress_helper_forget(struct ingress *ingress, const void *context)
{
	struct awaited *awaited;

	STAILQ_FOREACH (awaited, &ingress->helper.awaited, link)
		if (awaited->context == context)
			awaited->reply = NULL;
}
