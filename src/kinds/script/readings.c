#include "kinds/script/readings.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "core/approvals/standing.h"
#include "core/approvals/submit.h"
#include "core/inventory/masks.h"
#include "core/policy/order_directory.h"
#include "core/policy/order_stored.h"

struct waiter {
	LIST_ENTRY(waiter) link;
	struct event *timer;
	void (*done)(void *context);
	void *context;
};

struct reading {
	LIST_ENTRY(reading) link;
	struct readings *readings;
	const struct reader *reader;
	char *request;
	struct event *step; /* starts its jobs, and later ends it */
	enum reading_scope scope;
	bool has_started;
	bool is_outdated; /* someone has asked for what is there now since it started */
	size_t jobs_left;
	json_t *found, *problems, *texts; /* as in its findings */
	enum site_action site;
	LIST_HEAD(, waiter) waiters;
};

struct readings {
	struct approvals *approvals;
	const struct reader *const *readers;
	LIST_HEAD(, reading) under_way;
};

struct readings *readings_new(struct approvals *approvals, const struct reader *const *readers)
{
	struct readings *readings = xcalloc(1, sizeof(*readings));

	readings->approvals = approvals;
	readings->readers = readers;
	return readings;
}

/* Borrowed. NULL unless the request is pending, and has some. */
static json_t *findings_in(const struct approval *approval)
{
	if (approval->state != APPROVAL_PENDING)
		return NULL;
	return json_object_get(approval->exact, STORED_FINDINGS);
}

const struct reader *readings_reader(const struct readings *readings,
                                     const struct approval *approval)
{
	for (const struct reader *const *reader = readings->readers; *reader; reader++)
		if (field_given(findings_in(approval), (*reader)->key))
			return *reader;
	return NULL;
}

size_t readings_count_problems(const struct approval *approval)
{
	return json_object_size(json_object_get(findings_in(approval), "problems"));
}

static void release_waiter(struct waiter *waiter)
{
	LIST_REMOVE(waiter, link);
	event_free(waiter->timer);
	waiter->done(waiter->context);
	free(waiter);
}

static void forget_results(struct reading *reading)
{
	json_decref(reading->found);
	json_decref(reading->problems);
	json_decref(reading->texts);
	reading->found = reading->problems = reading->texts = NULL;
}

static void end(struct reading *reading)
{
	LIST_REMOVE(reading, link);
	for (struct waiter *waiter = LIST_FIRST(&reading->waiters), *next; waiter; waiter = next) {
		next = LIST_NEXT(waiter, link);
		release_waiter(waiter);
	}
	event_free(reading->step);
	forget_results(reading);
	free(reading->request);
	free(reading);
}

void readings_free(struct readings *readings)
{
	for (struct reading *reading; (reading = LIST_FIRST(&readings->under_way));)
		end(reading);
	free(readings);
}

void readings_void(struct readings *readings, const char *request, const char *cause)
{
	struct approvals *approvals = readings->approvals;
	struct error unsaved; /* the check before the line still holds */
	struct approval *approval = store_approval_load(approvals->store, request, &unsaved);

	if (approval && approval->state != APPROVAL_VOID) {
		char *masked = masks_apply_or_withhold(approvals->inventory->masks, cause);

		struct approval *kept = standing_find(approvals, request);

		if (kept && kept->standing == STANDING_ACTIVE)
			standing_end(approvals, kept, STANDING_VOID, NULL, masked, &unsaved);
		approvals_close(approvals, request, APPROVAL_VOID, masked, &unsaved);
		free(masked);
	}
	approval_free(approval);
}

/* The caller frees it. */
static char *find_cause_to_void(const struct reading *reading, const struct approval *approval)
{
	const json_t *findings = findings_in(approval);
	const char *target;
	const json_t *found;

	json_object_foreach (reading->found, target, found) {
		char *difference = reading->reader->compare(findings, target, found);

		if (difference)
			return difference;
		/* That approval was given without seeing it. */
		if (json_array_size(approval->decisions) &&
		    reading->reader->lacks(findings, target))
			return xasprintf(
				"Its %s on %s could be read only after the first approval.",
				reading->reader->subject, target);
	}
	return NULL;
}

static void merge(const struct reading *reading, json_t *findings)
{
	json_t *found = json_object_get(findings, "found");
	json_t *problems = json_object_get(findings, "problems");
	const char *target;
	const json_t *items;

	json_object_update_missing(found, reading->found);
	json_object_update(problems, reading->problems);
	json_object_foreach (found, target, items)
		json_object_del(problems, target);
	if (reading->site > field_int(findings, "site", SITE_NONE))
		set_int(findings, "site", reading->site);
	if (reading->site != SITE_FORBID)
		json_object_update_missing(json_object_get(findings, "texts"), reading->texts);
}

/* Takes over approval. */
static void keep_news(const struct reading *reading, struct approval *approval)
{
	struct approvals *approvals = reading->readings->approvals;
	json_t *findings = findings_in(approval), *before = json_deep_copy(findings);
	struct error unsaved; /* then it still lacks them, and is read again */

	merge(reading, findings);
	if (reading->reader->publish)
		reading->reader->publish(approval, findings);
	if (!json_equal(before, findings) &&
	    store_approval_save(approvals->store, approval, &unsaved))
		approvals_adopt(approvals, approval);
	else
		approval_free(approval);
	json_decref(before);
}

static void conclude(const struct reading *reading)
{
	struct approvals *approvals = reading->readings->approvals;
	struct error unread;
	struct approval *approval = approvals_get(approvals, reading->request, &unread);

	if (!approval || !findings_in(approval)) {
		approval_free(approval);
		return;
	}

	char *cause = find_cause_to_void(reading, approval);

	if (!cause) {
		keep_news(reading, approval);
		return;
	}
	readings_void(reading->readings, reading->request, cause);
	free(cause);
	approval_free(approval);
}

static void schedule(struct reading *reading, enum reading_scope scope)
{
	reading->scope = scope;
	reading->has_started = false;
	reading->is_outdated = false;
	evtimer_add(reading->step, &(struct timeval){0});
}

static void finish(struct reading *reading)
{
	bool is_stopping = reading->readings->approvals->scheduler->stopping;

	/* One that was cut short has found no fault with the VM, and is made again when needed. */
	if (!is_stopping)
		conclude(reading);
	if (reading->is_outdated && !is_stopping) {
		forget_results(reading);
		schedule(reading, reading->reader->repeats_from);
		return;
	}
	end(reading);
}

static void on_job_over(struct job *job, const struct ssh_result *result UNUSED)
{
	struct reading *reading = job->context;
	struct error why;
	json_t *found = reading->reader->found(job, reading->texts, &why);

	if (found) {
		struct gate_question question = job_question(job);

		json_object_set_new(reading->found, job->run->vm, found);
		if (gate_judgement(&question)->site > reading->site)
			reading->site = gate_judgement(&question)->site;
	} else {
		set_text(reading->problems, job->run->vm, why.message);
	}
	/* What follows may submit or stop jobs, so it waits until the scheduler is done. */
	if (!--reading->jobs_left)
		evtimer_add(reading->step, &(struct timeval){0});
}

static void on_recorded(void *argument, const struct submission *submission,
                        const struct approval *approval UNUSED)
{
	struct reading *reading = argument;

	reading->jobs_left = submission->len;
	for (size_t i = 0; i < submission->len; i++) {
		submission->jobs[i]->over = on_job_over;
		submission->jobs[i]->context = reading;
	}
}

static struct strlist targets_to_read(const struct reader *reader, const struct approval *approval,
                                      enum reading_scope scope)
{
	const json_t *findings = findings_in(approval), *target;
	struct strlist targets = {0};
	size_t i;

	json_array_foreach (approval->targets, i, target) {
		const char *name = field_text(target, "name");
		bool was_read = field_given(json_object_get(findings, "found"), name);

		if (was_read ? scope >= reader->repeats_from : reader->lacks(findings, name))
			strlist_add(&targets, name);
	}
	return targets;
}

static void start_jobs(struct reading *reading, const struct approval *approval)
{
	struct strlist targets = targets_to_read(reading->reader, approval, reading->scope);
	struct actor requester = order_load_actor(approval->exact);
	struct order *order = reading->reader->order(approval);
	struct order *asked = approvals_order(reading->readings->approvals, approval);
	struct error why;

	order_inherit(order, asked);
	order_free(asked);
	reading->found = json_object();
	reading->problems = json_object();
	reading->texts = json_deep_copy(json_object_get(findings_in(approval), "texts"));
	if (!submit_about(reading->readings->approvals, &requester, order, approval, &targets,
	                  on_recorded, reading, &why)) {
		for (size_t i = 0; i < targets.len; i++)
			set_text(reading->problems, targets.items[i], why.message);
		finish(reading);
	}
	actor_clear(&requester);
	strlist_free(&targets);
}

static void start(struct reading *reading)
{
	struct error unread;
	struct approval *approval =
		approvals_get(reading->readings->approvals, reading->request, &unread);

	reading->has_started = true;
	if (approval && findings_in(approval))
		start_jobs(reading, approval);
	else
		end(reading);
	approval_free(approval);
}

static void take_step(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct reading *reading = argument;

	if (reading->has_started)
		finish(reading);
	else
		start(reading);
}

static struct reading *find_reading(const struct readings *readings, const char *request)
{
	struct reading *reading;

	LIST_FOREACH (reading, &readings->under_way, link)
		if (text_equal(reading->request, request))
			return reading;
	return NULL;
}

bool readings_are_under_way(const struct readings *readings, const char *request)
{
	return find_reading(readings, request);
}

static bool has_work(const struct reader *reader, const struct approval *approval,
                     enum reading_scope scope)
{
	struct strlist targets = targets_to_read(reader, approval, scope);
	bool any = targets.len;

	strlist_free(&targets);
	return any;
}

static struct reading *reading_new(struct readings *readings, const struct reader *reader,
                                   const char *request)
{
	struct reading *reading = xcalloc(1, sizeof(*reading));

	reading->readings = readings;
	reading->reader = reader;
	reading->request = xstrdup(request);
	reading->step = evtimer_new(readings->approvals->scheduler->base, take_step, reading);
	LIST_INSERT_HEAD(&readings->under_way, reading, link);
	return reading;
}

void readings_start(struct readings *readings, const struct approval *approval,
                    enum reading_scope scope)
{
	const struct reader *reader = readings_reader(readings, approval);
	struct reading *reading = find_reading(readings, approval->id);

	if (!reader || !has_work(reader, approval, scope))
		return;
	if (!reading)
		schedule(reading_new(readings, reader, approval->id), scope);
	else if (scope >= reader->repeats_from && reading->has_started)
		reading->is_outdated = true;
	else if (scope >= reader->repeats_from)
		reading->scope = scope;
}

static void on_patience_spent(evutil_socket_t fd UNUSED, short what UNUSED, void *waiter)
{
	release_waiter(waiter);
}

void readings_wait(struct readings *readings, const char *request, int patience_ms,
                   void (*done)(void *context), void *context)
{
	struct reading *reading = find_reading(readings, request);
	struct timeval patience = {patience_ms / 1000, patience_ms % 1000 * 1000L};
	struct waiter *waiter = xmalloc(sizeof(*waiter));

	*waiter = (struct waiter){
		.timer = evtimer_new(readings->approvals->scheduler->base, on_patience_spent,
	                             waiter),
		.done = done,
		.context = context,
	};
	LIST_INSERT_HEAD(&reading->waiters, waiter, link);
	evtimer_add(waiter->timer, &patience);
}

static bool has_any_target(const struct approval *approval, const struct strlist *targets)
{
	const json_t *target;
	size_t i;

	json_array_foreach (approval->targets, i, target)
		if (strlist_has(targets, field_text(target, "name")))
			return true;
	return false;
}

static bool asks_the_same(const struct approval *approval, const struct order *order)
{
	char *text = field_exact(approval->exact, "text");
	struct buf input = SECRET_BUF;
	bool same = text_equal(text, order->text) &&
	            text_equal(approval->input_sha256, order->spooled_sha256);

	if (same) {
		field_bytes(approval->exact, "input", &input);
		same = buf_equal(&input, &order->input);
	}
	buf_free(&input);
	free_wiped(text);
	return same;
}

struct strlist readings_start_like(struct readings *readings, const char *user,
                                   const struct order *order, const struct strlist *targets)
{
	const struct approvals *approvals = readings->approvals;
	struct strlist ids = {0};

	for (size_t i = 0; i < approvals->open_count; i++) {
		const struct approval *approval = approvals->open[i];

		if (!readings_reader(readings, approval) ||
		    !text_equal(approval->requested_by, user))
			continue;
		if (has_any_target(approval, targets) && asks_the_same(approval, order)) {
			readings_start(readings, approval, READ_BEFORE_JOINING);
			strlist_add(&ids, approval->id);
		}
	}
	return ids;
}
