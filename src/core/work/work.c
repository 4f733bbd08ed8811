#include "core/work/work.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
	THREAD_STACK_BYTES = 2 * 1024 * 1024,
	THREAD_LINGER_SECONDS = 10
};

struct task {
	STAILQ_ENTRY(task) link;
	void (*run)(void *);
	void (*done)(void *);
	void *argument;
};

STAILQ_HEAD(task_list, task);

struct thread {
	LIST_ENTRY(thread) link;
	struct work *work;
	pthread_t id;
};

struct work {
	pthread_mutex_t lock;
	pthread_cond_t task_added, thread_ended;
	struct task_list tasks, posted;
	LIST_HEAD(, thread) ended; /* not yet joined */
	size_t waiting_tasks, idle_threads, threads;
	bool closing;
	int wake_fd;
	struct event *wake;
};

static struct task *task_new(void (*run)(void *), void (*done)(void *), void *argument)
{
	struct task *task = xmalloc(sizeof(*task));

	*task = (struct task){.run = run, .done = done, .argument = argument};
	return task;
}

/* Returns whether there was anything. */
static bool deliver(struct work *work)
{
	struct task_list posted = STAILQ_HEAD_INITIALIZER(posted);
	eventfd_t count;

	eventfd_read(work->wake_fd, &count);
	pthread_mutex_lock(&work->lock);
	STAILQ_CONCAT(&posted, &work->posted);
	pthread_mutex_unlock(&work->lock);

	bool any = !STAILQ_EMPTY(&posted);

	for (struct task *task = STAILQ_FIRST(&posted), *next; task; task = next) {
		next = STAILQ_NEXT(task, link);
		task->done(task->argument);
		free(task);
	}
	return any;
}

static void on_wake(evutil_socket_t fd UNUSED, short what UNUSED, void *work)
{
	deliver(work);
}

static void post(struct work *work, struct task *task)
{
	pthread_mutex_lock(&work->lock);

	bool first = STAILQ_EMPTY(&work->posted);

	STAILQ_INSERT_TAIL(&work->posted, task, link);
	pthread_mutex_unlock(&work->lock);
	if (first)
		eventfd_write(work->wake_fd, 1);
}

void work_post(struct work *work, void (*callback)(void *), void *argument)
{
	post(work, task_new(NULL, callback, argument));
}

/*
 * NULL when this thread is no longer needed. The last one stays, since helpers count towards the
 * same limit on processes and could take its place.
 */
static struct task *await_task(struct work *work)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += THREAD_LINGER_SECONDS;
	work->idle_threads++;
	while (STAILQ_EMPTY(&work->tasks) && !work->closing) {
		if (work->threads == 1)
			pthread_cond_wait(&work->task_added, &work->lock);
		else if (pthread_cond_timedwait(&work->task_added, &work->lock, &until) != 0 &&
		         work->threads > 1)
			break;
	}
	work->idle_threads--;

	struct task *task = STAILQ_FIRST(&work->tasks);

	if (task) {
		STAILQ_REMOVE_HEAD(&work->tasks, link);
		work->waiting_tasks--;
	}
	return task;
}

static void perform(struct work *work, struct task *task)
{
	task->run(task->argument);
	if (task->done)
		post(work, task);
	else
		free(task);
}

static void *thread_main(void *argument)
{
	struct thread *thread = argument;
	struct work *work = thread->work;

	pthread_mutex_lock(&work->lock);
	for (struct task *task; (task = await_task(work));) {
		pthread_mutex_unlock(&work->lock);
		perform(work, task);
		pthread_mutex_lock(&work->lock);
	}
	work->threads--;
	LIST_INSERT_HEAD(&work->ended, thread, link);
	pthread_cond_signal(&work->thread_ended);
	pthread_mutex_unlock(&work->lock);
	return NULL;
}

/* With the lock held. An ended thread never takes it again. */
static void join_ended(struct work *work)
{
	for (struct thread *thread = LIST_FIRST(&work->ended), *next; thread; thread = next) {
		next = LIST_NEXT(thread, link);
		pthread_join(thread->id, NULL);
		free(thread);
	}
	LIST_INIT(&work->ended);
}

static void add_thread(struct work *work)
{
	struct thread *thread = xcalloc(1, sizeof(*thread));
	pthread_attr_t attributes;
	sigset_t all, before;

	join_ended(work);
	thread->work = work;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	/* Signals belong to the main loop. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread->id, &attributes, thread_main, thread) == 0)
		work->threads++;
	else
		free(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	/* With any thread at all, the task only waits its turn. Without one, as without memory. */
	if (!work->threads)
		abort();
}

void work_start(struct work *work, void (*run)(void *), void (*done)(void *), void *argument)
{
	struct task *task = task_new(run, done, argument);

	pthread_mutex_lock(&work->lock);
	STAILQ_INSERT_TAIL(&work->tasks, task, link);
	if (++work->waiting_tasks > work->idle_threads)
		add_thread(work);
	pthread_mutex_unlock(&work->lock);
	pthread_cond_signal(&work->task_added);
}

void steady_condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

struct work *work_new(struct event_base *base)
{
	struct work *work = xcalloc(1, sizeof(*work));

	pthread_mutex_init(&work->lock, NULL);
	steady_condition_init(&work->task_added);
	steady_condition_init(&work->thread_ended);
	STAILQ_INIT(&work->tasks);
	STAILQ_INIT(&work->posted);
	work->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	work->wake = event_new(base, work->wake_fd, EV_READ | EV_PERSIST, on_wake, work);
	if (work->wake_fd < 0 || !work->wake || event_add(work->wake, NULL) < 0)
		abort();
	return work;
}

void work_free(struct work *work)
{
	if (!work)
		return;
	/* What is delivered may start further tasks. */
	do {
		pthread_mutex_lock(&work->lock);
		work->closing = true;
		pthread_cond_broadcast(&work->task_added);
		while (work->threads)
			pthread_cond_wait(&work->thread_ended, &work->lock);
		join_ended(work);
		pthread_mutex_unlock(&work->lock);
	} while (deliver(work));
	event_free(work->wake);
	close(work->wake_fd);
	pthread_cond_destroy(&work->task_added);
	pthread_cond_destroy(&work->thread_ended);
	pthread_mutex_destroy(&work->lock);
	free(work);
}
