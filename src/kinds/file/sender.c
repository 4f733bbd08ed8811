#include "kinds/file/sender.h"

#include <stdlib.h>

struct sender {
	struct job *job; /* NULL once it has gone, while a read is still under way */
	struct event *room;
	bool is_reading;

	/* The worker's, during a read. */
	struct cipher_file *spool;
	struct buf piece;
	bool ok;
	struct error error;
};

static void destroy(struct sender *sender)
{
	cipher_file_close(sender->spool);
	buf_free(&sender->piece);
	free(sender);
}

static void read_piece(void *argument)
{
	struct sender *sender = argument;

	sender->ok = cipher_file_read(sender->spool, &sender->piece, &sender->error);
}

static void on_read(void *argument)
{
	struct sender *sender = argument;
	struct job *job = sender->job;

	sender->is_reading = false;
	if (!job) {
		destroy(sender);
	} else if (!sender->ok) {
		job_stop(job, &sender->error);
	} else if (!sender->piece.len) {
		feed_end(job->feed);
	} else {
		feed_write(job->feed, sender->piece.data, sender->piece.len);
		buf_truncate(&sender->piece, 0);
		event_active(sender->room, EV_READ, 0);
	}
}

static void on_room(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct sender *sender = argument;

	if (!feed_room(sender->job->feed)) {
		event_add(sender->room, NULL);
		return;
	}
	sender->is_reading = true;
	work_start(sender->job->scheduler->work, read_piece, on_read, sender);
}

struct sender *sender_start(struct job *job, struct cipher_file *spool, struct error *err)
{
	job->feed = feed_new(err);
	if (!job->feed) {
		cipher_file_close(spool);
		return NULL;
	}

	struct sender *sender = xmalloc(sizeof(*sender));

	*sender = (struct sender){.job = job, .spool = spool, .piece = SECRET_BUF};
	sender->room =
		event_new(job->scheduler->base, feed_room_fd(job->feed), EV_READ, on_room, sender);
	event_active(sender->room, EV_READ, 0);
	return sender;
}

void sender_free(void *argument)
{
	struct sender *sender = argument;

	event_free(sender->room);
	sender->job = NULL;
	if (!sender->is_reading)
		destroy(sender);
}
