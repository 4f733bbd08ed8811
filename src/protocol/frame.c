#include "protocol/frame.h"

enum {
	MAGIC = 'S',
	RUN_ID_BYTES = FRAME_OUTPUT_HEADER_BYTES - FRAME_HEADER_BYTES,
};

static uint64_t get_number(const char *data, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | (unsigned char)data[i];
	return value;
}

static void put_number(char *out, size_t size, uint64_t value)
{
	for (size_t i = size; i-- > 0; value >>= 8)
		out[i] = (char)(value & 0xff);
}

static void put_header(char *out, enum frame_type type, unsigned flag, uint32_t call, size_t len)
{
	out[0] = MAGIC;
	out[1] = PROTOCOL_VERSION;
	out[2] = (char)type;
	out[3] = (char)flag;
	put_number(out + 4, 4, call);
	put_number(out + 8, 4, len);
}

enum frame_status frame_decode(const char *data, size_t len, size_t max, struct frame *frame)
{
	*frame = (struct frame){0};
	if (len && data[0] != MAGIC)
		return FRAME_GARBAGE;
	if (len < FRAME_HEADER_BYTES)
		return FRAME_PARTIAL;
	frame->version = (unsigned char)data[1];
	frame->type = (unsigned char)data[2];
	frame->flag = (unsigned char)data[3];
	frame->call = (uint32_t)get_number(data + 4, 4);
	frame->len = (size_t)get_number(data + 8, 4);
	frame->payload = data + FRAME_HEADER_BYTES;
	if (frame->len > max)
		return FRAME_TOO_LARGE;
	return len - FRAME_HEADER_BYTES < frame->len ? FRAME_PARTIAL : FRAME_COMPLETE;
}

json_t *frame_request(const struct frame *frame, struct error *err)
{
	/* Without NUL, no handler can be shown a different text than the one that was checked. */
	json_t *request = json_loadb(frame->payload, frame->len, JSON_REJECT_DUPLICATES, NULL);

	if (json_is_object(request) && !field_given(request, "params"))
		json_object_set_new(request, "params", json_object());
	if (field_text(request, "method") && json_is_object(json_object_get(request, "params")))
		return request;
	json_decref(request);
	/* The parser's own message would quote the request, which may hold a secret. */
	error_set(err, REASON_INVALID,
	          "A request must be a JSON object with a method and an object of params, in UTF-8 "
	          "without NUL.");
	return NULL;
}

json_t *frame_answer(const struct frame *frame)
{
	return json_loadb(frame->payload, frame->len, JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL);
}

bool frame_output(struct frame *frame, int64_t *run_id, enum stream *stream)
{
	if (frame->len < RUN_ID_BYTES || frame->flag >= STREAM_COUNT)
		return false;
	*run_id = (int64_t)get_number(frame->payload, RUN_ID_BYTES);
	*stream = (enum stream)frame->flag;
	frame->payload += RUN_ID_BYTES;
	frame->len -= RUN_ID_BYTES;
	return true;
}

bool frame_size(const char *data, size_t len, unsigned *rows, unsigned *columns)
{
	if (len != 4)
		return false;
	*rows = (unsigned)get_number(data, 2);
	*columns = (unsigned)get_number(data + 2, 2);
	return true;
}

bool frame_add_json(struct buf *out, enum frame_type type, uint32_t call, const json_t *value)
{
	size_t start = out->len;

	buf_add(out, (char[FRAME_HEADER_BYTES]){0}, FRAME_HEADER_BYTES);
	json_append(out, value);

	size_t len = out->len - start - FRAME_HEADER_BYTES;

	if (len > (type == FRAME_REQUEST ? MAX_REQUEST_BYTES : MAX_ANSWER_BYTES)) {
		buf_truncate(out, start);
		return false;
	}
	put_header(out->data + start, type, 0, call, len);
	return true;
}

void frame_note_descriptor(char header[FRAME_HEADER_BYTES])
{
	header[3] = 1;
}

void frame_add_abort(struct buf *out, uint32_t call, bool interrupt)
{
	put_header(buf_reserve(out, FRAME_HEADER_BYTES), FRAME_ABORT, interrupt, call, 0);
	buf_advance(out, FRAME_HEADER_BYTES);
}

void frame_add_input(struct buf *out, uint32_t call, enum input_kind kind, const char *data,
                     size_t len)
{
	put_header(buf_reserve(out, FRAME_HEADER_BYTES), FRAME_INPUT, kind, call, len);
	buf_advance(out, FRAME_HEADER_BYTES);
	buf_add(out, data, len);
}

void frame_add_size(struct buf *out, uint32_t call, uint16_t rows, uint16_t columns)
{
	char size[4];

	put_number(size, 2, rows);
	put_number(size + 2, 2, columns);
	frame_add_input(out, call, INPUT_SIZE, size, sizeof(size));
}

void frame_output_header(char header[FRAME_OUTPUT_HEADER_BYTES], uint32_t call, int64_t run_id,
                         enum stream stream, size_t len)
{
	put_header(header, FRAME_OUTPUT, stream, call, RUN_ID_BYTES + len);
	put_number(header + FRAME_HEADER_BYTES, RUN_ID_BYTES, (uint64_t)run_id);
}

bool frame_version_mismatch(unsigned client_version, unsigned service_version, struct error *err)
{
	return failure(err, REASON_SERVICE_UNAVAILABLE,
	               "This client speaks protocol version %u, but the running service speaks "
	               "version %u. %s",
	               client_version, service_version,
	               client_version > service_version
	                       ? "Restart the service: `sandboxvm stop` for a personal one, "
	                         "`systemctl restart sandboxvm` for a shared one."
	                       : "Use the sandboxvm that was installed with the service.");
}
