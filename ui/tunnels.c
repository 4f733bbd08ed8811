#include "ui/tunnels.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/present/format.h"
#include "client/tunnel/tunnel.h"

enum {
	MOST_CLOSED_KEPT = 16
};

struct entry {
	LIST_ENTRY(entry) link;
	struct tunnels *tunnels;
	pthread_t thread;
	int stop_fd;

	/* The thread's. */
	struct local_port port;
	json_t *params;

	/* Under the lock. */
	json_t *row;
	struct tunnel_counts counts;
	bool has_news, is_over, was_stopped;
};

struct tunnels {
	LIST_HEAD(, entry) entries; /* only the console's thread changes the list */
	pthread_mutex_t lock;
	int news_fd;
	int64_t started;
};

struct tunnels *tunnels_new(void)
{
	struct tunnels *tunnels = xcalloc(1, sizeof(*tunnels));

	pthread_mutex_init(&tunnels->lock, NULL);
	tunnels->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return tunnels;
}

static void lock(struct entry *entry)
{
	pthread_mutex_lock(&entry->tunnels->lock);
}

static void unlock(struct entry *entry)
{
	pthread_mutex_unlock(&entry->tunnels->lock);
}

/* With the lock held. words are as for format_sentence, about the row. */
static void post(struct entry *entry, bool is_trouble, const char *words)
{
	struct buf message = {0};

	format_sentence(&message, words, entry->row);
	set_text(entry->row, "message", buf_str(&message));
	set_bool(entry->row, "is_trouble", is_trouble);
	entry->has_news = true;
	eventfd_write(entry->tunnels->news_fd, 1);
	buf_free(&message);
}

static void on_event(void *context, const struct run_follower *follower UNUSED,
                     const struct run_event *event)
{
	struct entry *entry = context;

	lock(entry);
	if (event->newly_held) {
		set_text(entry->row, "state", "waiting");
		set_text(entry->row, "approval", field_text(event->request, "id"));
		post(entry, false, "The tunnel to {destination} waits for approval as {approval}.");
	} else if (event->type == RUN_EVENT_STATUS && field_is(event->run, "status", "running")) {
		set_text(entry->row, "state", "opening");
		set_text(entry->row, "approval", field_text(event->run, "approval"));
		eventfd_write(entry->tunnels->news_fd, 1);
	}
	unlock(entry);
}

static void on_ready(void *context, const json_t *run UNUSED, int64_t closes_at)
{
	struct entry *entry = context;

	lock(entry);
	set_text(entry->row, "state", "open");
	set_time(entry->row, "closes_at", closes_at);
	post(entry, false, "Listening on 127.0.0.1:{port}, for {destination} through {vm}.");
	unlock(entry);
}

static void on_trouble(void *context, const char *sentence)
{
	struct entry *entry = context;

	lock(entry);
	set_text(entry->row, "message", sentence);
	post(entry, true, "Port {port}: {message}");
	unlock(entry);
}

static void on_counted(void *context, const struct tunnel_counts *counts)
{
	struct entry *entry = context;

	lock(entry);
	entry->counts = *counts;
	unlock(entry);
}

static void note_end(struct entry *entry, const char *cause)
{
	lock(entry);
	entry->is_over = true;
	entry->counts.open = 0;
	set_text(entry->row, "state", "closed");
	set_text(entry->row, "message", cause);
	if (entry->was_stopped || !cause)
		post(entry, false, "The tunnel to {destination} is closed.");
	else
		post(entry, true, "Port {port} is closed. {message}");
	unlock(entry);
}

static void *run_tunnel(void *argument)
{
	struct entry *entry = argument;
	struct error err;
	json_t *run = NULL;
	struct tunnel_plan plan = {
		.client = client_connect(CLIENT_NEVER_START, &err),
		.params = entry->params,
		.port = &entry->port,
		.stop_fd = entry->stop_fd,
		.hooks = {on_event, on_ready, on_trouble, on_counted, entry},
	};

	if (plan.client)
		run = tunnel_run(&plan, &err);
	local_port_close(&entry->port);
	client_close(plan.client);
	note_end(entry, run ? field_text(run, "message") : err.message);
	json_decref(run);
	return NULL;
}

static void entry_free(struct entry *entry)
{
	local_port_close(&entry->port);
	if (entry->stop_fd >= 0)
		close(entry->stop_fd);
	json_decref(entry->params);
	json_decref(entry->row);
	free(entry);
}

static void remove_entry(struct entry *entry)
{
	pthread_join(entry->thread, NULL);
	LIST_REMOVE(entry, link);
	entry_free(entry);
}

static bool is_over(struct entry *entry)
{
	lock(entry);

	bool over = entry->is_over;

	unlock(entry);
	return over;
}

static void forget_oldest_closed(struct tunnels *tunnels)
{
	size_t closed = 0;

	for (struct entry *entry = LIST_FIRST(&tunnels->entries), *next; entry; entry = next) {
		next = LIST_NEXT(entry, link);
		if (is_over(entry) && ++closed > MOST_CLOSED_KEPT)
			remove_entry(entry);
	}
}

/* Returns 0 or an errno value. Signals are left to the console's thread. */
static int start_thread(struct entry *entry)
{
	sigset_t all, before;

	entry->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (entry->stop_fd < 0)
		return errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int cause = pthread_create(&entry->thread, NULL, run_tunnel, entry);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return cause;
}

bool tunnels_start(struct tunnels *tunnels, json_t *params, int port, struct error *err)
{
	struct entry *entry = xmalloc(sizeof(*entry));

	*entry = (struct entry){.tunnels = tunnels, .stop_fd = -1, .params = params};
	if (!local_port_reserve(&entry->port, port, err)) {
		entry_free(entry);
		return false;
	}
	entry->row = json_pack("{sI ss si}", "number", (json_int_t)++tunnels->started, "state",
	                       "asking", "port", entry->port.number);
	set_text(entry->row, "vm", field_text(params, "name"));
	set_text(entry->row, "destination", field_text(params, "destination"));

	int cause = start_thread(entry);

	if (cause) {
		entry_free(entry);
		return failure(err, REASON_FAILED, "Can't start a tunnel: %s.", strerror(cause));
	}
	LIST_INSERT_HEAD(&tunnels->entries, entry, link);
	forget_oldest_closed(tunnels);
	return true;
}

void tunnels_stop(struct tunnels *tunnels, int64_t number)
{
	struct entry *entry;

	LIST_FOREACH (entry, &tunnels->entries, link) {
		lock(entry);
		if (field_int(entry->row, "number", 0) == number) {
			entry->was_stopped = true;
			eventfd_write(entry->stop_fd, 1);
		}
		unlock(entry);
	}
}

size_t tunnels_count(struct tunnels *tunnels)
{
	struct entry *entry;
	size_t count = 0;

	LIST_FOREACH (entry, &tunnels->entries, link)
		count += !is_over(entry);
	return count;
}

/* With the lock held. */
static json_t *copy_row(const struct entry *entry)
{
	json_t *row = json_deep_copy(entry->row), *totals = json_object();

	set_int(totals, "connections", entry->counts.made);
	set_int(totals, "bytes_sent", entry->counts.bytes_sent);
	set_int(totals, "bytes_received", entry->counts.bytes_received);
	set_int(totals, "turned_away", entry->counts.turned_away);
	json_object_set_new(row, "tunnel", totals);
	set_int(row, "open", (int64_t)entry->counts.open);
	return row;
}

json_t *tunnels_list(struct tunnels *tunnels)
{
	json_t *rows = json_array();
	struct entry *entry;

	LIST_FOREACH (entry, &tunnels->entries, link) {
		lock(entry);
		json_array_append_new(rows, copy_row(entry));
		unlock(entry);
	}
	return rows;
}

int tunnels_news_fd(const struct tunnels *tunnels)
{
	return tunnels->news_fd;
}

json_t *tunnels_take_news(struct tunnels *tunnels)
{
	struct entry *entry;
	json_t *row = NULL;
	eventfd_t count;

	eventfd_read(tunnels->news_fd, &count);
	LIST_FOREACH (entry, &tunnels->entries, link) {
		lock(entry);
		if (entry->has_news)
			row = copy_row(entry);
		entry->has_news = false;
		unlock(entry);
		if (row)
			break;
	}
	return row;
}

void tunnels_free(struct tunnels *tunnels)
{
	struct entry *entry, *next;

	LIST_FOREACH (entry, &tunnels->entries, link)
		eventfd_write(entry->stop_fd, 1);
	for (entry = LIST_FIRST(&tunnels->entries); entry; entry = next) {
		next = LIST_NEXT(entry, link);
		remove_entry(entry);
	}
	if (tunnels->news_fd >= 0)
		close(tunnels->news_fd);
	pthread_mutex_destroy(&tunnels->lock);
	free(tunnels);
}
