#include "client/compare.h"

#include <string.h>

#include "client/ending.h"
#include "protocol/marker.h"

const char *const output_fields[STREAM_COUNT] = {"stdout", "stderr"};

unsigned output_unseen(const json_t *run)
{
	unsigned unseen = 0;

	for (size_t i = 0; i < STREAM_COUNT; i++) {
		const json_t *output = json_object_get(run, output_fields[i]);
		const char *text = json_string_value(output);

		if (text &&
		    memmem(text, json_string_length(output), MASK_MARKER, strlen(MASK_MARKER)))
			unseen |= UNSEEN_SECRET;
	}
	if (field_bool(run, "stdout_truncated") || field_bool(run, "stderr_truncated"))
		unseen |= UNSEEN_CUT;
	if (field_bool(run, "stdout_lossy") || field_bool(run, "stderr_lossy"))
		unseen |= UNSEEN_INVALID;
	if (field_bool(run, "redacted"))
		unseen |= UNSEEN_ERASED;
	if (run_is_active(run))
		unseen |= UNSEEN_UNFINISHED;
	return unseen;
}

void unseen_describe(struct buf *out, unsigned unseen)
{
	static const struct {
		enum unseen part;
		const char *words;
	} parts[] = {
		{UNSEEN_SECRET, "a masked secret"},
		{UNSEEN_CUT, "the part that was cut"},
		{UNSEEN_INVALID, "bytes that are not UTF-8"},
		{UNSEEN_ERASED, "text that was redacted"},
		{UNSEEN_UNFINISHED, "what is yet to be printed"},
		{UNSEEN_LAYOUT, "white space, control codes or the stream that it went to"},
	};
	size_t start = out->len;

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (unseen & parts[i].part)
			buf_addf(out, "%s%s", out->len > start ? " or " : "", parts[i].words);
	if (out->len == start)
		buf_adds(out, "something that is not shown");
}

bool outputs_read_alike(const json_t *a, const json_t *b)
{
	for (size_t i = 0; i < STREAM_COUNT; i++)
		if (!json_equal(json_object_get(a, output_fields[i]),
		                json_object_get(b, output_fields[i])))
			return false;
	return true;
}

enum likeness outputs_compare(const json_t *a, const json_t *b)
{
	int64_t set = field_int(a, "output_set", 0);
	unsigned unseen;

	if (set && set == field_int(b, "output_set", 0)) {
		bool same = field_int(a, "output_group", 0) == field_int(b, "output_group", 0);

		return same ? OUTPUTS_SAME : OUTPUTS_DIFFER;
	}
	unseen = output_unseen(a) | output_unseen(b);
	if (unseen & (UNSEEN_ERASED | UNSEEN_UNFINISHED))
		return OUTPUTS_MAY_DIFFER;
	if (!outputs_read_alike(a, b))
		return OUTPUTS_DIFFER;
	return unseen ? OUTPUTS_MAY_DIFFER : OUTPUTS_SAME;
}
