#include "helpers/ssh/pump.h"

#include <limits.h>
#include <poll.h>

#include "base/clock.h"

enum {
	/* Keys and short requests are cheaper to spell out than to start a program for. */
	LONGEST_TEXT = 256
};

static void write_data(struct buf *out, const struct buf *data)
{
	if (data->len > LONGEST_TEXT) {
		buf_addf(out, "bytes %zu\n", data->len);
		buf_add(out, data->data, data->len);
		return;
	}
	buf_adds(out, "text ");
	for (size_t i = 0; i < data->len; i++)
		buf_addf(out, "\\%03o", (unsigned char)data->data[i]);
	buf_addc(out, '\n');
}

/* Returns whether there was an order to queue. */
static bool queue_order(struct channel *channel, struct feed *feed)
{
	struct buf *out = &channel->outbox;
	struct feed_portion portion;

	switch (feed_take(feed, &portion)) {
	case FEED_DATA:
		write_data(out, &portion.data);
		buf_free(&portion.data);
		return true;
	case FEED_SIZE:
		buf_addf(out, "size %u %u\n", portion.rows, portion.columns);
		return true;
	case FEED_END:
		buf_adds(out, "end\n");
		return true;
	case FEED_NOTHING:
		break;
	}
	/* Output that ends like the start of a report is held until more comes, so make some come.
	 */
	if (!channel->streams[STREAM_OUT].framing.held.len)
		return false;
	buf_adds(out, "text\n");
	return true;
}

enum wait_result pump_wait(struct channel *channel, struct feed *feed, struct deadline deadline)
{
	struct link *link = channel->link;

	if (channel->awaits_ping || channel->stop_wanted || link->lost || deadline_ended(deadline))
		return link_wait(link, deadline);
	if (queue_order(channel, feed)) {
		channel->awaits_ping = true;
		return WAIT_READY;
	}
	if (link_progressed(link))
		return link_wait(link, deadline);

	int64_t left = deadline.at_ms - clock_steady_ms();
	struct pollfd fds[] = {
		{deadline.cancel_fd, POLLIN, 0},
		{link->line->fd, POLLIN, 0},
		{feed_news_fd(feed), POLLIN, 0},
	};

	/* The next call reports a cancel or the deadline. */
	if (left > 0)
		poll(fds, ARRAY_LEN(fds), left < INT_MAX ? (int)left : INT_MAX);
	return WAIT_READY;
}
