#include "ui/term/keys.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
	LONGEST_SEQUENCE = 4096,
	SEQUENCE_WAIT_MS = 500,
	PASTE_START = 200,
};

static const char paste_end[] = "\033[201~";

static const struct {
	uint32_t code;
	const char *name;
} names[] = {
	{K_ENTER, "Enter"},  {K_TAB, "Tab"},        {K_BACK_TAB, "Shift-Tab"},
	{K_ESCAPE, "Esc"},   {' ', "Space"},        {K_BACKSPACE, "Backspace"},
	{K_UP, "Up"},        {K_DOWN, "Down"},      {K_LEFT, "Left"},
	{K_RIGHT, "Right"},  {K_HOME, "Home"},      {K_END, "End"},
	{K_PAGE_UP, "PgUp"}, {K_PAGE_DOWN, "PgDn"}, {K_DELETE, "Delete"},
};

void key_decoder_feed(struct key_decoder *decoder, const char *data, size_t len)
{
	/* Passwords and private keys pass through here. */
	decoder->input.secret = decoder->paste.secret = true;
	/* Ctrl-C by itself is the way out of a paste whose end never came. */
	if (decoder->pasting && len == 1 && data[0] == K_CTRL('c')) {
		decoder->pasting = false;
		buf_truncate(&decoder->input, 0);
		return;
	}
	buf_add(&decoder->input, data, len);
}

static uint32_t key_of_letter(char final)
{
	switch (final) {
	case 'A' ... 'D':
		return K_UP + (uint32_t)(final - 'A');
	case 'H':
		return K_HOME;
	case 'F':
		return K_END;
	case 'Z':
		return K_BACK_TAB;
	case 'P' ... 'S':
		return K_F1 + (uint32_t)(final - 'P');
	default:
		return K_UNKNOWN;
	}
}

static uint32_t key_of_number(long number)
{
	static const uint32_t keys[] = {
		[1] = K_HOME,      [3] = K_DELETE,   [4] = K_END,      [5] = K_PAGE_UP,
		[6] = K_PAGE_DOWN, [7] = K_HOME,     [8] = K_END,      [11] = K_F1,
		[12] = K_F1 + 1,   [13] = K_F1 + 2,  [14] = K_F1 + 3,  [15] = K_F1 + 4,
		[17] = K_F1 + 5,   [18] = K_F1 + 6,  [19] = K_F1 + 7,  [20] = K_F1 + 8,
		[21] = K_F1 + 9,   [23] = K_F1 + 10, [24] = K_F1 + 11,
	};

	if (number == PASTE_START)
		return K_PASTE;
	return number >= 0 && number < (long)ARRAY_LEN(keys) && keys[number] ? keys[number]
	                                                                     : K_UNKNOWN;
}

static void set_mouse(struct key *key, long button, long x, long y)
{
	if (button == 0)
		key->code = K_CLICK;
	else if (button == 64)
		key->code = K_WHEEL_UP;
	else if (button == 65)
		key->code = K_WHEEL_DOWN;
	else
		key->code = K_UNKNOWN;
	key->x = (int)(x & 0xffff) - 1;
	key->y = (int)(y & 0xffff) - 1;
}

static void interpret_sequence(const char *parameters, char final, struct key *key)
{
	bool mouse = *parameters == '<';
	long numbers[3] = {0};
	const char *at = parameters + mouse;

	for (size_t i = 0; i < ARRAY_LEN(numbers) && isdigit((unsigned char)*at); i++) {
		char *end;

		numbers[i] = strtol(at, &end, 10);
		at = end + (*end == ';');
	}
	if (*at != final)
		return;
	if (mouse && final == 'M')
		set_mouse(key, numbers[0], numbers[1], numbers[2]);
	else if (final == '~')
		key->code = key_of_number(numbers[0]);
	else if (!mouse && numbers[0] <= 1)
		key->code = key_of_letter(final);
	if (key->code >= K_UP && key->code <= K_LEFT && numbers[1] > 2)
		key->code |= K_ALT;
}

/* Each decoder returns the bytes that it took, or 0 if it needs more. */
static size_t decode_sequence(const char *data, size_t len, struct key *key)
{
	size_t end = 2;

	if (len > 2 && data[1] == '[' && data[2] == '[') { /* the Linux console's F1 to F5 */
		if (len > 3 && data[3] >= 'A' && data[3] <= 'E')
			key->code = K_F1 + (uint32_t)(data[3] - 'A');
		return len > 3 ? 4 : 0;
	}
	if (len > 2 && data[1] == '[' && data[2] == 'M') { /* the old mouse report */
		const unsigned char *report = (const unsigned char *)data + 3;

		if (len > 5)
			set_mouse(key, report[0] - 32, report[1] - 32, report[2] - 32);
		return len > 5 ? 6 : 0;
	}
	while (end < len && data[end] >= ' ' && data[end] < '@')
		end++;
	if (end == len)
		return 0;
	if (data[end] < '@' || data[end] > '~')
		return end;
	if (data[1] == 'O' && data[end] == 'M')
		key->code = K_ENTER;
	else
		interpret_sequence(data + 2, data[end], key);
	return end + 1;
}

/* A terminal's answer to someone else's question, such as the clipboard's contents. */
static size_t skip_string(const char *data, size_t len)
{
	for (size_t i = 2; i < len; i++)
		if (data[i] == '\a' || (data[i] == '\\' && data[i - 1] == K_ESCAPE))
			return i + 1;
	return 0;
}

static size_t decode_character(const char *data, size_t len, struct key *key)
{
	size_t size = utf8_decode(data, len, &key->code);

	if (!size) {
		bool may_go_on = (unsigned char)data[0] >= 0xc2 && len < 4 &&
		                 (len == 1 || (unsigned char)data[len - 1] >= 0x80);

		return may_go_on ? 0 : 1;
	}
	if (key->code == '\n')
		key->code = K_ENTER;
	else if (key->code == K_CTRL('h'))
		key->code = K_BACKSPACE;
	else if (!key->code)
		key->code = K_UNKNOWN;
	return size;
}

static size_t decode(const char *data, size_t len, struct key *key)
{
	if (data[0] != K_ESCAPE)
		return decode_character(data, len, key);
	if (len == 1)
		return 0;
	if (data[1] == '[' || data[1] == 'O')
		return decode_sequence(data, len, key);
	if (data[1] == ']' || data[1] == 'P' || data[1] == '_' || data[1] == '^')
		return skip_string(data, len);
	if (data[1] == K_ESCAPE) {
		key->code = K_ESCAPE;
		return 1;
	}

	size_t size = decode_character(data + 1, len - 1, key);

	key->code |= K_ALT;
	return size ? size + 1 : 0;
}

static void unify_line_ends(struct buf *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->len; i++)
		if (text->data[i] != '\r')
			text->data[kept++] = text->data[i];
		else if (text->data[i + 1] != '\n')
			text->data[kept++] = '\n';
	buf_truncate(text, kept);
}

static bool finish_paste(struct key_decoder *decoder, struct key *key)
{
	struct buf *input = &decoder->input;
	size_t end_len = strlen(paste_end);
	const char *end = memmem(buf_str(input), input->len, paste_end, end_len);
	size_t len = 0;

	if (end)
		len = (size_t)(end - input->data);
	else if (input->len > end_len)
		len = input->len - end_len;
	decoder->paste_too_long |= decoder->paste.len + len > MAX_PASTE_BYTES;
	if (!decoder->paste_too_long)
		buf_add(&decoder->paste, buf_str(input), len);
	buf_drop_front(input, end ? len + end_len : len);
	if (!end)
		return false;
	decoder->pasting = false;
	unify_line_ends(&decoder->paste);
	*key = (struct key){.code = decoder->paste_too_long ? K_PASTE_TOO_LONG : K_PASTE,
	                    .text = buf_str(&decoder->paste),
	                    .len = decoder->paste.len};
	return true;
}

bool key_decoder_next(struct key_decoder *decoder, bool timed_out, struct key *key)
{
	struct buf *input = &decoder->input;
	size_t size;

	if (decoder->pasting)
		return finish_paste(decoder, key);
	buf_free(&decoder->paste);
	if (!input->len)
		return false;
	*key = (struct key){.code = K_UNKNOWN};
	if (decoder->backspace && text_starts_with(input->data, decoder->backspace)) {
		key->code = K_BACKSPACE;
		size = strlen(decoder->backspace);
	} else if (!(size = decode(input->data, input->len, key))) {
		if (!timed_out && input->len < LONGEST_SEQUENCE)
			return false;
		size = input->len;
		key->code = size == 1 && input->data[0] == K_ESCAPE ? K_ESCAPE : K_UNKNOWN;
	}
	if (key->code != K_PASTE)
		buf_add(&decoder->paste, input->data, size);
	buf_drop_front(input, size);
	key->text = buf_str(&decoder->paste);
	key->len = decoder->paste.len;
	if (key->code != K_PASTE)
		return true;
	decoder->pasting = true;
	decoder->paste_too_long = false;
	return finish_paste(decoder, key);
}

int key_decoder_wait_ms(const struct key_decoder *decoder, int escape_delay_ms)
{
	if (decoder->pasting || !decoder->input.len)
		return -1;
	if (decoder->input.len == 1 || escape_delay_ms > SEQUENCE_WAIT_MS)
		return escape_delay_ms;
	return SEQUENCE_WAIT_MS;
}

void key_decoder_free(struct key_decoder *decoder)
{
	buf_free(&decoder->input);
	buf_free(&decoder->paste);
}

bool key_is_printable(uint32_t code)
{
	return code >= ' ' && code != K_BACKSPACE && code < K_UP;
}

struct key_name key_name(uint32_t code)
{
	struct key_name name;
	struct buf text = {0};

	if (code & K_ALT)
		buf_adds(&text, "Alt-");
	code &= ~(uint32_t)K_ALT;

	size_t i = 0;

	while (i < ARRAY_LEN(names) && names[i].code != code)
		i++;
	if (i < ARRAY_LEN(names))
		buf_adds(&text, names[i].name);
	else if (code >= K_F1)
		buf_addf(&text, "F%u", code - K_F1 + 1);
	else if (code < ' ')
		buf_addf(&text, "Ctrl-%c", (char)(code + '@'));
	else
		utf8_encode(&text, code);
	snprintf(name.text, sizeof(name.text), "%s", text.data);
	buf_free(&text);
	return name;
}

uint32_t key_parse(const char *name)
{
	uint32_t alt = strncasecmp(name, "alt-", 4) == 0 ? K_ALT : 0, code;
	int64_t number;

	name += alt ? 4 : 0;
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (strcasecmp(name, names[i].name) == 0)
			return alt | names[i].code;
	/* A terminal sends Ctrl-H, -I, -J and -M for Backspace, Tab and Enter. */
	if (strncasecmp(name, "ctrl-", 5) == 0 && isalpha((unsigned char)name[5]) && !name[6])
		return strchr("hijmHIJM", name[5]) ? 0 : alt | K_CTRL((uint32_t)name[5]);
	if (strncasecmp(name, "ctrl-", 5) == 0 && name[5] >= '\\' && name[5] <= '_' && !name[6])
		return alt | K_CTRL((uint32_t)name[5]);
	if (tolower((unsigned char)name[0]) == 'f' && text_to_int(name + 1, 1, 12, &number))
		return alt | (K_F1 + (uint32_t)number - 1);
	if (*name && utf8_decode(name, strlen(name), &code) == strlen(name) &&
	    key_is_printable(code))
		return alt | code;
	return 0;
}
