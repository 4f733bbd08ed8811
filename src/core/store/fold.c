#include "core/store/fold.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#include "base/text.h"

enum {
	REPLACEMENT_CHARACTER = 0xfffd
};

/* Not the process's own locale: the index has to fold alike however the service was started. */
static locale_t unicode;

static void load_locale(void)
{
	unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static size_t fold_ascii(struct buf *out, const char *text, size_t len)
{
	char *room = buf_reserve(out, len);
	size_t i = 0;

	for (; i < len && (signed char)text[i] > 0; i++)
		room[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
	buf_advance(out, i);
	return i;
}

void fold_text(struct buf *out, const char *text, size_t len)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	for (size_t at = 0; (at += fold_ascii(out, text + at, len - at)) < len;) {
		uint32_t codepoint = 0;
		size_t size = utf8_decode(text + at, len - at, &codepoint);

		pthread_once(&once, load_locale);
		if (!size || !codepoint)
			codepoint = REPLACEMENT_CHARACTER;
		else if (unicode) /* by way of upper case, which joins the two small sigmas */
			codepoint = towlower_l(towupper_l(codepoint, unicode), unicode);
		utf8_encode(out, codepoint);
		at += size ? size : 1;
	}
}
