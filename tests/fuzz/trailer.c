/* Any bytes, as a workspace command's standard error with a report of denials at its end. */
#include <stdlib.h>
#include <string.h>

#include "engines/replies.h"
#include "helpers/ssh/trailer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	struct trailer trailer = {.mark = "#m"};
	const char *stream = (const char *)data, *mark = memmem(stream, len, "#m", 2);
	size_t before = mark ? (size_t)(mark - stream) : len;
	struct buf output = {0};

	trailer_split(&trailer, stream, len / 2, &output);
	trailer_split(&trailer, stream + len / 2, len - len / 2, &output);
	trailer_finish(&trailer, &output);
	if (output.len != before || memcmp(buf_str(&output), stream, before) != 0)
		abort();
	json_decref(reply_denials(buf_str(&trailer.text), &(struct egress_policy){0}, 0));
	buf_free(&output);
	buf_free(&trailer.text);
	return 0;
}
