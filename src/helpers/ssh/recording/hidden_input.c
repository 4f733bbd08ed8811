#include "helpers/ssh/recording/hidden_input.h"

enum {
	ESC = 0x1b,
	DELETE = 0x7f,
};

void hidden_input_take_keys(struct hidden_input *input, const char *keys, size_t len, uint64_t row)
{
	/* An arrow key, or a paste into a line editor. */
	if (keys[0] == ESC)
		return;
	for (size_t i = 0; i < len; i++) {
		unsigned char key = (unsigned char)keys[i];

		if (key == '\r' || key == '\n')
			input->was_entered = input->first_key != 0;
		else if (!input->first_key && key > ' ' && key < DELETE)
			*input = (struct hidden_input){.row = row, .first_key = key};
	}
}

bool hidden_input_take_output(struct hidden_input *input, uint32_t character)
{
	/* Output that was on its way may come before the echo. */
	if (input->was_entered && character != input->first_key && character != '\n')
		return false;

	bool was_hidden = input->was_entered && character == '\n';

	input->first_key = 0;
	input->was_entered = false;
	return was_hidden;
}
