#include "service/call_input.h"

#include <stdlib.h>

#include "protocol/frame.h"
#include "service/service.h"

enum {
	/* Typing shouldn't cost an item for each key. */
	SMALLEST_GRANT = 64 * 1024
};

struct call_input {
	struct call *call;
	struct feed *feed;
	struct event *room;
	size_t allowed; /* granted, and not received yet */
};

static void grant(UNUSED int fd, UNUSED short what, void *context)
{
	struct call_input *call_input = context;
	size_t room = feed_room(call_input->feed);

	if (room < call_input->allowed + SMALLEST_GRANT)
		return;
	call_item(call_input->call, json_pack("{ss sI}", "event", "input", "bytes",
	                                      (json_int_t)(room - call_input->allowed)));
	call_input->allowed = room;
}

static bool send_socket(struct call *call, struct feed *feed)
{
	int fd = feed_open_socket(feed);

	if (fd < 0)
		return false;
	call_item_with_fd(call, json_pack("{ss}", "event", "terminal"), fd);
	return true;
}

struct call_input *call_input_new(struct call *call, struct job *job)
{
	struct error err;
	struct feed *feed = feed_new(&err);

	if (!feed)
		return NULL;

	bool has_pty = job->attempt && attempt_terms(job->attempt)->pty_type;

	if (has_pty && !send_socket(call, feed)) {
		feed_release(feed);
		return NULL;
	}

	struct call_input *call_input = xcalloc(1, sizeof(*call_input));

	call_input->call = call;
	call_input->feed = feed;
	call_input->room = event_new(call->service->base, feed_room_fd(feed), EV_READ | EV_PERSIST,
	                             grant, call_input);
	job->feed = feed_hold(feed);
	if (has_pty)
		return call_input;
	event_add(call_input->room, NULL);
	grant(-1, 0, call_input);
	return call_input;
}

bool call_input_take(struct call_input *call_input, enum input_kind kind, const char *data,
                     size_t len)
{
	unsigned rows, columns;

	switch (kind) {
	case INPUT_DATA:
		if (len > call_input->allowed)
			return false;
		call_input->allowed -= len;
		feed_write(call_input->feed, data, len);
		return true;
	case INPUT_END:
		feed_end(call_input->feed);
		return true;
	case INPUT_SIZE:
		if (!frame_size(data, len, &rows, &columns))
			return false;
		feed_resize(call_input->feed, rows, columns);
		return true;
	}
	return false;
}

void call_input_free(struct call_input *call_input)
{
	if (!call_input)
		return;
	event_free(call_input->room);
	feed_release(call_input->feed);
	free(call_input);
}
