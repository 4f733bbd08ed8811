#include "mcp/schema.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static json_t *property_schema(const struct property *property)
{
	json_t *schema = property->members ? schema_object(property->members) : json_object();

	if (text_equal(property->type, "array")) {
		if (!property->members)
			set_text(schema, "type", "string");
		schema = json_pack("{so}", "items", schema);
	}
	json_object_set_new(schema, "type",
	                    property->nullable ? json_pack("[ss]", property->type, "null")
	                                       : json_string(property->type));
	if (property->description)
		set_text(schema, "description", property->description);
	if (text_equal(property->type, "integer"))
		set_int(schema, "minimum", property->minimum);
	if (property->is_map)
		json_object_set_new(schema, "additionalProperties",
		                    json_pack("{ss}", "type", "string"));
	if (property->choices) {
		struct strlist choices = {0};

		strlist_split(&choices, property->choices, "|");
		set_list(schema, "enum", &choices);
		strlist_free(&choices);
	}
	return schema;
}

json_t *schema_object(const struct property *properties)
{
	json_t *members = json_object(), *required = json_array();

	for (const struct property *property = properties; property->name; property++) {
		json_object_set_new(members, property->name, property_schema(property));
		if (property->required)
			json_array_append_new(required, json_string(property->name));
	}

	json_t *schema = json_pack("{ss so sb}", "type", "object", "properties", members,
	                           "additionalProperties", false);

	if (json_array_size(required))
		json_object_set(schema, "required", required);
	json_decref(required);
	return schema;
}

json_t *schema_select(const struct property *properties, const json_t *source)
{
	json_t *selected = json_object();

	for (const struct property *property = properties; property->name; property++)
		if (field_given(source, property->name))
			json_object_set(selected, property->name,
			                json_object_get(source, property->name));
		else if (property->nullable)
			json_object_set_new(selected, property->name, json_null());
	return selected;
}

bool schema_integer(const json_t *value, int64_t *number)
{
	double real = json_real_value(value);
	bool exact = json_is_real(value) && real >= -0x1p53 && real <= 0x1p53;

	*number = exact ? (int64_t)real : json_integer_value(value);
	return json_is_integer(value) || (exact && (double)*number == real);
}

static bool has_type(const json_t *value, const char *type)
{
	static const char *const names[] = {
		[JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
		[JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
		[JSON_FALSE] = "boolean",   [JSON_NULL] = "null",
	};

	return text_equal(names[json_typeof(value)], type);
}

static bool check_choice(const json_t *schema, const json_t *value, const char *name,
                         struct error *err)
{
	struct strlist choices = {0};

	field_list(schema, "enum", &choices);

	char *joined = strlist_join(&choices, ", ");
	bool ok = !choices.len || strlist_has(&choices, json_string_value(value));

	if (!ok)
		error_set(err, REASON_INVALID, "%s must be one of: %s.", name, joined);
	free(joined);
	strlist_free(&choices);
	return ok;
}

static bool check_range(const json_t *schema, int64_t number, const char *name, struct error *err)
{
	int64_t least = field_int(schema, "minimum", INT64_MIN);
	int64_t most = field_int(schema, "maximum", INT64_MAX);

	if (number < least)
		return failure(err, REASON_INVALID, "%s must be at least %" PRId64 ".", name,
		               least);
	if (number > most)
		return failure(err, REASON_INVALID, "%s must be at most %" PRId64 ".", name, most);
	return true;
}

static bool refuse_unknown(json_t *properties, const char *key, const char *name, struct error *err)
{
	struct buf known = {0};
	const json_t *schema;
	const char *other;

	json_object_foreach (properties, other, schema)
		buf_addf(&known, "%s%s", known.len ? ", " : "", other);
	error_set(err, REASON_INVALID, "%s has no argument \"%s\". It takes %s.", name,
	          clip(key, 80), known.len ? known.data : "none");
	buf_free(&known);
	return false;
}

static bool check_members(const json_t *schema, json_t *object, const char *name, struct error *err)
{
	json_t *properties = json_object_get(schema, "properties"), *member;
	const char *key;
	int64_t number;
	size_t i;

	json_object_foreach (object, key, member) {
		const json_t *member_schema = json_object_get(properties, key);

		if (!member_schema)
			member_schema = json_object_get(schema, "additionalProperties");
		if (!json_is_object(member_schema))
			return refuse_unknown(properties, key, name, err);
		if (json_is_real(member) && schema_integer(member, &number))
			set_int(object, key, number);
		if (!schema_check(member_schema, json_object_get(object, key), key, err))
			return false;
	}
	json_array_foreach (json_object_get(schema, "required"), i, member)
		if (!json_object_get(object, json_string_value(member)))
			return failure(err, REASON_INVALID, "%s needs the argument %s.", name,
			               json_string_value(member));
	return true;
}

bool schema_check(const json_t *schema, json_t *value, const char *name, struct error *err)
{
	const char *type = field_text_or(schema, "type", "");
	json_t *item;
	size_t i;

	if (!has_type(value, type))
		return failure(err, REASON_INVALID, "%s must be of type %s.", name, type);
	if (json_is_object(value))
		return check_members(schema, value, name, err);
	if (json_is_integer(value))
		return check_range(schema, json_integer_value(value), name, err);
	if (json_is_string(value) && strlen(json_string_value(value)) != json_string_length(value))
		return failure(err, REASON_INVALID, "%s contains a NUL character. Remove it.",
		               name);
	json_array_foreach (value, i, item)
		if (!schema_check(json_object_get(schema, "items"), item, name, err))
			return false;
	if (!json_is_string(value))
		return true;
	return check_choice(schema, value, name, err);
}
