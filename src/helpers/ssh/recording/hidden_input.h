/* Notices that a line was entered and not shown, as a password is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero-initialise it. */
struct hidden_input {
	uint64_t row;           /* of the prompt that the keys were typed at, or 0 */
	unsigned char start[3]; /* of the keys that nothing has answered yet */
	size_t len, echoed;
	bool has_whole_start;
	int64_t due_ms; /* for the echo, once the line is entered; otherwise 0 */
};

void hidden_input_take_keys(struct hidden_input *input, int64_t now_ms, const char *keys,
                            size_t len, uint64_t prompt_row);
/* For each character drawn, and each line feed. Returns whether a hidden line came before it. */
bool hidden_input_take_output(struct hidden_input *input, uint32_t character);
/* Returns whether a line has waited too long for its echo, and then forgets it. */
bool hidden_input_expire(struct hidden_input *input, int64_t now_ms);
