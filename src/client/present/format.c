#include "client/present/format.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

static enum time_style time_style;

void format_set_time_style(enum time_style style)
{
	time_style = style;
}

static void add_scalar(struct buf *out, const json_t *value)
{
	if (json_is_string(value))
		buf_add(out, json_string_value(value), json_string_length(value));
	else if (json_is_boolean(value))
		buf_adds(out, json_is_true(value) ? "yes" : "no");
	else if (value && !json_is_null(value))
		json_append(out, value);
}

void format_json(struct buf *out, const json_t *value)
{
	const json_t *item;
	size_t i;

	if (!json_is_array(value))
		add_scalar(out, value);
	json_array_foreach (value, i, item) {
		if (i)
			buf_adds(out, ", ");
		add_scalar(out, item);
	}
}

enum tone format_value(struct buf *out, const json_t *object, const char *key)
{
	format_json(out, json_object_get(object, key));
	return TONE_PLAIN;
}

char *format_text(formatter *format, const json_t *object, const char *key)
{
	struct buf text = {0};

	format(&text, object, key);
	return buf_take(&text);
}

void format_sentence(struct buf *out, const char *words, const json_t *object)
{
	for (const char *open; (open = strchr(words, '{'));) {
		size_t len = strcspn(open + 1, ":}");
		const json_t *value = json_object_getn(object, open + 1, len);

		buf_add(out, words, (size_t)(open - words));
		if (open[len + 1] == ':')
			buf_adds(out, plural(json_integer_value(value)));
		else
			format_json(out, value);
		words = strchr(open, '}') + 1;
	}
	buf_adds(out, words);
}

enum tone format_switch(struct buf *out, const json_t *object, const char *key)
{
	buf_adds(out, field_bool(object, key) ? "on" : "off");
	return TONE_PLAIN;
}

enum tone format_if_true(struct buf *out, const json_t *object, const char *key)
{
	if (field_bool(object, key))
		buf_adds(out, "yes");
	return TONE_WARNING;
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

enum local_form {
	LOCAL_CLOCK,
	LOCAL_DAY,
	LOCAL_DATE,
	LOCAL_WHOLE,
};

static struct tm local_time(int64_t moment)
{
	time_t seconds = moment / 1000;
	struct tm local = {0};

	localtime_r(&seconds, &local);
	return local;
}

static enum local_form shortest_form(int64_t moment)
{
	struct tm then = local_time(moment), now = local_time(clock_wall_ms());

	if (then.tm_year != now.tm_year)
		return LOCAL_DATE;
	return then.tm_yday == now.tm_yday ? LOCAL_CLOCK : LOCAL_DAY;
}

static void add_local(struct buf *out, int64_t moment, enum local_form form)
{
	struct tm then = local_time(moment);
	char text[64];
	size_t len;

	if (form == LOCAL_CLOCK)
		len = strftime(text, sizeof(text), "%H:%M:%S", &then);
	else if (form == LOCAL_DAY)
		len = strftime(text, sizeof(text), "%b %d %H:%M", &then);
	else if (form == LOCAL_DATE)
		len = strftime(text, sizeof(text), "%Y-%m-%d", &then);
	else
		len = strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S %Z", &then);
	if (moment)
		buf_add(out, text, len);
}

enum tone format_moment(struct buf *out, const json_t *object, const char *key)
{
	add_local(out, field_time(object, key), LOCAL_WHOLE);
	return TONE_PLAIN;
}

enum tone format_time(struct buf *out, const json_t *object, const char *key)
{
	int64_t moment = field_time(object, key);

	if (time_style == TIMES_LOCAL) {
		add_local(out, moment,
		          shortest_form(moment) == LOCAL_CLOCK ? LOCAL_CLOCK : LOCAL_WHOLE);
	} else if (moment) {
		buf_addf(out, "%s (", field_text(object, key));
		add_relative(out, moment);
		buf_addc(out, ')');
	}
	return TONE_PLAIN;
}

enum tone format_when(struct buf *out, const json_t *object, const char *key)
{
	int64_t moment = field_time(object, key);

	if (time_style == TIMES_FOR_SCRIPTS || !moment)
		return format_value(out, object, key);
	if (time_style == TIMES_RELATIVE)
		add_relative(out, moment);
	else
		add_local(out, moment, shortest_form(moment));
	return TONE_PLAIN;
}

enum tone format_deadline(struct buf *out, const json_t *object, const char *key)
{
	long long seconds = (field_time(object, key) - clock_wall_ms()) / 1000;

	if (time_style != TIMES_LOCAL)
		return format_time(out, object, key);
	format_when(out, object, key);
	if (seconds >= 60) {
		buf_addf(out, ", %lld min left", seconds / 60);
		return TONE_PLAIN;
	}
	buf_addf(out, ", %lld s left", seconds > 0 ? seconds : 0);
	return TONE_BAD;
}

enum tone format_duration(struct buf *out, const json_t *object, const char *key)
{
	struct time_text span = duration_format(field_int(object, key, 0));

	if (field_given(object, key))
		buf_adds(out, span.text);
	return TONE_PLAIN;
}

enum tone format_seconds(struct buf *out, const json_t *object, const char *key)
{
	struct time_text span = duration_format(field_int(object, key, 0) * 1000);

	if (field_int(object, key, 0))
		buf_adds(out, span.text);
	return TONE_PLAIN;
}

enum tone state_tone(const char *state)
{
	static const char *const good[] = {"ok",        "succeeded", "approved",
	                                   "read-only", "run",       "ready"};
	static const char *const bad[] = {"failed", "timeout",     "unreachable", "auth_failed",
	                                  "denied", "destructive", "error",       "refuse"};
	static const char *const over[] = {"disabled", "expired", "withdrawn", "void"};

	if (text_equal(state, "key_mismatch"))
		return TONE_ALERT;
	if (text_equal(state, "queued") || text_equal(state, "running"))
		return TONE_BUSY;
	if (text_index(state, good, ARRAY_LEN(good)) >= 0)
		return TONE_GOOD;
	if (text_index(state, bad, ARRAY_LEN(bad)) >= 0)
		return TONE_BAD;
	return text_index(state, over, ARRAY_LEN(over)) >= 0 ? TONE_FAINT : TONE_WARNING;
}

enum tone format_state(struct buf *out, const json_t *object, const char *key)
{
	format_value(out, object, key);
	return state_tone(field_text(object, key));
}

enum tone format_person(struct buf *out, const json_t *object, const char *key)
{
	format_value(out, object, key);
	if (field_given(object, "on_behalf_of"))
		buf_addf(out, " for %s", field_text_or(object, "on_behalf_of", ""));
	return TONE_PLAIN;
}

enum tone format_address(struct buf *out, const json_t *object, const char *key)
{
	const char *host = field_text(object, "host");
	long long port = field_int(object, "port", 22);

	if (!host)
		return TONE_PLAIN;
	buf_addf(out, strchr(host, ':') ? "%s@[%s]" : "%s@%s", field_text_or(object, key, ""),
	         host);
	if (port != 22)
		buf_addf(out, ":%lld", port);
	return TONE_PLAIN;
}

const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}
