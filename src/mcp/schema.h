/* JSON Schemas for tools: made from tables, and checked against arguments. */
#pragma once

#include "base/json.h"

/* A list of them ends with one that has no name. */
struct property {
	const char *name;
	const char *type; /* string, integer, boolean, object or array (of strings) */
	const char *description;
	bool required;
	bool nullable;
	bool is_map;         /* an object of strings, under any names */
	int64_t minimum;     /* of an integer */
	const char *choices; /* a|b|c */
	const char *param;   /* of an argument: its name in the request, if that differs */
	const struct property *members; /* of an object, or of those that an array holds */
};

/* Of an object with these properties and no others. */
json_t *schema_object(const struct property *properties);
/* The properties that source has, and null for those that it lacks and that may be null. */
json_t *schema_select(const struct property *properties, const json_t *source);

/*
 * Knows type, enum, minimum, maximum, items, properties and required, and refuses every property
 * that is neither listed nor has a schema in additionalProperties.
 * Rewrites 5.0 as 5 in an object, since JSON Schema calls both integers.
 */
bool schema_check(const json_t *schema, json_t *value, const char *name, struct error *err);
bool schema_integer(const json_t *value, int64_t *number);
