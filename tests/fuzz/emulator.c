/* Any bytes from a shell, with the window resized between pieces, leave only drawable cells. */
#include <locale.h>
#include <stdlib.h>

#include "base/text.h"
#include "ui/term/emulator.h"

static void check_cells(const struct emulator *emulator)
{
	struct rect size = emulator_size(emulator);

	for (int row = 0; row < size.height; row++) {
		for (int column = 0; column < size.width; column++) {
			struct glyph glyph = emulator_glyph(emulator, row, column);

			if (column + glyph.width > size.width)
				abort();
			for (const uint32_t *codepoint = glyph.codepoints; *codepoint; codepoint++)
				if (codepoint_is_hidden(*codepoint))
					abort();
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static bool ready;

	if (!ready)
		ready = setlocale(LC_CTYPE, "C.UTF-8");
	if (!len)
		return 0;

	struct emulator *emulator = emulator_new(8, 12);
	size_t piece = data[0] % 64 + 1U;

	rich_allow_unicode(ready);
	for (size_t at = 1; at < len; at += piece) {
		emulator_write(emulator, (const char *)data + at,
		               len - at < piece ? len - at : piece);
		if (data[0] & 0x40)
			emulator_resize(emulator, data[at] % 16, data[at] / 8);
	}
	check_cells(emulator);
	emulator_scroll(emulator, -(int)piece);
	check_cells(emulator);
	emulator_free(emulator);
	return 0;
}
