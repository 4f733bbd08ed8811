#include "service/watch.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/approvals/decisions.h"
#include "core/inventory/chats.h"
#include "core/inventory/question.h"
#include "core/scheduler/aside.h"
#include "core/store/held.h"
#include "kinds/box/access.h"
#include "service/call_input.h"
#include "service/cancel.h"
#include "service/onlooker.h"
#include "service/script_wait.h"
#include "service/session.h"

enum watch_kind {
	WATCH_OWN,
	WATCH_FOLLOW,
	WATCH_UNTIL_OVER,
};

struct watched_run {
	char *vm;
	int64_t run_id; /* the held run, until its request is approved */
	bool done;
	bool is_check; /* of another of the watch's runs */
};

struct watch {
	LIST_ENTRY(watch) link;
	struct call *call;
	enum watch_kind kind;
	bool wait, stream, stream_follows, with_output;
	bool feeds; /* its one run takes input from the call, and can't go on without it */
	struct call_input *call_input;
	int64_t asked_run;       /* the one in whose name its caller was asked for a reason, or 0 */
	struct strlist requests; /* the pending ones that hold its runs, oldest first */
	struct onlooker onlooker; /* for WATCH_FOLLOW */
	size_t count, remaining;
	struct watched_run targets[];
};

/* For loops in which a watch may end. */
#define EACH_WATCH(watch, service) \
	for (struct watch * (watch) = LIST_FIRST(&(service)->watches), *next_watch; \
	     (watch) && (next_watch = LIST_NEXT(watch, link), true); (watch) = next_watch)

static bool streams(const struct watch *watch, const struct run *run)
{
	return watch->stream || (watch->stream_follows && run->follow);
}

/* One of its order's jobs whose request would wait for the caller's reason, or NULL. */
static struct job *find_asking(const struct watch *watch)
{
	if (!field_bool(watch->call->params, "ask_why"))
		return NULL;
	for (size_t i = 0; i < watch->count; i++) {
		if (watch->targets[i].done)
			continue;

		struct job *job =
			job_find(watch->call->service->scheduler, watch->targets[i].run_id);

		if (job && job->batch->asks_why)
			return job;
	}
	return NULL;
}

static void resume_runs(const struct watch *watch)
{
	for (size_t i = 0; watch->kind == WATCH_OWN && i < watch->count; i++) {
		struct job *job = watch->targets[i].done ? NULL
		                                         : job_find(watch->call->service->scheduler,
		                                                    watch->targets[i].run_id);

		if (job)
			job_pause(job, false);
	}
}

static void stop_feeding(struct watch *watch, const struct error *why)
{
	struct job *job = job_find(watch->call->service->scheduler, watch->targets[0].run_id);

	if (why && job && job->attempt)
		job_stop(job, why);
	call_input_free(watch->call_input);
}

/* Ends the call: with err if given, otherwise with result. */
static void watch_end(struct watch *watch, json_t *result, const struct error *err)
{
	struct job *asking = find_asking(watch);

	/* With nobody left to give a reason, the request goes without one. */
	if (asking)
		aside_give_why(asking, NULL);
	LIST_REMOVE(watch, link);
	resume_runs(watch);
	if (watch->call_input)
		stop_feeding(watch, err);
	if (err)
		call_fail(watch->call, err);
	else if (watch->requests.len && !watch->remaining)
		/* Whatever the caller does to a script next comes after the request has read it. */
		call_reply_once_read(watch->call, watch->requests.items[watch->requests.len - 1]);
	else
		call_reply(watch->call, result);
	for (size_t i = 0; i < watch->count; i++)
		free(watch->targets[i].vm);
	onlooker_clear(&watch->onlooker);
	strlist_free(&watch->requests);
	free(watch);
}

static void send_event(const struct watch *watch, const char *event, const char *key, json_t *value)
{
	call_item(watch->call, json_pack("{ss so}", "event", event, key, value));
}

static void send_request(struct watch *watch, const struct approval *approval)
{
	struct rights rights = call_rights(watch->call);

	send_event(watch, "approval", "approval",
	           decision_describe(watch->call->service->approvals, &rights, approval));
}

/* What becomes of a held run is told by later events, and not in its fields. */
static void send_run(struct watch *watch, const char *event, const struct run *run,
                     bool with_output)
{
	json_t *object = run_to_json(run, with_output);

	held_add_fields(object);
	/* Whoever got the bytes learns nothing from their hash. */
	if (watch->kind == WATCH_OWN && run->sent_sha256[0])
		set_text(object, "stdout_sha256", run->sent_sha256);
	send_event(watch, event, "run", object);
}

/* Returns whether the watch goes on. */
static bool send_result(struct watch *watch, struct watched_run *target, const struct run *run)
{
	onlooker_flush(&watch->onlooker);
	target->done = true;
	if (watch->kind == WATCH_UNTIL_OVER) {
		json_t *summary = run_to_json(run, false);

		store_add_outcome(watch->call->service->store, summary);
		watch_end(watch, summary, NULL);
		return false;
	}
	if (target->is_check)
		send_run(watch, "check", run, true);
	else
		send_run(watch, "result", run,
		         watch->with_output && !(run->follow && watch->stream_follows));
	if (--watch->remaining)
		return true;
	watch_end(watch, NULL, NULL);
	return false;
}

static void report(struct watch *watch, struct watched_run *target, const struct run *run)
{
	if (run_is_over(run) && !(run_awaits_approval(run) && watch->wait))
		send_result(watch, target, run);
	else if (watch->kind != WATCH_UNTIL_OVER && !target->is_check)
		send_run(watch, "run", run, false);
}

static struct watched_run *find_target(struct watch *watch, int64_t run_id)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->targets[i].run_id == run_id && !watch->targets[i].done)
			return &watch->targets[i];
	return NULL;
}

/* A run that the guard stopped gets its request only as it ends. */
static bool lacks_request(const struct watch *watch, const struct run *run)
{
	return run_awaits_approval(run) && watch->kind != WATCH_UNTIL_OVER &&
	       !strlist_has(&watch->requests, run->approval);
}

/* Returns whether the watch goes on. */
static bool learn_request(struct watch *watch, const struct run *run)
{
	struct error err;
	struct approval *approval =
		store_approval_load(watch->call->service->store, run->approval, &err);

	if (!approval) {
		watch_end(watch, NULL, &err);
		return false;
	}
	send_request(watch, approval);
	strlist_add(&watch->requests, approval->id);
	approval_free(approval);
	return true;
}

static void add_target(struct watch *watch, const struct run *run)
{
	watch->targets[watch->count++] =
		(struct watched_run){.vm = xstrdup(run->vm), .run_id = run->id};
	watch->remaining++;
}

/* A check is queued before the result of the run that it checks is told. */
static void adopt_check(struct service *service, const struct run *run)
{
	const struct job *job =
		run->status == RUN_QUEUED ? job_find(service->scheduler, run->id) : NULL;
	struct watch *watch;

	if (!job || !job->checked_run)
		return;
	LIST_FOREACH (watch, &service->watches, link) {
		if (watch->kind != WATCH_OWN || !find_target(watch, job->checked_run))
			continue;
		add_target(watch, run);
		watch->targets[watch->count - 1].is_check = true;
	}
}

void watches_run_changed(struct service *service, const struct run *run)
{
	adopt_check(service, run);
	EACH_WATCH (watch, service) {
		struct watched_run *target = find_target(watch, run->id);

		if (!target)
			continue;
		if (lacks_request(watch, run) && !learn_request(watch, run))
			continue;
		if (watch->kind == WATCH_OWN && streams(watch, run) && !target->is_check &&
		    !run_is_over(run))
			job_tap(job_find(service->scheduler, run->id), true);
		if (watch->feeds && !watch->call_input && run->status == RUN_RUNNING)
			watch->call_input =
				call_input_new(watch->call, job_find(service->scheduler, run->id));
		report(watch, target, run);
	}
}

void watches_run_output(struct service *service, const struct run *run, enum output_form form,
                        enum stream stream, const char *data, size_t len)
{
	struct watch *watch;

	LIST_FOREACH (watch, &service->watches, link) {
		if (!streams(watch, run) || (watch->kind == WATCH_OWN) != (form == OUTPUT_LIVE) ||
		    !find_target(watch, run->id))
			continue;
		if (form != OUTPUT_LIVE) {
			onlooker_pass_on(&watch->onlooker, run, form, stream, data, len);
			continue;
		}
		call_output(watch->call, run->id, stream, data, len);
		if (call_is_congested(watch->call))
			job_pause(job_find(service->scheduler, run->id), true);
	}
}

void watches_run_notice(struct service *service, const struct run *run, const char *message)
{
	struct watch *watch;

	LIST_FOREACH (watch, &service->watches, link)
		if (watch->kind != WATCH_UNTIL_OVER && find_target(watch, run->id))
			call_item(watch->call, json_pack("{ss ss? so}", "event", "notice", "vm",
			                                 run->vm, "message", json_text(message)));
}

void watches_ask_why(struct service *service, const struct run *run, const char *cause)
{
	struct watch *watch;

	LIST_FOREACH (watch, &service->watches, link) {
		if (watch->kind != WATCH_OWN || !find_target(watch, run->id))
			continue;
		watch->asked_run = run->id;
		call_item(watch->call, json_pack("{ss sI so}", "event", "ask_why", "id",
		                                 (json_int_t)run->id, "message", json_text(cause)));
	}
}

struct job *watches_find_asked(const struct call *call, int64_t run_id)
{
	struct watch *watch;

	LIST_FOREACH (watch, &call->service->watches, link)
		if (run_id && watch->asked_run == run_id && watch->call->session == call->session)
			return find_asking(watch);
	return NULL;
}

void watches_rollout_changed(struct service *service, const struct run *next, json_t *progress)
{
	struct watch *watch;

	LIST_FOREACH (watch, &service->watches, link)
		if (watch->kind != WATCH_UNTIL_OVER && find_target(watch, next->id))
			send_event(watch, "rollout", "rollout", json_incref(progress));
}

/* The place of vm among the request's targets, or SIZE_MAX. */
static size_t target_index(const struct approval *approval, const char *vm)
{
	const json_t *target;
	size_t i;

	json_array_foreach (approval->targets, i, target)
		if (field_is(target, "name", vm))
			return i;
	return SIZE_MAX;
}

/* The run that approval started on vm, or 0. */
static int64_t approved_run(const struct approval *approval, const char *vm)
{
	return json_integer_value(json_array_get(approval->runs, target_index(approval, vm)));
}

/* The rest of a fleet may still be running, or be held by another request. */
static bool waits_for(const struct watched_run *target, const struct approval *approval)
{
	return !target->done && target_index(approval, target->vm) != SIZE_MAX;
}

/* The stored run goes on saying that it was held, so the answer takes its end from the request. */
static void report_unrun(struct watch *watch, const struct approval *approval)
{
	const struct approvals *approvals = watch->call->service->approvals;
	struct error why, err;

	for (size_t i = 0; i < watch->count; i++) {
		if (!waits_for(&watch->targets[i], approval))
			continue;

		struct run *run =
			store_run_load(watch->call->service->store, watch->targets[i].run_id, &err);

		if (!run) {
			watch_end(watch, NULL, &err);
			return;
		}
		if (approval->standing) {
			run->status = RUN_SUCCEEDED;
			error_set(&why, REASON_NONE, "The runbook %s was approved. Nothing ran.",
			          approval->runbook);
		} else if (run->guarded) {
			approvals_explain_end_of_try(approvals, approval, &why);
		} else {
			approvals_explain_end(approvals, approval, &why);
		}
		run->reason = why.reason;
		replace_string(&run->message, why.message);

		bool goes_on = send_result(watch, &watch->targets[i], run);

		run_free(run);
		if (!goes_on)
			return;
	}
}

static void forget_request(struct watch *watch, const char *id)
{
	struct strlist others = strlist_without(&watch->requests, id);

	strlist_free(&watch->requests);
	watch->requests = others;
}

void watches_approval_changed(struct service *service, const struct approval *approval)
{
	EACH_WATCH (watch, service) {
		if (!strlist_has(&watch->requests, approval->id))
			continue;
		send_request(watch, approval);
		if (approval->state == APPROVAL_PENDING)
			continue;
		forget_request(watch, approval->id);
		if (!json_array_size(approval->runs)) {
			report_unrun(watch, approval);
			continue;
		}
		for (size_t i = 0; i < watch->count; i++)
			if (waits_for(&watch->targets[i], approval))
				watch->targets[i].run_id =
					approved_run(approval, watch->targets[i].vm);
	}
}

/* The chat's own runs are ending, and their results tell it why. */
static bool follows_beyond_stopped_chat(const struct watch *watch)
{
	const struct actor *actor = &watch->call->session->actor;

	if (watch->kind != WATCH_FOLLOW || !chat_is_stopped(watch->call->service->inventory, actor))
		return false;

	const struct job *job = job_find(watch->call->service->scheduler, watch->targets[0].run_id);

	return !job || !text_equal(job->run->chat, actor->chat);
}

static bool may_see_target(const struct service *service, const struct rights *rights,
                           const char *name)
{
	const struct vm *vm = registry_find(&service->inventory->registry, name);
	const struct scope *scope = scopes_find(&service->inventory->scopes, name);

	if (text_starts_with(name, BOX_PREFIX)) {
		const struct box *box = box_named(service->sandboxes, name + strlen(BOX_PREFIX));

		return !box || box_is_visible(service->sandboxes, rights, box);
	}
	if (vm)
		return rights_on(rights, vm);
	return !scope || rights_in(rights, scope);
}

static bool may_still_see(const struct watch *watch)
{
	const struct service *service = watch->call->service;
	struct rights rights = accounts_rights_by(service->inventory, &watch->call->session->actor,
	                                          MEMBERSHIP_LIKELY);

	if (!rights_anywhere(&rights) || follows_beyond_stopped_chat(watch))
		return false;
	for (size_t i = 0; i < watch->count; i++)
		if (!watch->targets[i].done &&
		    !may_see_target(service, &rights, watch->targets[i].vm))
			return false;
	return true;
}

void watches_check_rights(struct service *service)
{
	struct error err;

	error_set(&err, REASON_PERMISSION_DENIED,
	          "You may no longer see this run: your access changed. Ask an administrator.");
	EACH_WATCH (watch, service)
		if (!may_still_see(watch))
			watch_end(watch, NULL, &err);
}

void watches_end_all(struct service *service)
{
	struct error err;

	error_set(&err, REASON_SERVICE_UNAVAILABLE,
	          "The service has stopped. A pending request stays pending.");
	EACH_WATCH (watch, service)
		watch_end(watch, NULL, &err);
}

/* Ending a run may end the watch, so this works from copies. */
static void interrupt(const struct watch *watch)
{
	struct service *service = watch->call->service;
	struct actor actor = actor_copy(&watch->call->session->actor);
	struct strlist requests = {0};
	size_t count = watch->count;
	int64_t *run_ids = xcalloc(count, sizeof(*run_ids));
	struct error refused; /* then the call simply goes on */

	for (size_t i = 0; i < count; i++)
		run_ids[i] = watch->targets[i].run_id;
	/* A caller that doesn't wait has been told already that its request stands. */
	if (watch->wait)
		requests = strlist_copy(&watch->requests);
	for (size_t i = 0; i < requests.len; i++)
		cancel_request(service, &actor, requests.items[i], &refused);
	for (size_t i = 0; i < count; i++) {
		struct job *job = job_find(service->scheduler, run_ids[i]);

		if (job)
			cancel_run(service, &actor, job->run, &refused);
	}
	free(run_ids);
	strlist_free(&requests);
	actor_clear(&actor);
}

static void on_abort(struct call *call, bool stop_the_work)
{
	struct watch *watch = call->data;

	if (stop_the_work || watch->feeds)
		interrupt(watch);
	else
		watch_end(watch, NULL, NULL);
}

static bool on_input(struct call *call, enum input_kind kind, const char *data, size_t len)
{
	struct watch *watch = call->data;

	return watch->call_input && call_input_take(watch->call_input, kind, data, len);
}

static void on_drain(struct call *call)
{
	struct watch *watch = call->data;

	onlooker_flush(&watch->onlooker);
	resume_runs(watch);
}

static struct watch *watch_new(struct call *call, enum watch_kind kind, size_t count)
{
	struct watch *watch = xcalloc(1, sizeof(*watch) + count * sizeof(watch->targets[0]));

	watch->call = watch->onlooker.call = call;
	watch->kind = kind;
	watch->wait = field_bool(call->params, "wait");
	watch->stream = field_bool(call->params, "stream");
	watch->stream_follows = field_bool(call->params, "stream_follows");
	watch->with_output = field_bool(call->params, "with_output");
	call->data = watch;
	call->on_abort = on_abort;
	call->on_drain = on_drain;
	call->on_input = on_input;
	LIST_INSERT_HEAD(&call->service->watches, watch, link);
	return watch;
}

static void send_targets(const struct watch *watch)
{
	json_t *names = json_array();

	for (size_t i = 0; i < watch->count; i++)
		json_array_append_new(names, json_string(watch->targets[i].vm));
	send_event(watch, "targets", "targets", names);
}

void watch_submission(void *call, const struct submission *submission,
                      const struct approval *approval)
{
	if (call_is_abandoned(call)) {
		call_reply(call, NULL);
		return;
	}

	size_t runs_each = submission->batch->order->check ? 2 : 1;
	struct watch *watch = watch_new(call, WATCH_OWN, submission->len * runs_each);

	watch->feeds = submission->batch->order->streamed;
	watch->wait |= watch->feeds;
	submission->batch->asks_why = field_bool(watch->call->params, "ask_why");
	for (size_t i = 0; i < submission->len; i++)
		add_target(watch, submission->jobs[i]->run);
	send_targets(watch);
	if (!approval)
		return;
	send_request(watch, approval);
	if (approval->state == APPROVAL_PENDING)
		strlist_add(&watch->requests, approval->id);
}

static void catch_up(struct watch *watch, const struct run *stored)
{
	const struct job *job = job_find(watch->call->service->scheduler, stored->id);
	const struct run *run = job ? job->run : stored;

	watch->targets[0].run_id = run->id;
	if (watch->stream)
		onlooker_catch_up(&watch->onlooker, run, job);
	report(watch, &watch->targets[0], run);
}

static void follow_request(struct watch *watch, const struct run *held)
{
	struct service *service = watch->call->service;
	struct error err;
	struct approval *approval = approvals_get(service->approvals, held->approval, &err);
	struct run *started = NULL;

	if (!approval) {
		watch_end(watch, NULL, &err);
		return;
	}
	send_request(watch, approval);
	if (approval->state == APPROVAL_PENDING) {
		strlist_add(&watch->requests, approval->id);
		catch_up(watch, held);
	} else if (!json_array_size(approval->runs)) {
		report_unrun(watch, approval);
	} else if ((started = store_run_load(service->store, approved_run(approval, held->vm),
	                                     &err))) {
		catch_up(watch, started);
	} else {
		watch_end(watch, NULL, &err);
	}
	run_free(started);
	approval_free(approval);
}

void watch_follow(struct call *call, const struct run *run)
{
	if (call_is_abandoned(call)) {
		call_reply(call, NULL);
		return;
	}

	struct watch *watch = watch_new(call, WATCH_FOLLOW, 1);

	add_target(watch, run);
	send_targets(watch);
	if (run_awaits_approval(run))
		follow_request(watch, run);
	else
		catch_up(watch, run);
}

void watch_until_over(struct call *call, const struct run *run)
{
	struct watch *watch = watch_new(call, WATCH_UNTIL_OVER, 1);

	add_target(watch, run);
	catch_up(watch, run);
}
