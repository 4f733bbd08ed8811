#include "ui/text/sheet.h"

#include <string.h>

enum {
	SECOND_COLUMN = 43,
	SECOND_LABEL_WIDTH = 13,
	SECOND_WIDTH = SHEET_PAIR_WIDTH - SECOND_COLUMN,
};

static struct rich_sheet *rich_of(struct sheet *sheet)
{
	return (struct rich_sheet *)sheet;
}

static void close_line(struct rich_sheet *rich)
{
	if (rich->open_width)
		rich_newline(rich->out);
	rich->open_width = 0;
}

static bool add_as_second(struct rich_sheet *rich, const char *label, const struct rich *value)
{
	if (!rich->open_width || !*label || strlen(label) > SECOND_LABEL_WIDTH)
		return false;
	if (SECOND_LABEL_WIDTH + 1 + rich_width(value) > SECOND_WIDTH)
		return false;
	rich_addf(rich->out, FACE_MUTED, "%*s%-*s ", SECOND_COLUMN - rich->open_width, "",
	          SECOND_LABEL_WIDTH, label);
	rich_append(rich->out, value);
	close_line(rich);
	return true;
}

static void add_as_first(struct rich_sheet *rich, const char *label, const struct rich *value)
{
	close_line(rich);
	render_label(rich->out, label);
	rich_append(rich->out, value);
	rich->open_width = DETAIL_LABEL_WIDTH + rich_width(value);
	if (!(rich->flags & SHEET_PAIRS) || !*label || rich->open_width + 2 > SECOND_COLUMN)
		close_line(rich);
}

static void add_detail(struct sheet *sheet, const char *label, enum tone tone, const char *text)
{
	struct rich_sheet *rich = rich_of(sheet);
	const char *quote = tone == TONE_PERSON ? "\"" : "";
	struct rich value = {0};

	if (rich->flags & SHEET_EXACT)
		rich_add_exact(&value, tone_face(tone), text, strlen(text));
	else
		rich_addf(&value, tone_face(tone), "%s%s%s", quote, text, quote);
	/* Long words would push the facts off the screen. */
	if (tone == TONE_PERSON || tone == TONE_AGENT || tone == TONE_COMMENT) {
		if (rich->words.bytes.len)
			rich_newline(&rich->words);
		render_label(&rich->words, label);
		rich_append(&rich->words, &value);
	} else if (!add_as_second(rich, label, &value)) {
		add_as_first(rich, label, &value);
	}
	rich_free(&value);
}

static void add_heading(struct sheet *sheet, const char *text)
{
	struct rich_sheet *rich = rich_of(sheet);

	close_line(rich);
	if (text)
		render_heading(rich->out, text);
	else
		rich_newline(rich->out);
}

static void add_line(struct sheet *sheet, enum tone tone, bool is_prose, const char *text,
                     size_t len)
{
	struct rich *out = rich_of(sheet)->out;

	close_line(rich_of(sheet));
	rich_addf(out, FACE_MUTED, " %s ", symbol("│", "|"));
	rich_hang(out, is_prose);
	rich_add_exact(out, tone_face(tone), text, len);
	rich_newline(out);
}

static void add_exact(struct rich *out, const char *title, const char *lead,
                      const struct exact_text *text)
{
	rich_newline(out);
	rich_addf(out, FACE_TITLE, " %s", title);
	rich_addf(out, FACE_MUTED, " (%zu byte%s)", text->bytes.len,
	          plural((int64_t)text->bytes.len));
	if (text->warning)
		rich_addf(out, FACE_WARNING, "  %s", text->warning);
	rich_newline(out);
	render_exact(out, lead, text);
}

static void add_command(struct sheet *sheet, const struct exact_command *exact)
{
	struct rich *out = rich_of(sheet)->out;

	close_line(rich_of(sheet));
	add_exact(out, "Command", exact->is_question ? "?" : "$", &exact->command);
	if (exact->input.bytes.len)
		add_exact(out, "Its input", "<", &exact->input);
	if (exact->input_note) {
		rich_newline(out);
		rich_paragraph(out, FACE_TEXT, " %s", exact->input_note);
	}
}

static void add_file(struct sheet *sheet, const char *title, const struct exact_text *text,
                     const char *note)
{
	struct rich *out = rich_of(sheet)->out;

	if (text)
		add_exact(out, title, symbol("│", "|"), text);
	else
		add_heading(sheet, title);
	if (note)
		rich_paragraph(out, FACE_WARNING, " %s", note);
}

struct sheet *rich_sheet_begin(struct rich_sheet *rich, struct rich *out, unsigned flags)
{
	*rich = (struct rich_sheet){{add_detail, add_heading, add_line, add_command, add_file},
	                            .out = out,
	                            .flags = flags};
	return &rich->sheet;
}

void rich_sheet_end(struct rich_sheet *rich)
{
	close_line(rich);
	if (rich->words.bytes.len) {
		rich_append(rich->out, &rich->words);
		rich_newline(rich->out);
	}
	rich_free(&rich->words);
}

void render_fields(struct rich *out, const struct field *fields, const json_t *object)
{
	struct rich_sheet rich;

	sheet_add_fields(rich_sheet_begin(&rich, out, 0), fields, object);
	rich_sheet_end(&rich);
}
