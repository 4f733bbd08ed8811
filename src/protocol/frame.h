/*
 * What travels over the socket. A frame is a header and a payload; numbers are big-endian.
 *
 *     'S'  version  type  flag  call (4 bytes)  payload length (4 bytes)
 *
 * The header, the `stop` request, replies and failures keep their form in every version, so that
 * any client can stop any service, and be told why nothing else works.
 */
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "base/stream.h"

enum {
	PROTOCOL_VERSION = 1,
	FRAME_HEADER_BYTES = 12,
	FRAME_OUTPUT_HEADER_BYTES = FRAME_HEADER_BYTES + 8,
	MAX_REQUEST_BYTES = 1024 * 1024,
	MAX_ANSWER_BYTES = 8 * 1024 * 1024,
	MAX_KEYS_BYTES = 16 * 1024, /* in one frame on a shell's own socket */
	/* No call has this id: a failure that carries it ends the connection. */
	WHOLE_CONNECTION = 0,
};

enum frame_type {
	FRAME_REQUEST = 1, /* {"method": ..., "params": {...}} */
	FRAME_ABORT,       /* no payload; the flag is 1 to interrupt */
	FRAME_ITEM,        /* JSON; the flag is 1 if a descriptor came with it, or before it */
	FRAME_OUTPUT,      /* the run's id (8 bytes), then raw bytes; the flag is the stream */
	FRAME_REPLY,       /* JSON */
	FRAME_FAILURE,     /* JSON with reason and message */
	FRAME_INPUT, /* the flag is an input_kind: raw bytes, nothing, or rows and columns (2 each)
	              */
};

struct frame {
	unsigned version;
	unsigned type;
	unsigned flag;
	uint32_t call;
	const char *payload; /* points into the decoded data */
	size_t len;
};

enum frame_status {
	FRAME_COMPLETE, /* it takes FRAME_HEADER_BYTES + len bytes */
	FRAME_PARTIAL,  /* len is the payload's size if the header is there, else 0 */
	FRAME_TOO_LARGE,
	FRAME_GARBAGE,
};

enum frame_status frame_decode(const char *data, size_t len, size_t max, struct frame *frame);
/* Returns {"method", "params"}, where params is always an object. */
json_t *frame_request(const struct frame *frame, struct error *err);
/* The payload of an item, reply or failure; NULL if it is not JSON. */
json_t *frame_answer(const struct frame *frame);
/* Moves the payload past the run's id. False if the frame is malformed. */
bool frame_output(struct frame *frame, int64_t *run_id, enum stream *stream);
/* Reads the payload of INPUT_SIZE. False if it is malformed. */
bool frame_size(const char *data, size_t len, unsigned *rows, unsigned *columns);

/* Appends nothing, and is false, if the payload would exceed the limit for its type. */
bool frame_add_json(struct buf *out, enum frame_type type, uint32_t call, const json_t *value);
/* Flags the frame that starts here as one that has a descriptor. */
void frame_note_descriptor(char header[FRAME_HEADER_BYTES]);
void frame_add_abort(struct buf *out, uint32_t call, bool interrupt);
void frame_add_input(struct buf *out, uint32_t call, enum input_kind kind, const char *data,
                     size_t len);
void frame_add_size(struct buf *out, uint32_t call, uint16_t rows, uint16_t columns);
/* What goes before len bytes of output. */
void frame_output_header(char header[FRAME_OUTPUT_HEADER_BYTES], uint32_t call, int64_t run_id,
                         enum stream stream, size_t len);

/* Explains that the two sides differ. Returns false. */
bool frame_version_mismatch(unsigned client_version, unsigned service_version, struct error *err);
