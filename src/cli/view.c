#include "cli/view.h"

#include <string.h>

#include "base/text.h"

enum {
	LABEL_COLUMNS = 15,
};

struct stream_sheet {
	struct sheet sheet;
	enum stream stream;
};

static enum stream stream_of(struct sheet *sheet)
{
	return ((struct stream_sheet *)sheet)->stream;
}

void view_detail(enum stream stream, const char *title, enum tone tone, const char *text)
{
	struct buf shown = {0};

	output_escape(&shown, stream, text, strlen(text), 0);
	print(stream, TONE_FAINT, "%-*s ", LABEL_COLUMNS - 1, title);
	print_wrapped(stream, tone, buf_str(&shown), LABEL_COLUMNS, output_columns(stream));
	buf_free(&shown);
}

void view_details(enum stream stream, const struct field *fields, const json_t *object)
{
	sheet_add_fields(view_sheet(stream), fields, object);
}

static void print_piece(enum stream stream, enum tone tone, struct buf *piece)
{
	if (piece->len)
		print(stream, tone, "%s", piece->data);
	buf_truncate(piece, 0);
}

/* A command's empty lines take no room, or enough of them could scroll the rest away. */
static bool starts_row(const struct exact_text *exact, size_t at)
{
	return at < exact->bytes.len && (exact->is_lines || exact->bytes.data[at] != '\n');
}

void view_exact(enum stream stream, const struct exact_text *exact)
{
	const struct buf *text = &exact->bytes;
	enum tone current = TONE_PLAIN;
	struct buf piece = {0};

	print(stream, TONE_FAINT, "  | ");
	for (size_t at = 0, size; at < text->len; at += size) {
		uint32_t codepoint = 0;
		enum tone tone = TONE_PLAIN;

		size = utf8_decode(text->data + at, text->len - at, &codepoint);
		size = size ? size : 1;
		if (exact->marked[at])
			tone = TONE_MARKED;
		else if (codepoint_is_hidden(codepoint))
			tone = TONE_WARNING;
		if (tone != current)
			print_piece(stream, current, &piece);
		current = tone;
		if (!exact_text_hides_newline(exact, at))
			text_escape(&piece, text->data + at, size, 0);
		if (codepoint == '\n' && starts_row(exact, at + 1)) {
			print_piece(stream, current, &piece);
			print(stream, TONE_FAINT, "\n  | ");
		}
	}
	print_piece(stream, current, &piece);
	print(stream, TONE_PLAIN, "\n");
	buf_free(&piece);
}

static void print_detail(struct sheet *sheet, const char *label, enum tone tone, const char *text)
{
	view_detail(stream_of(sheet), label, tone, text);
}

static void print_heading(struct sheet *sheet, const char *text)
{
	print(stream_of(sheet), TONE_PLAIN, "\n");
	if (text)
		print(stream_of(sheet), TONE_STRONG, "%s\n", text);
}

static void print_quoted(struct sheet *sheet, enum tone tone, bool is_prose UNUSED,
                         const char *text, size_t len)
{
	enum stream stream = stream_of(sheet);
	struct buf escaped = {0};

	output_escape(&escaped, stream, text, len, 0);
	print(stream, TONE_FAINT, "  | ");
	print(stream, tone, "%s", buf_str(&escaped));
	print(stream, TONE_PLAIN, "\n");
	buf_free(&escaped);
}

static void print_exact(enum stream stream, const char *title, const struct exact_text *text)
{
	print(stream, TONE_PLAIN, "\n");
	print(stream, TONE_STRONG, "%s", title);
	print(stream, TONE_FAINT, " (%zu byte%s)\n", text->bytes.len,
	      plural((int64_t)text->bytes.len));
	view_exact(stream, text);
	if (text->warning)
		print(stream, TONE_WARNING, "  %s\n", text->warning);
}

/* The command comes last, so that no input can scroll it away. */
static void print_command(struct sheet *sheet, const struct exact_command *exact)
{
	enum stream stream = stream_of(sheet);

	if (exact->input.bytes.len)
		print_exact(stream, "Input", &exact->input);
	if (exact->input_note)
		print(stream, TONE_PLAIN, "\n%s\n", exact->input_note);
	print_exact(stream, "Command", &exact->command);
	print(stream, TONE_PLAIN, "\n");
}

static void print_file(struct sheet *sheet, const char *title, const struct exact_text *text,
                       const char *note)
{
	enum stream stream = stream_of(sheet);
	struct buf shown = {0};

	output_escape(&shown, stream, title, strlen(title), 0);
	if (text)
		print_exact(stream, shown.data, text);
	else
		print_heading(sheet, shown.data);
	if (note) {
		buf_truncate(&shown, 0);
		output_escape(&shown, stream, note, strlen(note), 0);
		print(stream, TONE_PLAIN, "  ");
		print_wrapped(stream, TONE_WARNING, shown.data, 2, output_columns(stream));
	}
	buf_free(&shown);
}

struct sheet *view_sheet(enum stream stream)
{
	static struct stream_sheet sheets[STREAM_COUNT];

	sheets[stream] = (struct stream_sheet){
		{print_detail, print_heading, print_quoted, print_command, print_file}, stream};
	return &sheets[stream].sheet;
}
