#include "service/intake.h"

#include <stdlib.h>

#include "protocol/frame.h"
#include "service/service.h"

enum {
	/* Typing shouldn't cost an item for each key. */
	SMALLEST_GRANT = 64 * 1024
};

struct intake {
	struct call *call;
	struct feed *feed;
	struct event *room;
	size_t allowed; /* granted, and not received yet */
};

static void grant(UNUSED int fd, UNUSED short what, void *context)
{
	struct intake *intake = context;
	size_t room = feed_room(intake->feed);

	if (room < intake->allowed + SMALLEST_GRANT)
		return;
	call_item(intake->call, json_pack("{ss sI}", "event", "input", "bytes",
	                                  (json_int_t)(room - intake->allowed)));
	intake->allowed = room;
}

struct intake *intake_new(struct call *call, struct job *job)
{
	struct error err;
	struct feed *feed = feed_new(&err);

	if (!feed)
		return NULL;

	struct intake *intake = xcalloc(1, sizeof(*intake));

	intake->call = call;
	intake->feed = feed;
	intake->room = event_new(call->service->base, feed_room_fd(feed), EV_READ | EV_PERSIST,
	                         grant, intake);
	event_add(intake->room, NULL);
	job->feed = feed_hold(feed);
	grant(-1, 0, intake);
	return intake;
}

bool intake_take(struct intake *intake, enum input_kind kind, const char *data, size_t len)
{
	unsigned rows, columns;

	switch (kind) {
	case INPUT_DATA:
		if (len > intake->allowed)
			return false;
		intake->allowed -= len;
		feed_write(intake->feed, data, len);
		return true;
	case INPUT_END:
		feed_end(intake->feed);
		return true;
	case INPUT_SIZE:
		if (!frame_size(data, len, &rows, &columns))
			return false;
		feed_resize(intake->feed, rows, columns);
		return true;
	}
	return false;
}

void intake_free(struct intake *intake)
{
	if (!intake)
		return;
	event_free(intake->room);
	feed_release(intake->feed);
	free(intake);
}
