#include "cli/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

enum {
	LABEL_COLUMNS = 15,
};

static void add_scalar(struct buf *out, const json_t *value)
{
	if (json_is_string(value))
		buf_add(out, json_string_value(value), json_string_length(value));
	else if (json_is_boolean(value))
		buf_adds(out, json_is_true(value) ? "yes" : "no");
	else if (value && !json_is_null(value))
		json_append(out, value);
}

enum style format_value(struct buf *out, const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key), *item;
	size_t i;

	if (!json_is_array(value))
		add_scalar(out, value);
	json_array_foreach (value, i, item) {
		if (i)
			buf_adds(out, ", ");
		add_scalar(out, item);
	}
	return STYLE_PLAIN;
}

char *view_text(const json_t *object, const char *key)
{
	struct buf text = {0};

	format_value(&text, object, key);
	return buf_take(&text);
}

enum style format_switch(struct buf *out, const json_t *object, const char *key)
{
	buf_adds(out, field_bool(object, key) ? "on" : "off");
	return STYLE_PLAIN;
}

enum style format_if_true(struct buf *out, const json_t *object, const char *key)
{
	if (field_bool(object, key))
		buf_adds(out, "yes");
	return STYLE_WARNING;
}

static void add_relative(struct buf *out, int64_t moment)
{
	int64_t seconds = (clock_wall_ms() - moment) / 1000;
	struct time_text span = duration_format(llabs(seconds) * 1000);

	if (!seconds)
		buf_adds(out, "just now");
	else if (seconds < 0)
		buf_addf(out, "in %s", span.text);
	else
		buf_addf(out, "%.*s ago", (int)strcspn(span.text, " "), span.text);
}

enum style format_time(struct buf *out, const json_t *object, const char *key)
{
	int64_t moment = field_time(object, key);

	if (moment) {
		buf_addf(out, "%s (", field_text(object, key));
		add_relative(out, moment);
		buf_addc(out, ')');
	}
	return STYLE_PLAIN;
}

enum style format_when(struct buf *out, const json_t *object, const char *key)
{
	if (!output_is_terminal(STREAM_OUT) || !field_given(object, key))
		return format_value(out, object, key);
	add_relative(out, field_time(object, key));
	return STYLE_PLAIN;
}

enum style format_duration(struct buf *out, const json_t *object, const char *key)
{
	struct time_text span = duration_format(field_int(object, key, 0));

	if (field_given(object, key))
		buf_adds(out, span.text);
	return STYLE_PLAIN;
}

enum style format_seconds(struct buf *out, const json_t *object, const char *key)
{
	struct time_text span = duration_format(field_int(object, key, 0) * 1000);

	if (field_int(object, key, 0))
		buf_adds(out, span.text);
	return STYLE_PLAIN;
}

enum style state_style(const char *state)
{
	static const char *const good[] = {"ok",        "succeeded", "approved",
	                                   "read-only", "run",       "ready"};
	static const char *const bad[] = {"failed",       "timeout", "unreachable",
	                                  "auth_failed",  "denied",  "destructive",
	                                  "key_mismatch", "error",   "refuse"};
	static const char *const over[] = {"disabled", "expired", "withdrawn", "void"};

	if (text_index(state, good, ARRAY_LEN(good)) >= 0)
		return STYLE_GOOD;
	if (text_index(state, bad, ARRAY_LEN(bad)) >= 0)
		return STYLE_BAD;
	return text_index(state, over, ARRAY_LEN(over)) >= 0 ? STYLE_FAINT : STYLE_WARNING;
}

enum style format_state(struct buf *out, const json_t *object, const char *key)
{
	format_value(out, object, key);
	return state_style(field_text(object, key));
}

enum style format_person(struct buf *out, const json_t *object, const char *key)
{
	format_value(out, object, key);
	if (field_given(object, "on_behalf_of"))
		buf_addf(out, " for %s", field_text_or(object, "on_behalf_of", ""));
	return STYLE_PLAIN;
}

enum style format_address(struct buf *out, const json_t *object, const char *key)
{
	const char *host = field_text(object, "host");
	long long port = field_int(object, "port", 22);

	if (!host)
		return STYLE_PLAIN;
	buf_addf(out, strchr(host, ':') ? "%s@[%s]" : "%s@%s", field_text_or(object, key, ""),
	         host);
	if (port != 22)
		buf_addf(out, ":%lld", port);
	return STYLE_PLAIN;
}

void view_detail(enum stream stream, const char *title, enum style style, const char *text)
{
	struct buf shown = {0};

	output_escape(&shown, stream, text, strlen(text), 0);
	print(stream, STYLE_FAINT, "%-*s ", LABEL_COLUMNS - 1, title);
	print_wrapped(stream, style, buf_str(&shown), LABEL_COLUMNS, output_columns(stream));
	buf_free(&shown);
}

void view_details(enum stream stream, const struct field *fields, const json_t *object)
{
	for (const struct field *field = fields; field->title; field++) {
		struct buf text = {0};
		formatter *format = field->format ? field->format : format_value;
		enum style style = format(&text, object, field->key);

		if (text.len)
			view_detail(stream, field->title, style, text.data);
		buf_free(&text);
	}
}
