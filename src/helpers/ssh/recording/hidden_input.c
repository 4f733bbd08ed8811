#include "helpers/ssh/recording/hidden_input.h"

enum {
	ESC = 0x1b,
	DELETE = 0x7f,
	ECHO_WITHIN_MS = 2000,
};

static void forget_keys(struct hidden_input *input)
{
	*input = (struct hidden_input){.row = input->row};
}

static void take_key(struct hidden_input *input, unsigned char key, uint64_t prompt_row)
{
	if (key <= ' ' || key >= DELETE) {
		input->has_whole_start = input->len > 0;
		return;
	}
	if (!input->len)
		input->row = prompt_row;
	if (!input->has_whole_start && input->len < sizeof(input->start))
		input->start[input->len++] = key;
}

void hidden_input_take_keys(struct hidden_input *input, int64_t now_ms, const char *keys,
                            size_t len, uint64_t prompt_row)
{
	/* An arrow key, or a paste into a line editor. */
	if (keys[0] == ESC)
		return;
	for (size_t i = 0; i < len && !input->due_ms; i++) {
		take_key(input, (unsigned char)keys[i], prompt_row);
		if (input->len && (keys[i] == '\r' || keys[i] == '\n'))
			input->due_ms = now_ms + ECHO_WITHIN_MS;
	}
}

bool hidden_input_take_output(struct hidden_input *input, uint32_t character)
{
	if (!input->due_ms) {
		forget_keys(input);
		return false;
	}

	/* Without a prompt the keys may be typed ahead, and other lines come before their echo. */
	bool was_hidden = character == '\n' && input->row;

	if (character == input->start[input->echoed])
		input->echoed++;
	else
		input->echoed = character == input->start[0];
	if (was_hidden || input->echoed == input->len)
		forget_keys(input);
	return was_hidden;
}

bool hidden_input_expire(struct hidden_input *input, int64_t now_ms)
{
	if (!input->due_ms || now_ms < input->due_ms)
		return false;
	forget_keys(input);
	return true;
}
