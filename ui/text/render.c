#include "ui/text/render.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/present/directory.h"
#include "client/present/run.h"

enum face tone_face(enum tone tone)
{
	static const enum face faces[TONE_COUNT] = {
		[TONE_STRONG] = FACE_TITLE,    [TONE_FAINT] = FACE_MUTED,
		[TONE_GOOD] = FACE_OK,         [TONE_BUSY] = FACE_ACCENT,
		[TONE_WARNING] = FACE_WARNING, [TONE_BAD] = FACE_ERROR,
		[TONE_ALERT] = FACE_ALERT,     [TONE_MARKED] = FACE_DESTRUCTIVE,
		[TONE_HUNK] = FACE_ACCENT,     [TONE_PLAIN] = FACE_TEXT,
		[TONE_PERSON] = FACE_TEXT,     [TONE_AGENT] = FACE_TEXT,
		[TONE_COMMENT] = FACE_TEXT,
	};

	return faces[tone];
}

static void add_and_free(struct rich *out, enum face face, struct buf *text)
{
	rich_add(out, face, buf_str(text), text->len);
	buf_free(text);
}

void render_format(struct rich *out, formatter *format, const json_t *object, const char *field)
{
	struct buf text = {0};
	enum tone tone = format(&text, object, field);

	add_and_free(out, tone_face(tone), &text);
}

static void add_muted(struct rich *out, formatter *format, const json_t *object, const char *field)
{
	struct buf text = {0};

	format(&text, object, field);
	add_and_free(out, FACE_MUTED, &text);
}

void render_value(struct rich *out, enum face face, const json_t *value)
{
	struct buf text = {0};

	format_json(&text, value);
	add_and_free(out, face, &text);
}

void render_field(struct rich *out, const json_t *object, const char *field)
{
	render_value(out, FACE_TEXT, json_object_get(object, field));
}

void render_muted(struct rich *out, const json_t *object, const char *field)
{
	render_value(out, FACE_MUTED, json_object_get(object, field));
}

void render_accent(struct rich *out, const json_t *object, const char *field)
{
	render_value(out, FACE_ACCENT, json_object_get(object, field));
}

void render_clock(struct rich *out, const json_t *object, const char *field)
{
	add_muted(out, format_when, object, field);
}

void render_moment(struct rich *out, const json_t *object, const char *field)
{
	render_format(out, format_moment, object, field);
}

void render_duration(struct rich *out, const json_t *object, const char *field)
{
	add_muted(out, format_duration, object, field);
}

static void add_with_spaces(struct rich *out, formatter *format, const json_t *object,
                            const char *field)
{
	struct buf text = {0};
	enum tone tone = format(&text, object, field);

	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] == '_')
			text.data[i] = ' ';
	add_and_free(out, tone_face(tone), &text);
}

void render_state(struct rich *out, const json_t *object, const char *field)
{
	add_with_spaces(out, format_state, object, field);
}

void render_actor(struct rich *out, const json_t *object, const char *field)
{
	render_format(out, format_person, object, field);
	if (field_given(object, "chat"))
		rich_adds(out, FACE_ACCENT, " (agent)");
}

void render_outcome(struct rich *out, const json_t *object, const char *field)
{
	add_with_spaces(out, format_brief_outcome, object, field);
}

void render_listed_outcome(struct rich *out, const json_t *object, const char *field)
{
	add_with_spaces(out, format_listed_outcome, object, field);
}

void render_label(struct rich *out, const char *label)
{
	rich_addf(out, FACE_MUTED, " %-*s ", DETAIL_LABEL_WIDTH - 2, label);
	rich_hang(out, true);
}

void render_detail(struct rich *out, const char *label, const json_t *object, const char *field,
                   void (*render)(struct rich *, const json_t *, const char *))
{
	struct rich value = {0};

	render(&value, object, field);
	if (rich_width(&value)) {
		render_label(out, label);
		rich_append(out, &value);
		rich_newline(out);
	}
	rich_free(&value);
}

void render_other_fields(struct rich *out, const json_t *object, const char *skipped)
{
	struct strlist known = {0};
	const char *field;
	json_t *value;

	strlist_split(&known, skipped, " ");
	json_object_foreach ((json_t *)object, field, value) {
		if (strlist_has(&known, field))
			continue;

		char *label = xstrdup(field);
		bool is_time = json_is_string(value) && text_equal(strrchr(field, '_'), "_at");

		for (char *at = label; (at = strchr(at, '_'));)
			*at = ' ';
		label[0] = (char)toupper((unsigned char)label[0]);
		render_detail(out, label, object, field, is_time ? render_moment : render_field);
		free(label);
	}
	strlist_free(&known);
}

void render_heading(struct rich *out, const char *heading)
{
	rich_newline(out);
	rich_adds(out, FACE_TEXT, " ");
	rich_paragraph(out, FACE_TITLE, "%s", heading);
}

void render_exact(struct rich *out, const char *lead, const struct exact_text *exact)
{
	const struct buf *text = &exact->bytes;
	const char *marked = exact->marked;
	size_t at = 0;

	do {
		const char *newline = memchr(buf_str(text) + at, '\n', text->len - at);
		size_t line_end = newline ? (size_t)(newline - text->data) + 1 : text->len;
		size_t shown_end = line_end - exact_text_hides_newline(exact, line_end - 1);

		rich_addf(out, FACE_MUTED, " %s ", at ? symbol("│", "|") : lead);
		rich_hang(out, false);
		while (at < shown_end) {
			bool is_marked = marked && marked[at];
			size_t until = marked ? at : shown_end;

			while (until < shown_end && marked[until] == marked[at])
				until++;
			rich_add_exact(out, is_marked ? FACE_DESTRUCTIVE : FACE_COMMAND,
			               text->data + at, until - at);
			at = until;
		}
		at = line_end;
		rich_newline(out);
	} while (at < text->len);
}

static void render_directory(struct rich *out, const json_t *record)
{
	struct buf label = {0};

	directory_add_label(&label, record);
	rich_add(out, FACE_MUTED, buf_str(&label), label.len);
	buf_free(&label);
}

/* An approver must not take a request for its command alone. */
static void render_check(struct rich *out, const json_t *record)
{
	if (!field_given(record, "check_command"))
		return;
	rich_adds(out, FACE_WARNING, "  check: ");
	render_field(out, record, "check_command");
}

void render_located(struct rich *out, const json_t *record, const char *field)
{
	render_field(out, record, field);
	render_directory(out, record);
	render_check(out, record);
}

void render_command_start(struct rich *out, const json_t *record)
{
	enum {
		SHOWN_BYTES = 200
	};
	const char *command = field_text_or(record, "command", "");
	size_t len = strlen(command), shown = utf8_prefix(command, len, SHOWN_BYTES);

	rich_add(out, FACE_COMMAND, command, shown);
	if (shown < len)
		rich_adds(out, FACE_WARNING, " [and more]");
	render_directory(out, record);
	if (field_given(record, "check_command"))
		rich_adds(out, FACE_WARNING, " [and its check]");
}

void render_remark(struct rich *out, enum topic topic, const json_t *run)
{
	char *text = remark_text(topic, FOR_CONSOLE, run);

	if (*text)
		rich_paragraph(out, FACE_WARNING, "[%s]", text);
	free(text);
}

static void render_stream(struct rich *out, const json_t *text, enum face face)
{
	struct output_stream stream = {.style.face = face};

	rich_add_output(out, &stream, json_string_value(text), json_string_length(text));
	rich_end_output(out, &stream);
}

void render_output(struct rich *out, const json_t *run)
{
	render_stream(out, json_object_get(run, "stdout"), FACE_TEXT);
	render_remark(out, TOPIC_STDOUT_CUT, run);
	render_stream(out, json_object_get(run, "stderr"), FACE_STDERR);
	render_remark(out, TOPIC_STDERR_CUT, run);
}
