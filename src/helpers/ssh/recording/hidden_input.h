/* Notices that a line was entered and not shown, as a password is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero-initialise it. */
struct hidden_input {
	uint64_t row;            /* where the cursor was at first_key */
	unsigned char first_key; /* of those that nothing has answered yet, or 0 */
	bool was_entered;
};

void hidden_input_take_keys(struct hidden_input *input, const char *keys, size_t len, uint64_t row);
/* For each character drawn, and each line feed. Returns whether a hidden line came before it. */
bool hidden_input_take_output(struct hidden_input *input, uint32_t character);
