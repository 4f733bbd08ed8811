#include "client/present/comment.h"

#include "client/present/format.h"

size_t comment_count(const json_t *request)
{
	return json_array_size(json_object_get(request, "comments"));
}

const json_t *comment_latest(const json_t *request)
{
	return json_array_get(json_object_get(request, "comments"), comment_count(request) - 1);
}

static enum tone format_comment(struct buf *out, const json_t *comment, const char *key UNUSED)
{
	buf_addf(out, "%s at ", field_text_or(comment, "user", ""));
	format_time(out, comment, "time");
	buf_addf(out, ": %s", field_text_or(comment, "text", ""));
	return TONE_COMMENT;
}

void comments_present(const json_t *request, struct sheet *sheet)
{
	sheet_add_list(sheet, "Comments", json_object_get(request, "comments"), format_comment);
}
