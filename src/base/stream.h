#pragma once

/* A command's two outputs; also an array index. */
enum stream {
	STREAM_OUT,
	STREAM_ERR,
	STREAM_COUNT,
};

enum output_form {
	OUTPUT_LIVE,    /* all of it, for whoever started the run */
	OUTPUT_STORED,  /* what the record gains */
	OUTPUT_TIMED,   /* whole events of a terminal's recording */
	OUTPUT_FURTHER, /* what a follow prints after its stored start, masked */
};

/* What a client can send to a run that is under way. The values are the protocol's. */
enum input_kind {
	INPUT_DATA,
	INPUT_END,
	INPUT_SIZE, /* of its terminal */
};
