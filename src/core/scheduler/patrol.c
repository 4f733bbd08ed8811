#include "core/scheduler/patrol.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "core/scheduler/queue.h"
#include "core/ssh/login_check.h"

enum {
	ROUND_SECONDS = 1,
	/* Soon, since the run may have begun on a login that was nearly a minute old. */
	FIRST_LOGIN_MS = 2000,
	/* With the time that a login may take, this stays under a minute. */
	NEXT_LOGIN_MS = 25 * 1000,
	AFTER_NO_ANSWER_MS = 10 * 1000,
	/* They may share a jump host, and sshd starts to drop logins at ten. */
	MOST_LOGINS_AT_ONCE = 8,
};

/* A VM that has capped runs. */
struct post {
	LIST_ENTRY(post) link;
	struct scheduler *scheduler;
	int64_t vm_id, due_ms;
	bool is_under_way;
	struct login_check check;
};

struct patrol {
	struct event *timer;
	int cancel_fd;
	LIST_HEAD(, post) posts;
	size_t logins; /* under way */
};

static bool is_capped_on(const struct job *job, const void *vm_id)
{
	return job->is_counted && job->host_id == *(const int64_t *)vm_id;
}

static const struct job *find_job(const struct post *post)
{
	const struct job *job;

	TAILQ_FOREACH (job, &post->scheduler->capped, queue_link)
		if (is_capped_on(job, &post->vm_id))
			return job;
	return NULL;
}

static void add_post(struct scheduler *scheduler, int64_t vm_id)
{
	struct post *post;

	LIST_FOREACH (post, &scheduler->patrol->posts, link)
		if (post->vm_id == vm_id)
			return;
	post = xcalloc(1, sizeof(*post));
	post->scheduler = scheduler;
	post->vm_id = vm_id;
	post->due_ms = clock_steady_ms() + FIRST_LOGIN_MS;
	LIST_INSERT_HEAD(&scheduler->patrol->posts, post, link);
}

static void drop_idle_posts(struct patrol *patrol)
{
	for (struct post *post = LIST_FIRST(&patrol->posts), *next; post; post = next) {
		next = LIST_NEXT(post, link);
		if (post->is_under_way || find_job(post))
			continue;
		LIST_REMOVE(post, link);
		free(post);
	}
}

static void clear_check(struct login_check *check)
{
	for (size_t i = 0; i < check->route_len; i++) {
		vm_free(check->route[i]);
		credential_wipe(&check->credentials[i]);
	}
	check->route_len = 0;
}

static void log_in(void *argument)
{
	struct post *post = argument;

	login_check_run(&post->check);
}

/* An answer about a credential that has been replaced since says nothing of the new one. */
static bool is_outdated(const struct post *post)
{
	const struct registry *registry = &post->scheduler->inventory->registry;

	for (size_t i = 0; i < post->check.route_len; i++) {
		const struct vm *then = post->check.route[i];
		const struct vm *vm = registry_find(registry, then->name);

		if (!vm || vm->id != then->id || vm->revision != then->revision)
			return true;
	}
	return false;
}

static void on_answer(void *argument)
{
	struct post *post = argument;
	struct login_check *check = &post->check;
	enum login_answer answer = is_outdated(post) ? LOGIN_UNANSWERED : check->answer;
	struct error why;

	post->is_under_way = false;
	post->scheduler->patrol->logins--;
	if (answer == LOGIN_UNANSWERED)
		post->due_ms = clock_steady_ms() + AFTER_NO_ANSWER_MS;
	if (answer == LOGIN_TURNED_DOWN) {
		error_set(&why, check->error.reason,
		          "Stopped, because a fresh login was refused. %s", check->error.message);
		queue_stop_matching(post->scheduler, is_capped_on, &post->vm_id, &why);
	}
	clear_check(check);
}

static bool prepare_check(struct post *post, const struct route *route)
{
	struct login_check *check = &post->check;
	struct error unreadable; /* the next run there reports it */

	check->cancel_fd = post->scheduler->patrol->cancel_fd;
	for (size_t i = 0; i < route->len; i++) {
		check->route[check->route_len++] = vm_copy(route->hops[i]);
		credential_init(&check->credentials[i]);
		if (!store_credential_load(post->scheduler->store, route->hops[i]->id,
		                           &check->credentials[i], &unreadable))
			return false;
	}
	return route->len > 0;
}

static void begin_check(struct post *post)
{
	struct gate_question question = job_question(find_job(post));

	post->due_ms = clock_steady_ms() + NEXT_LOGIN_MS;
	if (!prepare_check(post, &question.route)) {
		clear_check(&post->check);
		return;
	}
	post->is_under_way = true;
	post->scheduler->patrol->logins++;
	work_start(post->scheduler->work, log_in, on_answer, post);
}

static struct post *most_overdue(const struct patrol *patrol, int64_t now)
{
	struct post *post, *best = NULL;

	LIST_FOREACH (post, &patrol->posts, link)
		if (!post->is_under_way && post->due_ms <= now &&
		    (!best || post->due_ms < best->due_ms))
			best = post;
	return best;
}

static void on_round(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct scheduler *scheduler = argument;
	struct patrol *patrol = scheduler->patrol;
	int64_t now = clock_steady_ms();
	struct post *post;
	struct job *job;

	if (scheduler->stopping)
		return;
	TAILQ_FOREACH (job, &scheduler->capped, queue_link)
		add_post(scheduler, job->host_id);
	drop_idle_posts(patrol);
	while (patrol->logins < MOST_LOGINS_AT_ONCE && (post = most_overdue(patrol, now)))
		begin_check(post);
	if (!LIST_EMPTY(&patrol->posts))
		patrol_wake(scheduler);
}

void patrol_start(struct scheduler *scheduler)
{
	struct patrol *patrol = xcalloc(1, sizeof(*patrol));

	patrol->timer = evtimer_new(scheduler->base, on_round, scheduler);
	patrol->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	scheduler->patrol = patrol;
}

void patrol_wake(struct scheduler *scheduler)
{
	if (!evtimer_pending(scheduler->patrol->timer, NULL))
		evtimer_add(scheduler->patrol->timer, &(struct timeval){.tv_sec = ROUND_SECONDS});
}

void patrol_stop(struct scheduler *scheduler)
{
	eventfd_write(scheduler->patrol->cancel_fd, 1);
}

void patrol_clear(struct scheduler *scheduler)
{
	struct patrol *patrol = scheduler->patrol;

	drop_idle_posts(patrol);
	close(patrol->cancel_fd);
	event_free(patrol->timer);
	free(patrol);
}
