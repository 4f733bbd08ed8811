#include "service/call.h"

#include <stdlib.h>
#include <unistd.h>

#include "service/connection.h"

enum {
	OUTPUT_FRAME_BYTES = 256 * 1024,
};

static struct open_call *open_call(struct call *call)
{
	return (struct open_call *)call;
}

void call_item(struct call *call, json_t *item)
{
	struct open_call *open = open_call(call);

	if (!open->abandoned && !connection_send_json(open->connection, FRAME_ITEM, open->id, item))
		open->lost_item = true;
	json_decref(item);
}

void call_item_with_fd(struct call *call, json_t *item, int fd)
{
	struct open_call *open = open_call(call);

	if (open->abandoned)
		close(fd);
	else
		connection_send_fd(open->connection, open->id, item, fd);
	json_decref(item);
}

void call_output(struct call *call, int64_t run_id, enum stream stream, const char *data,
                 size_t len)
{
	struct open_call *open = open_call(call);
	char header[FRAME_OUTPUT_HEADER_BYTES];

	while (len && !open->abandoned) {
		size_t piece = len < OUTPUT_FRAME_BYTES ? len : OUTPUT_FRAME_BYTES;

		frame_output_header(header, open->id, run_id, stream, piece);
		connection_send_output(open->connection, header, data, piece);
		data += piece;
		len -= piece;
	}
}

static void finish(struct call *call, enum frame_type type, json_t *answer)
{
	struct open_call *open = open_call(call);

	if ((open->lost_item && type == FRAME_REPLY) ||
	    !connection_send_json(open->connection, type, open->id, answer)) {
		struct error err;

		error_set(&err, REASON_TOO_LARGE,
		          "Part of the answer is larger than the limit of %d bytes. Ask for less "
		          "at a time.",
		          MAX_ANSWER_BYTES);
		json_decref(answer);
		answer = error_to_json(&err);
		connection_send_json(open->connection, FRAME_FAILURE, open->id, answer);
	}
	json_decref(answer);
	connection_end_call(open);
}

void call_reply(struct call *call, json_t *result)
{
	finish(call, FRAME_REPLY, result ? result : json_object());
}

void call_fail(struct call *call, const struct error *err)
{
	finish(call, FRAME_FAILURE, error_to_json(err));
}

void call_fail_with(struct call *call, const struct error *err, json_t *details)
{
	json_t *answer = error_to_json(err);

	json_object_update_missing(answer, details);
	json_decref(details);
	finish(call, FRAME_FAILURE, answer);
}

void call_failf(struct call *call, enum reason reason, const char *format, ...)
{
	struct error err;
	va_list args;

	va_start(args, format);
	char *message = xvasprintf(format, args);
	va_end(args);
	error_set(&err, reason, "%s", message);
	free(message);
	call_fail(call, &err);
}

bool call_is_congested(struct call *call)
{
	struct open_call *open = open_call(call);

	if (open->abandoned || !connection_is_congested(open->connection))
		return false;
	open->awaits_drain = true;
	return true;
}

bool call_is_abandoned(const struct call *call)
{
	return ((const struct open_call *)call)->abandoned;
}
