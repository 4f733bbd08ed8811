#include "service/params.h"

#include <string.h>

#include "base/text.h"
#include "protocol/ticket.h"

static bool is_text(const json_t *value)
{
	return json_is_string(value) &&
	       strlen(json_string_value(value)) == json_string_length(value);
}

static bool is_list_of(const json_t *value, char type)
{
	const json_t *item;
	size_t i;

	json_array_foreach (value, i, item)
		if (type == 'l' ? !is_text(item) : !json_is_object(item))
			return false;
	return json_is_array(value);
}

/* NULL if the value has the type; otherwise the type in words. */
static const char *mismatch(const json_t *params, const char *key, char type)
{
	const json_t *value = json_object_get(params, key);
	struct buf bytes = SECRET_BUF;

	switch (type) {
	case 's':
	case 't':
		return is_text(value) ? NULL : "text without NUL";
	case 'i':
		return json_is_integer(value) ? NULL : "a whole number";
	case 'b':
		return json_is_boolean(value) ? NULL : "true or false";
	case 'y': {
		bool ok = json_is_string(value) || field_bytes(params, key, &bytes);

		buf_free(&bytes);
		return ok ? NULL : "text or {\"base64\": ...}";
	}
	case 'm':
		return json_is_object(value) ? NULL : "an object";
	case 'l':
		return is_list_of(value, type) ? NULL : "a list of texts";
	default:
		return is_list_of(value, type) ? NULL : "a list of objects";
	}
}

static const char *next_entry(const char *entry)
{
	entry += strcspn(entry, " ");
	return entry + strspn(entry, " ");
}

static const char *find_type(const char *spec, const char *key)
{
	size_t len = strlen(key);

	for (const char *entry = spec; *entry; entry = next_entry(entry))
		if (strcspn(entry, ":") == len && strncmp(entry, key, len) == 0)
			return entry + len + 1;
	return NULL;
}

bool params_check(const char *spec, const json_t *params, struct error *err)
{
	const char *key, *expected;
	json_t *value;

	json_object_foreach ((json_t *)params, key, value) {
		const char *type = find_type(spec, key);

		if (!type)
			return failure(err, REASON_INVALID,
			               "This request has no parameter \"%s\". If sandboxvm was "
			               "upgraded, restart the service.",
			               clip(key, 80));
		expected = json_is_null(value) ? NULL : mismatch(params, key, *type);
		if (expected)
			return failure(err, REASON_INVALID, "\"%s\" must be %s.", key, expected);
		if (*type == 't' && !ticket_check(field_text_or(params, key, ""), err))
			return false;
	}
	for (const char *entry = spec; *entry; entry = next_entry(entry)) {
		size_t len = strcspn(entry, ":");

		value = json_object_getn(params, entry, len);
		if (entry[len + 2] == '!' && (!value || json_is_null(value)))
			return failure(err, REASON_INVALID, "This request needs \"%.*s\".",
			               (int)len, entry);
	}
	return true;
}

bool params_choice(const json_t *params, const char *key, const char *const *names, size_t count,
                   int *index, struct error *err)
{
	struct nearest nearest = {.typed = field_text(params, key)};
	int found = text_index(nearest.typed, names, count);
	struct buf advice = {0};

	if (found >= 0)
		*index = found;
	if (found >= 0 || !nearest.typed)
		return true;
	for (size_t i = 0; i < count; i++) {
		nearest_offer(&nearest, names[i]);
		if (i)
			buf_adds(&advice, i + 1 < count ? ", " : " or ");
		buf_adds(&advice, names[i]);
	}
	if (nearest.best)
		buf_addf(&advice, ". Did you mean %s?", nearest.best);
	error_set(err, REASON_INVALID, "There is no %s \"%s\". Use %s%s", key,
	          clip(nearest.typed, 80), buf_str(&advice), nearest.best ? "" : ".");
	buf_free(&advice);
	return false;
}

void params_apply_text(const json_t *params, const char *key, char **field)
{
	const char *text = field_text(params, key);

	if (text)
		replace_string(field, *text ? text : NULL);
}
