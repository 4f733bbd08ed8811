#include "ui/text/rich.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

enum marker {
	MARKER_STYLE = 1, /* with STYLE_BYTES more, each of which holds six bits */
	MARKER_HANG_WORDS,
	MARKER_HANG,
	MARKER_SPLIT, /* the newline that follows is ours */
};

enum {
	STYLE_BYTES = 6,
	TAB_STOP = 8,
	/* Output is split into lines no longer than this, which bounds the cost of laying one out.
	 */
	LONGEST_OUTPUT_LINE = 16 * 1024,
	ESC = 0x1b,
};

static bool unicode_allowed;

void rich_allow_unicode(bool allow)
{
	unicode_allowed = allow;
}

bool rich_allows_unicode(void)
{
	return unicode_allowed;
}

const char *symbol(const char *unicode, const char *ascii)
{
	return unicode_allowed ? unicode : ascii;
}

static void put(struct rich *rich, const char *data, size_t len)
{
	buf_add(&rich->bytes, data, len);
	rich->line_len += len;
}

static void put_marker(struct rich *rich, enum marker marker)
{
	put(rich, &(char){(char)marker}, 1);
	rich->mark_room = 0;
}

static char six_bits(unsigned value)
{
	return (char)(0x40 | (value & 0x3f));
}

static void set_style(struct rich *rich, struct style style)
{
	if (style.face == rich->style.face &&
	    style.look.attributes == rich->style.look.attributes &&
	    style.look.foreground == rich->style.look.foreground &&
	    style.look.background == rich->style.look.background)
		return;
	rich->style = style;

	struct look look = look_made_legible(style.look);
	unsigned fore = (unsigned)look.foreground, back = (unsigned)look.background;
	char bytes[STYLE_BYTES] = {six_bits(style.face), six_bits(look.attributes),
	                           six_bits(fore >> 6),  six_bits(fore),
	                           six_bits(back >> 6),  six_bits(back)};

	put_marker(rich, MARKER_STYLE);
	put(rich, bytes, sizeof(bytes));
}

static struct style read_style(const char *bytes)
{
	return (struct style){(enum face)(bytes[0] & 0x3f),
	                      {(unsigned)bytes[1] & 0x3f,
	                       (bytes[2] & 0x3f) << 6 | (bytes[3] & 0x3f),
	                       (bytes[4] & 0x3f) << 6 | (bytes[5] & 0x3f)}};
}

static size_t printable_ascii(const char *text, size_t len)
{
	size_t count = 0;

	while (count < len && text[count] >= ' ' && text[count] <= '~')
		count++;
	return count;
}

static void put_escaped(struct rich *rich, const char *character, size_t size)
{
	/* Binary output is mostly single bytes, whose spellings are worked out once. */
	static char spellings[256][8];
	char *known = size == 1 ? spellings[(unsigned char)*character] : NULL;
	struct buf spelled = {0};

	if (known && *known) {
		put(rich, known, strlen(known));
		return;
	}
	text_escape(&spelled, character, size, ESCAPE_ASCII);
	put(rich, spelled.data, spelled.len);
	if (known)
		memcpy(known, spelled.data, spelled.len);
	buf_free(&spelled);
}

/* The one way in for text. Adds a run of ASCII or one character, and returns its size. */
static size_t add_piece(struct rich *rich, struct style style, const char *text, size_t len,
                        bool exact)
{
	size_t size = printable_ascii(text, len);
	uint32_t codepoint;
	int width = 1;

	if (!size) {
		size = utf8_decode(text, len, &codepoint);
		width = size && unicode_allowed && !codepoint_is_hidden(codepoint)
		                ? wcwidth((wchar_t)codepoint)
		                : -1;
	}
	if (width > 0) {
		set_style(rich, style);
		put(rich, text, size);
		rich->mark_room = GLYPH_MAX_MARKS;
	} else if (!width && !exact && rich->mark_room) {
		put(rich, text, size);
		rich->mark_room--;
	} else {
		size += !size;
		set_style(rich, (struct style){.face = FACE_ESCAPED});
		put_escaped(rich, text, size);
		rich->mark_room = 0;
	}
	return size;
}

void rich_add(struct rich *rich, enum face face, const char *text, size_t len)
{
	for (size_t at = 0; at < len;)
		at += add_piece(rich, (struct style){.face = face}, text + at, len - at, false);
}

void rich_add_exact(struct rich *rich, enum face face, const char *text, size_t len)
{
	for (size_t at = 0; at < len;)
		at += add_piece(rich, (struct style){.face = face}, text + at, len - at, true);
}

void rich_adds(struct rich *rich, enum face face, const char *text)
{
	if (text)
		rich_add(rich, face, text, strlen(text));
}

static PRINTF_LIKE(3, 0) void add_formatted(struct rich *rich, enum face face, const char *format,
                                            va_list args)
{
	char *text = xvasprintf(format, args);

	rich_adds(rich, face, text);
	free(text);
}

void rich_addf(struct rich *rich, enum face face, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_formatted(rich, face, format, args);
	va_end(args);
}

void rich_append(struct rich *rich, const struct rich *line)
{
	set_style(rich, (struct style){0});
	put(rich, buf_str(&line->bytes), line->bytes.len);
	rich->style = line->style;
	rich->mark_room = 0;
}

void rich_newline(struct rich *rich)
{
	buf_addc(&rich->bytes, '\n');
	rich->style = (struct style){0};
	rich->line_len = 0;
	rich->mark_room = 0;
	rich->lines++;
}

void rich_end_line(struct rich *rich)
{
	if (rich->line_len)
		rich_newline(rich);
}

void rich_hang(struct rich *rich, bool between_words)
{
	put_marker(rich, between_words ? MARKER_HANG_WORDS : MARKER_HANG);
}

void rich_paragraph(struct rich *rich, enum face face, const char *format, ...)
{
	va_list args;

	rich_hang(rich, true);
	va_start(args, format);
	add_formatted(rich, face, format, args);
	va_end(args);
	rich_newline(rich);
}

/* Takes a colour sequence. Returns its size, 0 if this is none, or -1 if it is too early to say. */
static int take_colour(struct output_stream *stream, const char *data, size_t len)
{
	size_t end = 2;

	if (len > 1 && data[1] != '[')
		return 0;
	while (end < len && end < sizeof(stream->held) - 1 &&
	       (isdigit((unsigned char)data[end]) || data[end] == ';' || data[end] == ':'))
		end++;
	if (end >= len)
		return -1;
	/* grep, ls and gcc follow each colour with "erase to the end of the line". */
	if (data[end] == 'K' && end == 2 && stream->after_colour)
		return 3;
	if (data[end] != 'm')
		return 0;

	char parameters[sizeof(stream->held)] = "";

	memcpy(parameters, data + 2, end - 2);
	look_apply_sgr(&stream->style.look, parameters);
	return (int)end + 1;
}

static size_t character_size(unsigned char lead)
{
	if (lead >= 0xf0)
		return 4;
	if (lead >= 0xe0)
		return 3;
	return lead >= 0xc2 ? 2 : 1;
}

static bool ends_inside_character(const char *data, size_t len)
{
	if (len >= character_size((unsigned char)data[0]))
		return false;
	for (size_t i = 1; i < len; i++)
		if (((unsigned char)data[i] & 0xc0) != 0x80)
			return false;
	return true;
}

/* Returns the bytes taken, or 0 if their meaning depends on what comes next. */
static size_t add_output_piece(struct rich *rich, struct output_stream *stream, const char *data,
                               size_t len)
{
	int colour = data[0] == ESC ? take_colour(stream, data, len) : 0;

	if (colour < 0 || (data[0] == '\r' && len == 1) || ends_inside_character(data, len))
		return 0;
	stream->after_colour = colour > 0;
	if (colour)
		return (size_t)colour;
	if (data[0] == '\n' || (data[0] == '\r' && data[1] == '\n')) {
		rich_newline(rich);
		return data[0] == '\r' ? 2 : 1;
	}
	if (rich->line_len >= LONGEST_OUTPUT_LINE) {
		put_marker(rich, MARKER_SPLIT);
		rich_newline(rich);
	}
	if (data[0] == '\t') {
		set_style(rich, stream->style);
		put(rich, data, 1);
		rich->mark_room = 0;
		return 1;
	}
	return add_piece(rich, stream->style, data,
	                 len < LONGEST_OUTPUT_LINE ? len : LONGEST_OUTPUT_LINE, false);
}

void rich_add_output(struct rich *rich, struct output_stream *stream, const char *data, size_t len)
{
	struct buf joined = {0};
	size_t taken;

	if (stream->held_len) {
		buf_add(&joined, stream->held, stream->held_len);
		buf_add(&joined, data, len);
		data = joined.data;
		len = joined.len;
	}
	while (len && (taken = add_output_piece(rich, stream, data, len))) {
		data += taken;
		len -= taken;
	}
	if (len)
		memcpy(stream->held, data, len);
	stream->held_len = len;
	buf_free(&joined);
}

void rich_end_output(struct rich *rich, struct output_stream *stream)
{
	rich_add(rich, stream->style.face, stream->held, stream->held_len);
	*stream = (struct output_stream){.style.face = stream->style.face};
	rich_end_line(rich);
}

void rich_trim(struct rich *rich, size_t keep)
{
	if (rich->bytes.len <= keep)
		return;

	const char *end = memrchr(rich->bytes.data, '\n', rich->bytes.len - keep);
	size_t count = end ? (size_t)(end - rich->bytes.data) + 1 : 0;

	buf_drop_front(&rich->bytes, count);
	rich->dropped += count;
}

void rich_free(struct rich *rich)
{
	buf_free(&rich->bytes);
	*rich = (struct rich){0};
}

/* The offset of the first byte of text at or after at. */
static size_t skip_markers(const char *text, size_t at, size_t end)
{
	while (at < end && text[at] >= MARKER_STYLE && text[at] <= MARKER_SPLIT) {
		if (text[at] == MARKER_STYLE)
			at += STYLE_BYTES;
		else if (text[at] == MARKER_SPLIT)
			at++;
		at++;
	}
	return at;
}

void rich_plain(const struct rich *rich, struct buf *out)
{
	const struct buf *bytes = &rich->bytes;

	for (size_t at = 0; (at = skip_markers(bytes->data, at, bytes->len)) < bytes->len; at++)
		buf_addc(out, bytes->data[at]);
}

int rich_width(const struct rich *rich)
{
	struct reader reader = rich_read(rich, 0);
	struct glyph glyph;

	while (reader_next(&reader, &glyph))
		continue;
	return reader.column;
}

struct reader rich_read(const struct rich *rich, size_t start)
{
	const char *text = buf_str(&rich->bytes);

	return (struct reader){
		.text = text, .at = start, .end = (size_t)(strchrnul(text + start, '\n') - text)};
}

static void read_markers(struct reader *reader)
{
	for (; reader->at < reader->end; reader->at++) {
		char byte = reader->text[reader->at];

		if (byte == MARKER_STYLE) {
			reader->style = read_style(reader->text + reader->at + 1);
			reader->at += STYLE_BYTES;
		} else if (byte == MARKER_HANG || byte == MARKER_HANG_WORDS) {
			reader->hang = reader->column;
			reader->between_words = byte == MARKER_HANG_WORDS;
		} else if (byte != MARKER_SPLIT) {
			return;
		}
	}
}

bool reader_next(struct reader *reader, struct glyph *glyph)
{
	read_markers(reader);
	*glyph = (struct glyph){.offset = reader->at, .style = reader->style};
	for (size_t count = 0; count <= GLYPH_MAX_MARKS; count++) {
		uint32_t codepoint;
		size_t size = utf8_decode(reader->text + reader->at, reader->end - reader->at,
		                          &codepoint);

		if (!size)
			break;

		int width = codepoint < 0x80 ? 1 : wcwidth((wchar_t)codepoint);

		if (count && width)
			break;
		if (codepoint == '\t') {
			codepoint = ' ';
			width = TAB_STOP - reader->column % TAB_STOP;
		}
		glyph->codepoints[count] = codepoint;
		glyph->width += width;
		reader->at += size;
	}
	reader->column += glyph->width;
	return glyph->codepoints[0];
}

bool reader_find(struct reader reader, const char *needle, size_t *start, size_t *end)
{
	const char *text = reader.text;
	bool any_case = !strpbrk(needle, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	if (!*needle)
		return false;
	for (size_t from = reader.at; (from = skip_markers(text, from, reader.end)) < reader.end;
	     from++) {
		const char *want = needle;
		size_t at = from;

		while (*want && (at = skip_markers(text, at, reader.end)) < reader.end &&
		       (any_case ? (char)tolower((unsigned char)text[at]) : text[at]) == *want) {
			want++;
			at++;
		}
		if (!*want) {
			*start = from;
			*end = at;
			return true;
		}
	}
	return false;
}
