#include "protocol/file_diff.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

#define IS_BINARY "is_binary"
#define IS_WHOLE "is_whole"

json_t *file_diff_write(const struct file_diff *diff)
{
	return json_pack("{sb sb}", IS_BINARY, diff->is_binary, IS_WHOLE, diff->is_whole);
}

static bool is_lines(const char *text, size_t len)
{
	if (!len || len > MAX_DIFF_BYTES || text[len - 1] != '\n')
		return false;
	return !memchr(text, '\0', len) && utf8_valid(text, len);
}

bool file_diff_read(const struct message *reply, struct file_diff *diff)
{
	diff->is_binary = field_bool(reply->fields, IS_BINARY);
	if (diff->is_binary)
		return !reply->len;
	if (!is_lines(reply->data, reply->len))
		return false;
	diff->is_whole = field_bool(reply->fields, IS_WHOLE);
	buf_add(&diff->text, reply->data, reply->len);
	return true;
}
