/* The fixed limits that more than one layer must agree on. */
#pragma once

enum {
	MAX_NAME_LEN = 63,
	MAX_COMMAND_BYTES = 64 * 1024,
	MAX_NESTING = 64,
	MAX_INPUT_BYTES = 256 * 1024,
	MAX_NOTE_BYTES = 2000,
	MAX_SECRET_BYTES = 64 * 1024,
	MAX_STORED_STDOUT = 200000,
	MAX_STORED_STDERR = 8000,
	MAX_STORED_SHELL = 3000000,
	MAX_PREVIEW_BYTES = 1000000,
	/* The text around a part of a file, which only the masker sees. */
	MARGIN_BYTES_BEFORE = 32 * 1024,
	MARGIN_LINES_BEFORE = 200,
	MARGIN_BYTES_AFTER = 16 * 1024,
	MAX_JUMP_HOSTS = 8,
	CONNECT_TIMEOUT_SECONDS = 20,
};
