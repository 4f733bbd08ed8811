#include "client/present/admin.h"

#include "client/present/format.h"

static void add_value(struct buf *out, const json_t *object, const char *key)
{
	size_t before = out->len;

	format_value(out, object, key);
	if (out->len == before)
		buf_adds(out, "none");
}

static void add_change(struct buf *out, const json_t *old, const json_t *new, const char *key)
{
	if (out->len)
		buf_adds(out, "; ");
	buf_addf(out, "%s: ", key);
	if (json_object_get(old, key) && json_object_get(new, key)) {
		add_value(out, old, key);
		buf_adds(out, " -> ");
	}
	add_value(out, json_object_get(new, key) ? new : old, key);
}

enum tone format_change(struct buf *out, const json_t *entry, const char *key UNUSED)
{
	json_t *old = json_object_get(entry, "old"), *new = json_object_get(entry, "new"), *value;
	json_t *shown = json_is_object(new) ? new : old;
	const char *name;

	if (!json_is_object(shown) && (field_given(entry, "old") || field_given(entry, "new"))) {
		add_value(out, entry, "old");
		buf_adds(out, " -> ");
		add_value(out, entry, "new");
	}
	json_object_foreach (shown, name, value) {
		json_t *other = json_object_get(shown == new ? old : new, name);

		if (other ? !json_equal(value, other) : !json_is_null(value))
			add_change(out, old, new, name);
	}
	return TONE_PLAIN;
}

enum tone format_setting(struct buf *out, const json_t *setting, const char *key)
{
	const json_t *value = json_object_get(setting, key);

	if (json_is_boolean(value))
		json_append(out, value);
	else
		format_value(out, setting, key);
	return field_is(setting, "source", "default") ? TONE_PLAIN : TONE_STRONG;
}
