#include "core/scheduler/terminal_log.h"

#include <stdlib.h>

#include "core/store/recordings.h"

enum {
	SAVE_AFTER_SECONDS = 2,
	LARGE_PART_BYTES = 256 * 1024,
};

struct terminal_log {
	struct event *due;
	struct buf events; /* not saved yet */
	size_t saved_text;
	int64_t parts, screen_part;
};

static void on_due(evutil_socket_t fd UNUSED, short what UNUSED, void *job)
{
	terminal_log_save(job);
}

void terminal_log_plan_save(struct job *job)
{
	if (!job->terminal_log) {
		job->terminal_log = xcalloc(1, sizeof(*job->terminal_log));
		job->terminal_log->due = evtimer_new(job->scheduler->base, on_due, job);
	}
	if (!evtimer_pending(job->terminal_log->due, NULL))
		evtimer_add(job->terminal_log->due,
		            &(struct timeval){.tv_sec = SAVE_AFTER_SECONDS});
}

void terminal_log_close_as_full(struct job *job)
{
	struct error why;

	error_set(&why, REASON_TOO_LARGE,
	          "The shell was closed because its record is full. Open another, and read long "
	          "output with less or grep.");
	job_stop(job, &why);
}

void terminal_log_save(struct job *job)
{
	struct terminal_log *log = job->terminal_log;
	const struct buf *text = &job->run->output[STREAM_OUT];
	struct error err;

	if (!log || (!log->events.len && log->saved_text == text->len))
		return;

	struct recording_part part = {
		.run = job->run->id, .part = log->parts + 1, .events = log->events};

	buf_add(&part.text, buf_str(text) + log->saved_text, text->len - log->saved_text);
	if (store_part_add(job->scheduler->store, &part, &err)) {
		log->parts++;
		log->saved_text = text->len;
		log->events = (struct buf){0};
	} else {
		part.events = (struct buf){0};
		error_set(&err, REASON_STORE_FAILED,
		          "The shell was closed because it can't be recorded: %s", err.message);
		job_stop(job, &err);
	}
	recording_part_clear(&part);
}

void terminal_log_add_events(struct job *job, const char *events, size_t len)
{
	terminal_log_plan_save(job);

	struct terminal_log *log = job->terminal_log;
	struct wire left = wire_of(events, len);
	struct terminal_event event;

	while (terminal_event_read(&left, &event)) {
		/* A size begins a part, so that a watcher can start there. */
		if (event.rows || log->events.len >= LARGE_PART_BYTES)
			terminal_log_save(job);
		if (event.rows)
			log->screen_part = log->parts + 1;
		terminal_event_write(&event, &log->events);
	}
}

int64_t terminal_log_screen_part(const struct job *job)
{
	const struct terminal_log *log = job->terminal_log;

	return log && log->screen_part ? log->screen_part : 1;
}

void terminal_log_free(struct terminal_log *log)
{
	if (!log)
		return;
	event_free(log->due);
	buf_free(&log->events);
	free(log);
}
