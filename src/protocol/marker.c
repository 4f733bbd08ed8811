#include "protocol/marker.h"

#include <string.h>

#include "base/cut.h"
#include "base/text.h"

const char *marker_in(const char *text, size_t len)
{
	if (memmem(text, len, MASK_MARKER, strlen(MASK_MARKER)))
		return MASK_MARKER;
	if (memmem(text, len, SHORTENED_MARKER, strlen(SHORTENED_MARKER)))
		return SHORTENED_MARKER;
	return cut_has_note(text, len) ? "[... N bytes cut ...]" : NULL;
}

bool marker_check_input(const char *text, size_t len, struct error *why)
{
	const char *marker = marker_in(text, len);

	if (!marker)
		return true;
	return failure(why, REASON_FORBIDDEN,
	               "The input has %s, which stands for text that was not shown. Start from "
	               "the real file, as `sandboxvm read VM PATH` prints it. If the file really "
	               "has those words, add --allow-markers.",
	               marker);
}

char *marker_hide_quotes(const char *cause, const char *command, const char *masked_command)
{
	struct buf hidden = SECRET_BUF;

	if (strcmp(command, masked_command) == 0)
		return xstrdup(cause);
	for (;;) {
		const char *open = strchr(cause, '`');
		const char *close = open ? strchr(open + 1, '`') : NULL;

		if (!close)
			break;

		const char *quote = open + 1;
		size_t len = (size_t)(close - quote);
		bool is_public = memmem(masked_command, strlen(masked_command), quote, len);

		buf_add(&hidden, cause, (size_t)(quote - cause));
		if (is_public || text_starts_with(quote, "sandboxvm "))
			buf_add(&hidden, quote, len);
		else
			buf_adds(&hidden, MASK_MARKER);
		buf_addc(&hidden, '`');
		cause = close + 1;
	}
	buf_adds(&hidden, cause);
	return buf_take(&hidden);
}
