#include "core/ssh/feed.h"

#include <errno.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/encode.h"

enum {
	/* The VM confirms each portion before the next leaves, so this is SSH's usual window. */
	CAPACITY = 2 * 1024 * 1024
};

struct feed {
	atomic_uint references;
	int room_fd, news_fd, socket;

	pthread_mutex_t lock;
	struct buf queued;
	unsigned rows, columns;
	bool resized, ended, end_taken;

	/* The worker's. */
	EVP_MD_CTX *hash;
	int64_t taken;
};

struct feed *feed_new(struct error *err)
{
	struct feed *feed = xmalloc(sizeof(*feed));

	*feed = (struct feed){
		.references = 1,
		.room_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.socket = -1,
		.queued = SECRET_BUF,
		.hash = EVP_MD_CTX_new(),
	};
	pthread_mutex_init(&feed->lock, NULL);
	if (feed->room_fd >= 0 && feed->news_fd >= 0 && feed->hash &&
	    EVP_DigestInit_ex(feed->hash, EVP_sha256(), NULL))
		return feed;
	error_set(err, REASON_BUSY, "The service can't open another stream: %s. Try again shortly.",
	          strerror(errno));
	feed_release(feed);
	return NULL;
}

struct feed *feed_hold(struct feed *feed)
{
	feed->references++;
	return feed;
}

void feed_release(struct feed *feed)
{
	if (!feed || --feed->references)
		return;
	if (feed->room_fd >= 0)
		close(feed->room_fd);
	if (feed->news_fd >= 0)
		close(feed->news_fd);
	if (feed->socket >= 0)
		close(feed->socket);
	pthread_mutex_destroy(&feed->lock);
	buf_free(&feed->queued);
	EVP_MD_CTX_free(feed->hash);
	free(feed);
}

int feed_open_socket(struct feed *feed)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	feed->socket = ends[0];
	return ends[1];
}

int feed_socket(const struct feed *feed)
{
	return feed->socket;
}

size_t feed_room(struct feed *feed)
{
	eventfd_t count;

	eventfd_read(feed->room_fd, &count);
	pthread_mutex_lock(&feed->lock);

	size_t queued = feed->queued.len;

	pthread_mutex_unlock(&feed->lock);
	return queued < CAPACITY ? CAPACITY - queued : 0;
}

int feed_room_fd(const struct feed *feed)
{
	return feed->room_fd;
}

static void unlock_with_news(struct feed *feed)
{
	pthread_mutex_unlock(&feed->lock);
	eventfd_write(feed->news_fd, 1);
}

void feed_write(struct feed *feed, const char *data, size_t len)
{
	pthread_mutex_lock(&feed->lock);
	if (!feed->ended)
		buf_add(&feed->queued, data, len);
	unlock_with_news(feed);
}

void feed_end(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	feed->ended = true;
	unlock_with_news(feed);
}

void feed_resize(struct feed *feed, unsigned rows, unsigned columns)
{
	pthread_mutex_lock(&feed->lock);
	feed->rows = rows;
	feed->columns = columns;
	feed->resized = true;
	unlock_with_news(feed);
}

struct ssh_input feed_take(struct feed *feed, struct buf *data)
{
	eventfd_t count;

	eventfd_read(feed->news_fd, &count);
	pthread_mutex_lock(&feed->lock);

	struct ssh_input input = {NEWS_NOTHING, feed->rows, feed->columns};

	if (feed->resized) {
		feed->resized = false;
		input.news = NEWS_SIZE;
	} else if (feed->queued.len) {
		*data = feed->queued;
		feed->queued = SECRET_BUF;
		input.news = NEWS_DATA;
	} else if (feed->ended && !feed->end_taken) {
		feed->end_taken = true;
		input.news = NEWS_END;
	}
	pthread_mutex_unlock(&feed->lock);
	if (input.news == NEWS_DATA)
		eventfd_write(feed->room_fd, 1);
	return input;
}

void feed_note_taken(struct feed *feed, const struct buf *data)
{
	EVP_DigestUpdate(feed->hash, data->data, data->len);
	feed->taken += (int64_t)data->len;
}

int feed_news_fd(const struct feed *feed)
{
	return feed->news_fd;
}

char *feed_digest(struct feed *feed, int64_t *bytes)
{
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned len = 0;
	struct buf hex = {0};

	EVP_DigestFinal_ex(feed->hash, digest, &len);
	hex_encode(&hex, digest, len);
	*bytes = feed->taken;
	return buf_take(&hex);
}
