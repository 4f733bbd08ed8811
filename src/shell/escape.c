#include "shell/escape.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Reads up to max digits, and says whether there was one. */
static bool read_digits(const char **text, const char *end, uint32_t base, int max, uint32_t *value)
{
	const char *start = *text;

	for (*value = 0; *text < end && max > 0 && isxdigit((unsigned char)**text); max--) {
		int c = tolower((unsigned char)**text);
		uint32_t digit = (uint32_t)(isdigit(c) ? c - '0' : c - 'a' + 10);

		if (digit >= base)
			break;
		*value = *value * base + digit;
		++*text;
	}
	return *text > start;
}

/* text is just past the backslash. Returns where the escape ends. */
static const char *decode_escape(struct buf *out, const char *text, const char *end)
{
	static const char names[] = "abeEfnrtv\\'\"?", values[] = "\a\b\033\033\f\n\r\t\v\\'\"?";
	uint32_t value;

	if (read_digits(&text, end, 8, 3, &value)) {
		buf_addc(out, (char)value);
		return text;
	}
	char c = *text++;
	const char *name = strchr(names, c);

	if (name) {
		buf_addc(out, values[name - names]);
	} else if (c == 'x' && text < end && *text == '{') {
		text++;
		read_digits(&text, end, 16, INT32_MAX, &value);
		buf_addc(out, (char)value);
		text += text < end && *text == '}';
	} else if (c == 'x' && read_digits(&text, end, 16, 2, &value)) {
		buf_addc(out, (char)value);
	} else if (tolower(c) == 'u' && read_digits(&text, end, 16, c == 'u' ? 4 : 8, &value)) {
		/* bash drops what no encoding can hold. */
		if (value <= INT32_MAX)
			utf8_encode(out, value <= 0x10ffff ? value : 0xfffd);
	} else if (c == 'c' && text < end) {
		buf_addc(out, (char)(*text == '?' ? 0x7f : *text & 0x1f));
		text += *text == '\\' && text + 1 < end && text[1] == '\\' ? 2 : 1;
	} else {
		buf_addc(out, '\\');
		buf_addc(out, c);
	}
	return text;
}

void shell_unescape(struct buf *out, const char *text, size_t len)
{
	const char *end = text + len;

	while (text < end) {
		if (*text == '\\' && text + 1 < end)
			text = decode_escape(out, text + 1, end);
		else
			buf_addc(out, *text++);
	}
}
