/* The table's rows as JSON, and as JSON Schema. */
#include "base/text.h"
#include "protocol/catalog/plan.h"

json_t *filter_value_of_text(const struct filter *filter, const char *text)
{
	int64_t number;

	if (filter->type == FILTER_INTEGER && text_to_int(text, INT32_MIN, INT32_MAX, &number))
		return json_integer(number);
	if (filter->type == FILTER_BOOLEAN &&
	    (text_equal(text, "true") || text_equal(text, "false")))
		return json_boolean(text_equal(text, "true"));
	return json_text(text);
}

json_t *filter_initial(const struct filter *filter)
{
	return filter->initial ? filter_value_of_text(filter, filter->initial) : NULL;
}

static const char *schema_type(const struct filter *filter)
{
	if (filter->type == FILTER_INTEGER)
		return "integer";
	return filter->type == FILTER_BOOLEAN ? "boolean" : "string";
}

json_t *filter_schema(const struct filter *filter)
{
	json_t *schema =
		json_pack("{ss ss}", "type", schema_type(filter), "description", filter->help);
	struct strlist choices = {0};

	if (filter->type == FILTER_INTEGER) {
		set_int(schema, "minimum", filter->min);
		set_int(schema, "maximum", filter->max);
	} else if (filter->type == FILTER_CHOICE) {
		strlist_split(&choices, filter->choices, "|");
		set_list(schema, "enum", &choices);
		strlist_free(&choices);
	} else if (filter->type != FILTER_BOOLEAN) {
		set_int(schema, "maxLength", MAX_FILTER_BYTES);
	}
	if (filter->initial)
		json_object_set_new(schema, "default", filter_initial(filter));
	return schema;
}

json_t *operation_schema(const struct operation *operation)
{
	json_t *properties = json_object(), *required = json_array();

	for (const struct filter *filter = operation->filters; filter->name; filter++) {
		json_object_set_new(properties, filter->name, filter_schema(filter));
		if (filter->required)
			json_array_append_new(required, json_string(filter->name));
	}
	return json_pack("{ss so so sb}", "type", "object", "properties", properties, "required",
	                 required, "additionalProperties", false);
}

json_t *operation_columns(const struct operation *operation)
{
	static const char *const types[] = {
		[COLUMN_TEXT] = "text",       [COLUMN_COMMAND] = "text",
		[COLUMN_INTEGER] = "integer", [COLUMN_NUMBER] = "number",
		[COLUMN_BOOLEAN] = "boolean", [COLUMN_TIME] = "time",
		[COLUMN_LIST] = "list",
	};
	json_t *columns = json_array();

	for (const struct report_column *column = operation->columns; column->name; column++)
		json_array_append_new(columns, json_pack("{ss ss}", "name", column->name, "type",
		                                         types[column->type]));
	return columns;
}

json_t *operation_to_json(const struct operation *operation)
{
	/* `operation` as a plan has it, and `name` as every other list has it. */
	return json_pack("{ss ss ss ss si so so ss ss}", "operation", operation->name, "name",
	                 operation->name, "summary", operation->summary, "scope_kind",
	                 operation_scope_kind(operation), "catalog_version", CATALOG_VERSION,
	                 "filters", operation_schema(operation), "columns",
	                 operation_columns(operation), "caveat", operation->caveat, "example",
	                 operation->example);
}
