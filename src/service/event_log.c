#include "service/event_log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"

/* Past this, events are counted instead of kept. The store has them all the same. */
enum {
	MAX_WAITING_BYTES = 8 * 1024 * 1024
};

struct event_log {
	struct service *service;
	char *path;
	bool to_syslog;

	pthread_mutex_t lock;
	struct buf waiting; /* lines */
	int64_t dropped;
	bool delivering;

	int64_t unwritten; /* for whichever thread delivers */
};

/* Opened anew each time, so the file can be rotated without telling the service. */
static int open_file(const char *path)
{
	return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
}

struct event_log *event_log_open(struct service *service, struct error *err)
{
	const char *path = config_text(service->config, SETTING_EVENT_LOG);
	int fd = path ? open_file(path) : -1;

	if (fd >= 0) {
		close(fd);
	} else if (path) {
		error_set(err, REASON_INVALID,
		          "Can't write the event log %s: %s. Let the service's account write "
		          "there, or "
		          "change event_log in %s.",
		          path, strerror(errno), service->config_path);
		return NULL;
	}

	struct event_log *log = xcalloc(1, sizeof(*log));

	log->service = service;
	log->path = xstrdup(path);
	log->to_syslog = config_bool(service->config, SETTING_SYSLOG);
	pthread_mutex_init(&log->lock, NULL);
	if (log->to_syslog)
		openlog("sandboxvm", LOG_PID, LOG_AUTHPRIV);
	return log;
}

/* ASCII only, so that no reader finds a line break or a control code inside an event. */
static void add_line(struct buf *lines, json_t *event)
{
	size_t len = json_dumpb(event, NULL, 0, JSON_COMPACT | JSON_ENSURE_ASCII);

	buf_advance(lines, json_dumpb(event, buf_reserve(lines, len), len,
	                              JSON_COMPACT | JSON_ENSURE_ASCII));
	buf_addc(lines, '\n');
	json_decref(event);
}

static void add_loss(struct buf *lines, int64_t count)
{
	json_t *event = json_pack("{sssI}", "event", "dropped", "count", (json_int_t)count);

	set_time(event, "created_at", clock_wall_ms());
	add_line(lines, event);
}

/* Whole lines or nothing: half a line would spoil the next one too. */
static bool append_to_file(const char *path, const struct buf *lines)
{
	struct stat before;
	int fd = open_file(path);

	if (fd < 0)
		return false;

	bool sized = fstat(fd, &before) == 0, ok = write_all(fd, lines->data, lines->len);
	int cause = errno;

	if (!ok && sized && S_ISREG(before.st_mode) && ftruncate(fd, before.st_size) != 0)
		cause = errno;
	close(fd);
	errno = cause;
	return ok;
}

static void write_lines(struct event_log *log, struct buf *lines)
{
	int64_t count = 0;

	for (const char *line = lines->data, *end; (end = strchr(line, '\n')); line = end + 1) {
		if (log->to_syslog)
			syslog(LOG_INFO, "%.*s", (int)(end - line), line);
		count++;
	}
	if (!log->path)
		return;
	if (log->unwritten)
		add_loss(lines, log->unwritten);
	if (append_to_file(log->path, lines)) {
		log->unwritten = 0;
		return;
	}
	if (!log->unwritten)
		fprintf(stderr, "sandboxvmd: Can't write the event log %s: %s.\n", log->path,
		        strerror(errno));
	log->unwritten += count;
}

static void deliver(void *argument)
{
	struct event_log *log = argument;

	for (;;) {
		pthread_mutex_lock(&log->lock);

		struct buf lines = log->waiting;

		if (log->dropped)
			add_loss(&lines, log->dropped);
		log->waiting = (struct buf){0};
		log->dropped = 0;
		log->delivering = lines.len > 0;
		pthread_mutex_unlock(&log->lock);
		if (!lines.len)
			return;
		write_lines(log, &lines);
		buf_free(&lines);
	}
}

/* With the head, every event is a checkpoint for `audit verify --head`. */
static void send_event(struct event_log *log, const char *name, json_t *record)
{
	json_t *event = json_pack("{ss}", "event", name);
	struct error ignored;
	char *head = store_head(log->service->store, &ignored);

	json_object_update(event, record);
	set_text(event, "head", head);
	free(head);
	pthread_mutex_lock(&log->lock);
	if (log->waiting.len < MAX_WAITING_BYTES)
		add_line(&log->waiting, json_incref(event));
	else
		log->dropped++;

	bool start = !log->delivering;

	log->delivering = true;
	pthread_mutex_unlock(&log->lock);
	json_decref(event);
	if (start)
		work_start(log->service->work, deliver, NULL, log);
}

static bool is_on(const struct event_log *log)
{
	return log && (log->path || log->to_syslog);
}

void event_log_audit(struct event_log *log, json_t *entry)
{
	if (is_on(log))
		send_event(log, "audit", entry);
}

void event_log_run(struct event_log *log, const struct run *run)
{
	if (!is_on(log))
		return;

	json_t *summary = run_to_json(run, false);

	send_event(log, "run", summary);
	json_decref(summary);
}

void event_log_close(struct event_log *log)
{
	if (!log)
		return;
	if (log->to_syslog)
		closelog();
	pthread_mutex_destroy(&log->lock);
	buf_free(&log->waiting);
	free(log->path);
	free(log);
}
