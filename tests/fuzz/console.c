/*
 * Any bytes, in pieces whose size the first byte sets: as a command's output they must leave
 * nothing hidden and lay out at any width, and as keys they must all be used up.
 */
#include <locale.h>
#include <stdlib.h>

#include "base/text.h"
#include "ui/widgets/editor.h"
#include "ui/widgets/pager.h"

static void check_visible(const struct rich *rich)
{
	for (size_t line = 0; line < rich->bytes.len;) {
		struct reader reader = rich_read(rich, line);
		struct glyph glyph;

		while (reader_next(&reader, &glyph))
			for (const uint32_t *codepoint = glyph.codepoints; *codepoint; codepoint++)
				if (codepoint_is_hidden(*codepoint) || glyph.width < 1)
					abort();
		if (reader.at != reader.end)
			abort();
		line = reader.end + 1;
	}
}

static void show_as_output(const char *text, size_t len, size_t piece)
{
	struct output_stream stream = {0};
	struct rich rich = {0};
	struct pager pager = {.height = 5};

	rich_hang(&rich, piece % 2);
	for (size_t at = 0; at < len; at += piece)
		rich_add_output(&rich, &stream, text + at, len - at < piece ? len - at : piece);
	rich_end_output(&rich, &stream);
	rich_add_exact(&rich, FACE_COMMAND, text, len);
	check_visible(&rich);
	pager_add(&pager, &rich);
	pager_measure(&pager, (int)piece);
	pager_search(&pager, "a");
	rich_trim(&rich, len);
	pager_scroll(&pager, (int)piece - 20);
	pager_search_again(&pager, -1);
	pager_free(&pager);
	rich_free(&rich);
}

static void type_as_keys(const char *text, size_t len, size_t piece)
{
	struct key_decoder decoder = {0};
	struct editor editor = {0};
	struct key key;

	for (size_t at = 0; at < len; at += piece) {
		key_decoder_feed(&decoder, text + at, len - at < piece ? len - at : piece);
		while (key_decoder_next(&decoder, at + piece >= len, &key))
			if (editor_key(&editor, &key) != editor_takes(key.code) ||
			    editor.cursor > editor.text.len)
				abort();
	}
	if (decoder.input.len && !decoder.pasting)
		abort();
	key_decoder_free(&decoder);
	editor_free(&editor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static bool ready;

	if (!ready)
		ready = setlocale(LC_CTYPE, "C.UTF-8");
	if (!len)
		return 0;
	rich_allow_unicode(ready && data[0] < 0xc0);
	show_as_output((const char *)data + 1, len - 1, data[0] % 64 + 1U);
	type_as_keys((const char *)data + 1, len - 1, data[0] % 64 + 1U);
	return 0;
}
