/* A struct as the fields of a message to a helper, from one table that both sides use. */
#pragma once

#include <stddef.h>

#include "base/json.h"

enum member_type {
	MEMBER_TEXT,
	MEMBER_NUMBER,
	MEMBER_FLAG,
};

/* A table of them ends with one that has no name. */
struct member {
	const char *name;
	size_t offset;
	enum member_type type;
};

/* clang-format off */
#define MEMBER_OF(record, name) \
	{#name, offsetof(record, name), _Generic(((record *)0)->name, \
		const char *: MEMBER_TEXT, int64_t: MEMBER_NUMBER, bool: MEMBER_FLAG)}
/* clang-format on */

json_t *members_pack(const struct member *table, const void *record);
/* The record borrows its texts from fields. What is missing or mistyped is NULL, 0 or false. */
void members_unpack(const struct member *table, const json_t *fields, void *record);
