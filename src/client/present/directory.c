#include "client/present/directory.h"

#include "protocol/directory.h"

enum {
	LONGEST_LABEL = 20
};

void directory_add_label(struct buf *out, const json_t *record)
{
	struct buf directory = {0};

	directory_describe(&directory, record);
	if (field_given(record, "cwd"))
		directory_shorten(out, buf_str(&directory), LONGEST_LABEL);
	else if (directory.len)
		buf_adds(out, "(several directories)");
	if (directory.len)
		buf_adds(out, " $ ");
	buf_free(&directory);
}

enum tone format_command(struct buf *out, const json_t *record, const char *key)
{
	directory_add_label(out, record);
	return format_value(out, record, key);
}
