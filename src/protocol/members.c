#include "protocol/members.h"

json_t *members_pack(const struct member *table, const void *record)
{
	json_t *fields = json_object();

	for (const struct member *member = table; member->name; member++) {
		const void *value = (const char *)record + member->offset;

		if (member->type == MEMBER_TEXT)
			set_text(fields, member->name, *(const char *const *)value);
		else if (member->type == MEMBER_NUMBER)
			set_int(fields, member->name, *(const int64_t *)value);
		else
			set_bool(fields, member->name, *(const bool *)value);
	}
	return fields;
}

void members_unpack(const struct member *table, const json_t *fields, void *record)
{
	for (const struct member *member = table; member->name; member++) {
		void *value = (char *)record + member->offset;

		if (member->type == MEMBER_TEXT)
			*(const char **)value = field_text(fields, member->name);
		else if (member->type == MEMBER_NUMBER)
			*(int64_t *)value = field_int(fields, member->name, 0);
		else
			*(bool *)value = field_bool(fields, member->name);
	}
}
