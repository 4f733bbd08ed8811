#include "base/json.h"

#include <string.h>

#include "base/clock.h"
#include "base/encode.h"
#include "base/text.h"

void json_wipe_on_free(void)
{
	json_set_alloc_funcs(xmalloc, free_wiped);
}

const char *field_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

const char *field_text_or(const json_t *object, const char *key, const char *fallback)
{
	const char *text = field_text(object, key);

	return text ? text : fallback;
}

int64_t field_int(const json_t *object, const char *key, int64_t fallback)
{
	const json_t *value = json_object_get(object, key);

	return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool field_bool(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

bool field_is(const json_t *object, const char *key, const char *text)
{
	return text_equal(field_text(object, key), text);
}

bool field_given(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return value && !json_is_null(value);
}

int64_t field_time(const json_t *object, const char *key)
{
	const char *text = field_text(object, key);
	struct error ignored;
	int64_t wall_ms;

	if (!text || !time_parse(text, clock_wall_ms(), &wall_ms, &ignored))
		return 0;
	return wall_ms;
}

bool field_bytes(const json_t *object, const char *key, struct buf *out)
{
	const json_t *value = json_object_get(object, key);

	if (json_is_string(value)) {
		buf_add(out, json_string_value(value), json_string_length(value));
		return true;
	}
	value = json_object_get(value, "base64");
	if (!json_is_string(value))
		return false;
	return base64_decode(out, json_string_value(value), json_string_length(value));
}

void field_list(const json_t *object, const char *key, struct strlist *out)
{
	json_read_list(json_object_get(object, key), out);
}

void json_read_list(const json_t *array, struct strlist *out)
{
	const json_t *item;
	size_t i;

	json_array_foreach (array, i, item)
		if (json_is_string(item))
			strlist_add(out, json_string_value(item));
}

json_t *json_text(const char *text)
{
	if (!text)
		return json_null();

	json_t *value = json_string(text);

	if (!value) {
		struct buf repaired = {0};

		utf8_repair(&repaired, text, strlen(text));
		value = json_string(buf_str(&repaired));
		buf_free(&repaired);
	}
	return value;
}

void set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_text(text));
}

void set_int(json_t *object, const char *key, int64_t value)
{
	json_object_set_new(object, key, json_integer(value));
}

void set_bool(json_t *object, const char *key, bool value)
{
	json_object_set_new(object, key, json_boolean(value));
}

void set_time(json_t *object, const char *key, int64_t wall_ms)
{
	struct time_text time = time_format(wall_ms);

	set_text(object, key, wall_ms ? time.text : NULL);
}

void set_bytes(json_t *object, const char *key, const char *data, size_t len)
{
	struct buf encoded = SECRET_BUF;

	if (!len || (utf8_valid(data, len) && !memchr(data, '\0', len))) {
		json_object_set_new(object, key, json_stringn_nocheck(len ? data : "", len));
		return;
	}
	base64_encode(&encoded, data, len);
	json_object_set_new(object, key, json_pack("{ss}", "base64", buf_str(&encoded)));
	buf_free(&encoded);
}

json_t *json_list(const struct strlist *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->len; i++)
		json_array_append_new(array, json_text(list->items[i]));
	return array;
}

void set_list(json_t *object, const char *key, const struct strlist *list)
{
	json_object_set_new(object, key, json_list(list));
}

json_t *error_to_json(const struct error *err)
{
	json_t *object = json_object();

	set_text(object, "reason", reason_name(err->reason));
	set_text(object, "message", err->message);
	return object;
}

void error_from_json(struct error *err, const json_t *object)
{
	error_set(err, reason_from_name(field_text_or(object, "reason", "failed")), "%s",
	          field_text_or(object, "message", "No cause was given."));
}

static int append_piece(const char *piece, size_t len, void *out)
{
	buf_add(out, piece, len);
	return 0;
}

void json_append(struct buf *out, const json_t *value)
{
	json_dump_callback(value, append_piece, out,
	                   JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}
