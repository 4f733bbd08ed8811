#include "ui/term/sieve.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

enum {
	ESCAPE = 0x1b,
	CANCEL = 0x18,
	SUBSTITUTE = 0x1a,
	DELETE = 0x7f,
	REPLACEMENT = 0xfffd,
	MOST_PARAMETERS = 15,
	MOST_DIGITS = 4,
	MOST_REPEATS = 1000,
	MOST_MARKS = 3,
};

static bool is_among(char byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

static void pass_character(struct sieve *sieve, uint32_t codepoint, struct buf *out)
{
	int width = codepoint < DELETE ? 1 : wcwidth((wchar_t)codepoint);

	if (!width && (!sieve->last || sieve->marks++ >= MOST_MARKS))
		return;
	if (!width && codepoint_is_hidden(codepoint))
		return;
	if (width < 0)
		codepoint = REPLACEMENT;
	if (width) {
		sieve->last = codepoint;
		sieve->marks = 0;
	}
	utf8_encode(out, codepoint);
}

static size_t character_size(unsigned char lead)
{
	if (lead >= 0xf0)
		return 4;
	if (lead >= 0xe0)
		return 3;
	return lead >= 0xc0 ? 2 : 1;
}

static void take_text(struct sieve *sieve, char byte, struct buf *out)
{
	uint32_t codepoint;

	sieve->held[sieve->held_len++] = byte;
	if (sieve->held_len < character_size((unsigned char)sieve->held[0]))
		return;
	if (!utf8_decode(sieve->held, sieve->held_len, &codepoint))
		codepoint = REPLACEMENT;
	sieve->held_len = 0;
	pass_character(sieve, codepoint, out);
}

static bool has_modest_parameters(const char *parameters)
{
	for (int count = 1; count <= MOST_PARAMETERS; count++) {
		size_t digits = strspn(parameters, "0123456789");

		if (digits > MOST_DIGITS)
			return false;
		parameters += digits;
		if (!is_among(*parameters, ";:"))
			return !*parameters;
		parameters++;
	}
	return false;
}

static void pass_sequence(struct buf *out, const char *leader, const char *parameters, char final)
{
	buf_addf(out, "\033[%s%s%c", leader, parameters, final);
}

/* libvterm reads only the first of several. Side margins are not among them. */
static void pass_modes(const char *parameters, char final, struct buf *out)
{
	static const long modes[] = {1, 6, 7, 25, 1047, 1048, 1049, 2004};

	while (*parameters) {
		char *end;
		long mode = strtol(parameters, &end, 10);

		for (size_t i = 0; i < ARRAY_LEN(modes); i++)
			if (mode == modes[i])
				buf_addf(out, "\033[?%ld%c", mode, final);
		parameters = *end ? end + 1 : end;
	}
}

static void repeat_last(const struct sieve *sieve, long count, struct buf *out)
{
	for (long i = 0; sieve->last && i < MOST_REPEATS && (i < count || !i); i++)
		utf8_encode(out, sieve->last);
}

static void end_sequence(struct sieve *sieve, char final, struct buf *out)
{
	const char *held = sieve->held;
	const char *parameters = held + is_among(*held, "?>");

	if (text_equal(held, "!") && final == 'p')
		pass_sequence(out, "", held, final);
	else if (!has_modest_parameters(parameters))
		return;
	else if (*held == '?' && is_among(final, "hl"))
		pass_modes(parameters, final, out);
	else if (*held == '>' && final == 'c')
		pass_sequence(out, ">", "", final);
	else if (parameters == held && final == 'b')
		repeat_last(sieve, strtol(parameters, NULL, 10), out);
	else if (parameters == held && is_among(final, "@ABCDEFGHIJKLMPSTXZ`acdefghlmnr"))
		pass_sequence(out, "", parameters, final);
	else if (!*held && is_among(final, "su"))
		buf_adds(out, final == 's' ? "\0337" : "\0338");
}

static void end_escape(struct sieve *sieve, char final, struct buf *out)
{
	const char *held = sieve->held;

	if (!*held && final == '[')
		sieve->state = SIEVE_SEQUENCE;
	else if (!*held && is_among(final, "]PX^_k"))
		sieve->state = SIEVE_STRING;
	else if (!*held && is_among(final, "78=>DEHMc"))
		buf_addf(out, "\033%c", final);
	else if (is_among(*held, "()") && !held[1] && is_among(final, "0B"))
		buf_addf(out, "\033%s%c", held, final);
}

static void take_part(struct sieve *sieve, char byte, struct buf *out)
{
	bool is_sequence = sieve->state == SIEVE_SEQUENCE;

	if ((unsigned char)byte < (is_sequence ? '@' : '0')) {
		sieve->too_long |= sieve->held_len + 1 == sizeof(sieve->held);
		if (!sieve->too_long)
			sieve->held[sieve->held_len++] = byte;
		return;
	}
	sieve->held[sieve->held_len] = '\0';
	sieve->state = SIEVE_TEXT;
	if (!sieve->too_long && is_sequence)
		end_sequence(sieve, byte, out);
	else if (!sieve->too_long)
		end_escape(sieve, byte, out);
	sieve->held_len = 0;
}

static void enter(struct sieve *sieve, enum sieve_state state)
{
	sieve->state = state;
	sieve->held_len = 0;
	sieve->too_long = false;
}

static void take_byte(struct sieve *sieve, char byte, struct buf *out)
{
	bool continues = ((unsigned char)byte & 0xc0) == 0x80;

	if (sieve->state == SIEVE_TEXT && sieve->held_len && !continues) {
		sieve->held_len = 0;
		pass_character(sieve, REPLACEMENT, out);
	}
	if (byte == ESCAPE) {
		enter(sieve, SIEVE_ESCAPE);
	} else if (byte == CANCEL || byte == SUBSTITUTE) {
		enter(sieve, SIEVE_TEXT);
	} else if (sieve->state == SIEVE_STRING) {
		/* A string that is never ended must not hide all that follows. */
		if (byte == '\a' || byte == '\n')
			enter(sieve, SIEVE_TEXT);
	} else if ((unsigned char)byte < ' ' || byte == DELETE) {
		if (is_among(byte, "\b\t\n\v\f\r\016\017"))
			buf_addc(out, byte);
	} else if (sieve->state == SIEVE_TEXT) {
		take_text(sieve, byte, out);
	} else {
		take_part(sieve, byte, out);
	}
}

void sieve_pass(struct sieve *sieve, const char *data, size_t len, struct buf *out)
{
	for (size_t i = 0; i < len; i++)
		take_byte(sieve, data[i], out);
}
