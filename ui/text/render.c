#include "ui/text/render.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/ending.h"

enum {
	LABEL_WIDTH = 19
};

static void render_scalar(struct rich *out, enum face face, const json_t *value)
{
	if (json_is_string(value)) {
		rich_add(out, face, json_string_value(value), json_string_length(value));
	} else if (json_is_boolean(value)) {
		rich_adds(out, face, json_is_true(value) ? "yes" : "no");
	} else if (value && !json_is_null(value)) {
		char *text = json_dumps(value, JSON_ENCODE_ANY);
		json_free_t release;

		rich_adds(out, face, text);
		json_get_alloc_funcs(NULL, &release);
		release(text);
	}
}

void render_value(struct rich *out, enum face face, const json_t *value)
{
	size_t index;
	json_t *item;

	if (!json_is_array(value))
		render_scalar(out, face, value);
	json_array_foreach (value, index, item) {
		rich_adds(out, face, index ? ", " : "");
		render_scalar(out, face, item);
	}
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

static bool local_time(int64_t wall_ms, struct tm *local)
{
	time_t seconds = wall_ms / 1000;

	return wall_ms && localtime_r(&seconds, local);
}

void render_clock(struct rich *out, const json_t *object, const char *field)
{
	struct tm then, now;
	char text[32];

	if (!local_time(field_time(object, field), &then) || !local_time(clock_wall_ms(), &now))
		return;
	if (then.tm_year != now.tm_year)
		strftime(text, sizeof(text), "%Y-%m-%d", &then);
	else if (then.tm_yday != now.tm_yday)
		strftime(text, sizeof(text), "%b %d %H:%M", &then);
	else
		strftime(text, sizeof(text), "%H:%M:%S", &then);
	rich_adds(out, FACE_MUTED, text);
}

void render_moment(struct rich *out, const json_t *object, const char *field)
{
	struct tm then;
	char text[64];

	if (local_time(field_time(object, field), &then) &&
	    strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S %Z", &then))
		rich_adds(out, FACE_TEXT, text);
}

void render_duration(struct rich *out, const json_t *object, const char *field)
{
	if (field_given(object, field))
		rich_adds(out, FACE_MUTED, duration_format(field_int(object, field, 0)).text);
}

static void add_with_spaces(struct rich *out, enum face face, const char *name)
{
	for (size_t len; *name; name += len + (name[len] == '_')) {
		len = strcspn(name, "_");
		rich_add(out, face, name, len);
		rich_adds(out, face, name[len] ? " " : "");
	}
}

void render_state(struct rich *out, const json_t *object, const char *field)
{
	static const struct {
		const char *state;
		enum face face;
	} faces[] = {
		{"ok", FACE_OK},
		{"succeeded", FACE_OK},
		{"approved", FACE_OK},
		{"read-only", FACE_OK},
		{"queued", FACE_ACCENT},
		{"running", FACE_ACCENT},
		{"untested", FACE_WARNING},
		{"pending", FACE_WARNING},
		{"blocked", FACE_WARNING},
		{"unrecognized", FACE_WARNING},
		{"disabled", FACE_MUTED},
		{"withdrawn", FACE_MUTED},
		{"key_mismatch", FACE_ALERT},
	};
	const char *state = field_text_or(object, field, "");
	enum face face = FACE_ERROR;

	for (size_t i = 0; i < ARRAY_LEN(faces); i++)
		if (text_equal(state, faces[i].state))
			face = faces[i].face;
	add_with_spaces(out, face, state);
}

void render_actor(struct rich *out, const json_t *object, const char *field)
{
	render_field(out, object, field);
	if (field_given(object, "on_behalf_of"))
		rich_addf(out, FACE_TEXT, " for %s", field_text_or(object, "on_behalf_of", ""));
	if (field_given(object, "chat"))
		rich_adds(out, FACE_ACCENT, " (agent)");
}

/* A read or a put exits with a code of ours, which stands for the reason. */
static bool has_own_exit_code(const json_t *run)
{
	bool is_transfer = field_is(run, "kind", "read") || field_is(run, "kind", "put");

	return is_transfer && field_int(run, "exit_code", 0) && field_given(run, "reason");
}

void render_outcome(struct rich *out, const json_t *run, const char *field)
{
	if (field_is(run, "reason", "needs_approval"))
		rich_adds(out, FACE_WARNING, "held");
	else if (field_given(run, "approval_state"))
		render_state(out, run, "approval_state");
	else if (run_was_called_off(run))
		rich_adds(out, FACE_WARNING, "never started");
	else if (field_is(run, "reason", "cancelled"))
		rich_adds(out, FACE_WARNING, "cancelled");
	else if (has_own_exit_code(run))
		render_state(out, run, "reason");
	else if (field_is(run, field, "failed") && field_int(run, "exit_code", 0))
		rich_addf(out, FACE_ERROR, "failed %d", (int)field_int(run, "exit_code", 0));
	else
		render_state(out, run, field);
}

void render_label(struct rich *out, const char *label)
{
	rich_addf(out, FACE_MUTED, " %-*s ", LABEL_WIDTH - 2, label);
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

/* Whether the byte at offset is marked; until is lowered to where that may change. */
static bool is_marked(const json_t *marks, size_t offset, size_t *until)
{
	size_t index;
	json_t *mark;
	bool marked = false;

	json_array_foreach (marks, index, mark) {
		size_t start = (size_t)json_integer_value(json_array_get(mark, 0));
		size_t end = (size_t)json_integer_value(json_array_get(mark, 1));
		size_t edge = start > offset ? start : end;

		marked |= start <= offset && offset < end;
		if (edge > offset && edge < *until)
			*until = edge;
	}
	return marked;
}

void render_exact(struct rich *out, const char *lead, const struct buf *text, const json_t *marks)
{
	size_t at = 0;

	do {
		const char *newline = memchr(buf_str(text) + at, '\n', text->len - at);
		size_t line_end = newline ? (size_t)(newline - text->data) + 1 : text->len;

		rich_addf(out, FACE_MUTED, " %s ", at ? symbol("│", "|") : lead);
		rich_hang(out, false);
		while (at < line_end) {
			size_t until = line_end;
			bool marked = is_marked(marks, at, &until);

			rich_add_exact(out, marked ? FACE_DESTRUCTIVE : FACE_COMMAND,
			               text->data + at, until - at);
			at = until;
		}
		rich_newline(out);
	} while (at < text->len);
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
}

static void render_stream(struct rich *out, const json_t *run, const char *name, enum face face)
{
	const json_t *text = json_object_get(run, name);
	struct output_stream stream = {.style.face = face};
	char field[32];

	rich_add_output(out, &stream, json_string_value(text), json_string_length(text));
	rich_end_output(out, &stream);
	snprintf(field, sizeof(field), "%s_truncated", name);
	if (field_bool(run, field)) {
		snprintf(field, sizeof(field), "%s_cut", name);

		const char *kept =
			field_given(run, field) ? "its start and end are" : "this much is";

		snprintf(field, sizeof(field), "%s_bytes", name);
		rich_paragraph(out, FACE_WARNING, "[%s was %lld bytes; only %s stored]", name,
		               (long long)field_int(run, field, 0), kept);
	}
}

void render_output(struct rich *out, const json_t *run)
{
	render_stream(out, run, "stdout", FACE_TEXT);
	render_stream(out, run, "stderr", FACE_STDERR);
}
