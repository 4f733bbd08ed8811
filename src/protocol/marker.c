#include "protocol/marker.h"

#include <string.h>

#include "base/cut.h"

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
