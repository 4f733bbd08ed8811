#include "core/helpers/judge_pool.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "protocol/judge_messages.h"

enum {
	MOST_IDLE = 5,
	WORKER_MS = 5000,
	MAIN_THREAD_MS = 2000,
	/* A long text gets more time, at a rate far below the judge's. */
	BYTES_PER_MS = 256,
	USUAL_REPLY_BYTES = 1024 * 1024,
};

struct process {
	SLIST_ENTRY(process) link;
	struct helper helper;
	int64_t rules_revision, masks_revision; /* of what it was last sent */
};

static struct {
	pthread_mutex_t lock;
	SLIST_HEAD(, process) idle;
	size_t idle_count;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool on_main_thread(void)
{
	return gettid() == getpid();
}

/* It may have yet to be started. */
static struct process *take_process(void)
{
	pthread_mutex_lock(&pool.lock);

	struct process *process = SLIST_FIRST(&pool.idle);

	if (process) {
		SLIST_REMOVE_HEAD(&pool.idle, link);
		pool.idle_count--;
	}
	pthread_mutex_unlock(&pool.lock);
	return process ? process : xcalloc(1, sizeof(*process));
}

static void end_process(struct process *process)
{
	helper_stop(&process->helper);
	free(process);
}

static void return_process(struct process *process)
{
	pthread_mutex_lock(&pool.lock);

	bool is_kept = process->helper.pid && pool.idle_count < MOST_IDLE;

	if (is_kept) {
		SLIST_INSERT_HEAD(&pool.idle, process, link);
		pool.idle_count++;
	}
	pthread_mutex_unlock(&pool.lock);
	if (!is_kept)
		end_process(process);
}

static bool restart(struct process *process, struct error *err)
{
	helper_stop(&process->helper);
	process->rules_revision = process->masks_revision = 0;
	return helper_start(&process->helper, HELPER_JUDGE, USUAL_REPLY_BYTES, NO_DEADLINE, err);
}

static json_t *rules_to_json(const struct site_spec *rules)
{
	json_t *list = json_array();

	for (size_t i = 0; i < rules->len; i++) {
		json_t *rule = json_object();

		set_int(rule, JUDGE_ACTION, rules->items[i].action);
		set_exact(rule, JUDGE_PATTERN, rules->items[i].pattern);
		set_exact(rule, JUDGE_NOTE, rules->items[i].note);
		json_array_append_new(list, rule);
	}
	return list;
}

static void add_site(struct process *process, const struct judge_call *call)
{
	json_t *fields = call->request.fields;

	if (call->rules && call->rules->revision != process->rules_revision) {
		json_object_set_new(fields, JUDGE_RULES, rules_to_json(call->rules));
		process->rules_revision = call->rules->revision;
	}
	if (call->masks && call->masks->revision != process->masks_revision) {
		json_object_set_new(fields, JUDGE_SITE_MASKS, mask_spec_to_json(call->masks));
		process->masks_revision = call->masks->revision;
	}
}

static bool exchange(struct process *process, const struct judge_call *call,
                     struct deadline deadline, struct error *err)
{
	struct helper *helper = &process->helper;
	struct message reply;

	add_site(process, call);
	helper->socket.most = USUAL_REPLY_BYTES + call->most;
	if (!helper_call(helper, &call->request, &reply, deadline, err)) {
		helper_stop(helper);
		return false;
	}
	if (reply.type != call->request.type || !call->read(&reply, call->context))
		return helper_failed(helper, WAIT_READY, err);
	message_forget(&helper->socket);
	return true;
}

static bool call_process(struct process *process, const struct judge_call *call, int64_t ms,
                         struct error *err)
{
	if (helper_is_usable(&process->helper)) {
		struct deadline deadline = deadline_within(NO_DEADLINE, ms);

		if (exchange(process, call, deadline, err))
			return true;
		/* Otherwise it may have been dying already, and a request can be repeated. */
		if (deadline_ended(deadline))
			return false;
	}
	if (!restart(process, err))
		return false;
	return exchange(process, call, deadline_within(NO_DEADLINE, ms), err);
}

bool judge_call(const struct judge_call *call, struct error *err)
{
	int64_t ms = on_main_thread() ? MAIN_THREAD_MS : WORKER_MS;
	struct process *process = take_process();
	bool ok = call_process(process, call, ms + (int64_t)call->request.len / BYTES_PER_MS, err);

	return_process(process);
	json_decref(call->request.fields);
	if (!ok)
		return failure(err, REASON_FAILED, "The judge failed. %s Try again.", err->message);
	return true;
}

void judge_stop_all(void)
{
	while (pool.idle_count)
		end_process(take_process());
}
