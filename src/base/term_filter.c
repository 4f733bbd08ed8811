#include "base/term_filter.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define SAVE_CURSOR "\0337"
/* After ESC 8, libvterm leaves a cursor that was saved at a larger size outside the screen. */
#define RESTORE_CURSOR "\033[?1048l"

enum {
	ESC = 0x1b,
	CANCEL = 0x18,
	SUBSTITUTE = 0x1a,
	DELETE = 0x7f,
	LAST_C1 = 0x9f,
	REPLACEMENT = 0xfffd,
	/* libvterm has room for 16, and older versions don't check. */
	MAX_ARGUMENTS = 15,
	MAX_DIGITS = 4,
	MAX_REPEATS = 1000,
	MAX_MARKS = 3,
};

static bool is_in(int byte, const char *set)
{
	return byte && strchr(set, byte);
}

static void enter(struct term_filter *filter, int state)
{
	filter->state = (__typeof__(filter->state))state;
	filter->held_len = 0;
}

/* A sequence that is too long ends up as one that nobody knows. */
static void hold(struct term_filter *filter, unsigned char byte)
{
	if (filter->held_len < sizeof(filter->held) - 1)
		filter->held[filter->held_len++] = (char)byte;
	else
		filter->held[0] = '!';
	filter->held[filter->held_len] = '\0';
}

static void add_mark(struct term_filter *filter, uint32_t codepoint, struct buf *out)
{
	if (!filter->last_char || filter->marks == MAX_MARKS || codepoint_is_hidden(codepoint))
		return;
	filter->marks++;
	utf8_encode(out, codepoint);
}

static void add_char(struct term_filter *filter, uint32_t codepoint, struct buf *out)
{
	if (codepoint >= DELETE && codepoint <= LAST_C1)
		return;

	int width = filter->checks_widths && codepoint > DELETE ? wcwidth((wchar_t)codepoint) : 1;

	if (!width) {
		add_mark(filter, codepoint, out);
		return;
	}
	filter->last_char = width < 0 ? REPLACEMENT : codepoint;
	filter->marks = 0;
	utf8_encode(out, filter->last_char);
}

static void take_text(struct term_filter *filter, unsigned char byte, struct buf *out)
{
	uint32_t codepoint;

	hold(filter, byte);
	if (utf8_decode(filter->held, filter->held_len, &codepoint))
		add_char(filter, codepoint, out);
	else if (filter->held_len == UTF8_MAX_BYTES || utf8_is_continuation(filter->held[0]))
		add_char(filter, REPLACEMENT, out);
	else
		return;
	filter->held_len = 0;
}

static void add_escape(const char *text, struct buf *out)
{
	static const char *const known[] = {"7", "=", ">",  "D",  "E",  "H",
	                                    "M", "c", "(0", "(B", ")0", ")B"};

	if (text_equal(text, "8"))
		buf_adds(out, RESTORE_CURSOR);
	else if (text_index(text, known, ARRAY_LEN(known)) >= 0)
		buf_addf(out, "\033%s", text);
}

static void take_escape(struct term_filter *filter, unsigned char byte, struct buf *out)
{
	if (!filter->held_len && is_in(byte, "[]PX^_k")) {
		enter(filter, byte == '[' ? TERM_IN_CONTROL_SEQUENCE : TERM_IN_STRING);
		return;
	}
	hold(filter, byte);
	if (byte < '0')
		return;
	if (filter->for_emulator)
		add_escape(filter->held, out);
	enter(filter, TERM_IN_TEXT);
}

static bool are_arguments(const char *text)
{
	for (int count = 1; count <= MAX_ARGUMENTS; count++) {
		size_t digits = strspn(text, "0123456789");

		if (digits > MAX_DIGITS)
			return false;
		text += digits;
		if (!is_in(*text, ";:"))
			return !*text;
		text++;
	}
	return false;
}

/* libvterm reads only the first of several. */
static void add_modes(const struct term_filter *filter, const char *list, int final,
                      struct buf *out)
{
	for (; *list; list += *list != '\0') {
		long mode = strtol(list, NULL, 10);
		bool switches_screen = mode == 47 || mode == 1047 || mode == 1049;
		bool moves_cursor = mode == 6 || mode == 7 || mode == 1048;
		bool changes_keys = mode == 1 || mode == 2004;
		bool is_known = switches_screen || moves_cursor || changes_keys;

		if (mode == 25 || (filter->for_emulator && is_known))
			buf_addf(out, "\033[?%ld%c", mode == 47 ? 1047 : mode, final);
		list += strcspn(list, ";");
	}
}

static void repeat(const struct term_filter *filter, long count, struct buf *out)
{
	if (!count)
		count = 1;
	for (long i = 0; filter->last_char && i < count && i < MAX_REPEATS; i++)
		utf8_encode(out, filter->last_char);
}

static void add_for_emulator(const char *text, int final, struct buf *out)
{
	bool is_reset = text_equal(text, "!") && final == 'p';
	bool asks_version = *text == '>' && final == 'c' && are_arguments(text + 1);
	bool is_known = is_in(final, "@ABCDEFGIPSTXZ`acdefghln") && are_arguments(text);

	if (is_reset || asks_version || is_known)
		buf_addf(out, "\033[%s%c", text, final);
	else if (!*text && is_in(final, "su"))
		buf_adds(out, final == 's' ? SAVE_CURSOR : RESTORE_CURSOR);
}

static void end_control_sequence(struct term_filter *filter, int final, struct buf *out)
{
	const char *text = filter->held_len ? filter->held : "";

	if (*text == '?' && is_in(final, "hl") && are_arguments(text + 1))
		add_modes(filter, text + 1, final, out);
	else if (final == 'b' && are_arguments(text))
		repeat(filter, strtol(text, NULL, 10), out);
	else if (is_in(final, "HJKLMmr") && are_arguments(text))
		buf_addf(out, "\033[%s%c", text, final);
	else if (filter->for_emulator)
		add_for_emulator(text, final, out);
}

static void take_control(struct term_filter *filter, unsigned char byte, struct buf *out)
{
	/* Unlike on a terminal, a string that never ends hides only the rest of its line. */
	bool ends_string = filter->state == TERM_IN_STRING && is_in(byte, "\a\n");

	if (byte == ESC)
		enter(filter, TERM_IN_ESCAPE);
	else if (byte == CANCEL || byte == SUBSTITUTE || ends_string)
		enter(filter, TERM_IN_TEXT);
	if (filter->state == TERM_IN_STRING)
		return;
	if (is_in(byte, filter->for_emulator ? "\b\t\n\v\f\r\016\017" : "\b\t\n\r"))
		buf_addc(out, (char)byte);
}

static void take(struct term_filter *filter, unsigned char byte, struct buf *out)
{
	if (filter->state == TERM_IN_TEXT && filter->held_len &&
	    !utf8_is_continuation((char)byte)) {
		add_char(filter, REPLACEMENT, out);
		filter->held_len = 0;
	}
	if (byte < ' ') {
		take_control(filter, byte, out);
	} else if (filter->state == TERM_IN_TEXT) {
		take_text(filter, byte, out);
	} else if (filter->state == TERM_IN_ESCAPE) {
		take_escape(filter, byte, out);
	} else if (filter->state == TERM_IN_CONTROL_SEQUENCE && byte < '@') {
		hold(filter, byte);
	} else if (filter->state == TERM_IN_CONTROL_SEQUENCE) {
		end_control_sequence(filter, byte, out);
		enter(filter, TERM_IN_TEXT);
	}
}

void term_filter_feed(struct term_filter *filter, const char *data, size_t len, struct buf *out)
{
	for (size_t i = 0; i < len; i++)
		take(filter, (unsigned char)data[i], out);
}
