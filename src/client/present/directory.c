#include "client/present/directory.h"

#include "protocol/directory.h"

void directory_add_label(struct buf *out, const json_t *record)
{
	struct buf directory = {0};

	directory_describe(&directory, record);
	if (directory.len)
		buf_addf(out, "  (in %s)", directory.data);
	buf_free(&directory);
}

enum tone format_command(struct buf *out, const json_t *record, const char *key)
{
	enum tone tone = format_value(out, record, key);

	directory_add_label(out, record);
	if (field_given(record, "check_command")) {
		buf_adds(out, "  check: ");
		format_value(out, record, "check_command");
	}
	return tone;
}
