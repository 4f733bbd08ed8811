/* Any bytes, read as a stream of frames by either side. */
#include <stdlib.h>

#include "protocol/frame.h"

static void read_frame(struct frame frame)
{
	struct error err;
	enum stream stream;
	int64_t run_id;
	json_t *request = frame_request(&frame, &err);

	if (request && !json_is_object(json_object_get(request, "params")))
		abort();
	json_decref(request);
	json_decref(frame_answer(&frame));
	if (frame_output(&frame, &run_id, &stream) && stream >= STREAM_COUNT)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	const char *at = (const char *)data;
	struct frame frame;

	read_frame((struct frame){.payload = at, .len = len});
	while (frame_decode(at, len, MAX_REQUEST_BYTES, &frame) == FRAME_COMPLETE) {
		read_frame(frame);
		at += FRAME_HEADER_BYTES + frame.len;
		len -= FRAME_HEADER_BYTES + frame.len;
	}
	return 0;
}
