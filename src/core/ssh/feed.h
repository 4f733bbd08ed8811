/*
 * Input that reaches a job while it runs. Its source writes on one thread and the job's worker
 * takes on another; the VM's pace limits both.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"
#include "protocol/ssh_job.h"

struct feed;

/* Counted references; feed_new gives the first. */
struct feed *feed_new(struct error *err);
struct feed *feed_hold(struct feed *feed);
void feed_release(struct feed *feed);

/*
 * For a job with a pty, whose source and helper talk directly: makes a socket in place of all that
 * follows, and returns the source's end, or -1. The other end is the feed's, for the worker to pass
 * on.
 */
int feed_open_socket(struct feed *feed);
/* -1 if it has none. */
int feed_socket(const struct feed *feed);

/* For the source, which should write no more than there is room for. */
size_t feed_room(struct feed *feed);
/* Readable when room was made, until the next feed_room. */
int feed_room_fd(const struct feed *feed);
void feed_write(struct feed *feed, const char *data, size_t len);
void feed_end(struct feed *feed);
/* Only the latest size counts. */
void feed_resize(struct feed *feed, unsigned rows, unsigned columns);

/* For the worker. data, which must be empty, gets the bytes of NEWS_DATA. */
struct ssh_input feed_take(struct feed *feed, struct buf *data);
/* Counts those bytes in the digest. It is slow, so it comes after they are sent on. */
void feed_note_taken(struct feed *feed, const struct buf *data);
/* Readable when there may be news, until the next feed_take. */
int feed_news_fd(const struct feed *feed);

/* Once the worker is done: how much it took, and the SHA-256 of that, which the caller frees. */
char *feed_digest(struct feed *feed, int64_t *bytes);
