#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/bounds.h"

bool utf8_is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

/* How many bytes a character that starts so should have. */
static size_t size_by_lead(unsigned char lead)
{
	if (lead >= 0xf0)
		return 4;
	if (lead >= 0xe0)
		return 3;
	return lead >= 0xc2 ? 2 : 1;
}

size_t utf8_decode(const char *text, size_t len, uint32_t *codepoint)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

	if (!len)
		return 0;

	uint32_t value = (unsigned char)text[0];

	if (value < 0x80) {
		*codepoint = value;
		return 1;
	}

	size_t size = size_by_lead((unsigned char)value);

	if (value < 0xc2 || value > 0xf4 || size > len)
		return 0;
	value &= 0xffU >> (size + 1);
	for (size_t i = 1; i < size; i++) {
		if (!utf8_is_continuation(text[i]))
			return 0;
		value = value << 6 | ((unsigned char)text[i] & 0x3fU);
	}
	if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*codepoint = value;
	return size;
}

void utf8_encode(struct buf *out, uint32_t codepoint)
{
	static const uint32_t lead[] = {0, 0xc0, 0xe0, 0xf0};
	unsigned rest =
		(unsigned)((codepoint >= 0x80) + (codepoint >= 0x800) + (codepoint >= 0x10000));

	buf_addc(out, (char)(lead[rest] | codepoint >> 6 * rest));
	while (rest--)
		buf_addc(out, (char)(0x80 | (codepoint >> 6 * rest & 0x3f)));
}

static size_t valid_length(const char *text, size_t len)
{
	size_t at = 0, size;
	uint32_t codepoint;

	while ((size = utf8_decode(text + at, len - at, &codepoint)))
		at += size;
	return at;
}

bool utf8_valid(const char *text, size_t len)
{
	return !len || valid_length(text, len) == len;
}

size_t utf8_prefix(const char *text, size_t len, size_t max)
{
	if (len <= max)
		return len;
	for (size_t back = 0; back < 4 && back <= max; back++)
		if (!utf8_is_continuation(text[max - back]))
			return max - back;
	return max;
}

size_t utf8_suffix(const char *text, size_t len, size_t max)
{
	size_t kept = len < max ? len : max;

	for (size_t i = 1; i < UTF8_MAX_BYTES && kept && utf8_is_continuation(text[len - kept]);
	     i++)
		kept--;
	return kept;
}

size_t utf8_whole_length(const char *text, size_t len)
{
	for (size_t back = 1; back < UTF8_MAX_BYTES && back <= len; back++) {
		size_t size = size_by_lead((unsigned char)text[len - back]);

		if (!utf8_is_continuation(text[len - back]))
			return size > back ? len - back : len;
	}
	return len;
}

const char *utf8_clip(char *room, const char *text, size_t max)
{
	if (!text || strnlen(text, max) < max)
		return text;

	size_t len = utf8_whole_length(text, max);

	memcpy(room, text, len);
	room[len] = '\0';
	return room;
}

bool utf8_repair(struct buf *out, const char *text, size_t len)
{
	bool repaired = false;

	for (size_t at = 0; at < len; at++) {
		size_t valid = valid_length(text + at, len - at);

		buf_add(out, text + at, valid);
		at += valid;
		if (at < len) {
			utf8_encode(out, 0xfffd);
			repaired = true;
		}
	}
	return repaired;
}

bool codepoint_is_hidden(uint32_t codepoint)
{
	static const uint32_t ranges[][2] = {
		{0x00, 0x1f},       {0x7f, 0xa0},       {0xad, 0xad},     {0x34f, 0x34f},
		{0x61c, 0x61c},     {0x115f, 0x1160},   {0x1680, 0x1680}, {0x17b4, 0x17b5},
		{0x180b, 0x180f},   {0x2000, 0x200f},   {0x2028, 0x202f}, {0x205f, 0x206f},
		{0x2800, 0x2800},   {0x3000, 0x3000},   {0x3164, 0x3164}, {0xfe00, 0xfe0f},
		{0xfeff, 0xfeff},   {0xffa0, 0xffa0},   {0xfff0, 0xfffb}, {0x1bca0, 0x1bca3},
		{0x1d173, 0x1d17a}, {0xe0000, 0xe0fff},
	};

	for (size_t i = 0; i < ARRAY_LEN(ranges) && codepoint >= ranges[i][0]; i++)
		if (codepoint <= ranges[i][1])
			return true;
	return false;
}

static void add_escaped(struct buf *out, uint32_t codepoint)
{
	if (codepoint == '\n')
		buf_adds(out, "\\n");
	else if (codepoint == '\r')
		buf_adds(out, "\\r");
	else if (codepoint == '\t')
		buf_adds(out, "\\t");
	else if (codepoint < 0x80)
		buf_addf(out, "\\x%02x", codepoint);
	else if (codepoint < 0x10000)
		buf_addf(out, "\\u%04x", codepoint);
	else
		buf_addf(out, "\\U%08x", codepoint);
}

void text_escape(struct buf *out, const char *text, size_t len, unsigned flags)
{
	for (size_t at = 0, size; at < len; at += size) {
		uint32_t codepoint;

		size = utf8_decode(text + at, len - at, &codepoint);
		if (!size) {
			buf_addf(out, "\\x%02x", (unsigned char)text[at]);
			size = 1;
			continue;
		}

		bool kept = (flags & ESCAPE_KEEP_LINES) && (codepoint == '\n' || codepoint == '\t');
		bool foreign = (flags & ESCAPE_ASCII) && codepoint >= 0x80;

		if (!kept && (foreign || codepoint_is_hidden(codepoint)))
			add_escaped(out, codepoint);
		else
			buf_add(out, text + at, size);
	}
}

bool text_is_plain(const char *text, size_t max)
{
	struct buf shown = {0};
	size_t len = strlen(text);

	text_escape(&shown, text, len, 0);

	bool is_plain = len && len <= max && shown.len == len;

	buf_free(&shown);
	return is_plain;
}

bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

int text_index(const char *text, const char *const *names, size_t count)
{
	for (size_t i = 0; text && i < count; i++)
		if (text_equal(text, names[i]))
			return (int)i;
	return -1;
}

bool text_to_int(const char *text, int64_t min, int64_t max, int64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[text[0] == '-']))
		return false;
	errno = 0;

	long long parsed = strtoll(text, &end, 10);

	if (errno || *end || parsed < min || parsed > max)
		return false;
	*value = parsed;
	return true;
}

bool name_check(const char *what, const char *name, struct error *err)
{
	size_t len =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");

	if (len && len <= MAX_NAME_LEN && !name[len] && !strchr("._-", name[0]))
		return true;
	return failure(err, REASON_INVALID,
	               "\"%s\" can't be a %s. Use 1 to %d letters, digits, '.', '_' or '-', "
	               "starting with a letter or digit.",
	               clip(name, 80), what, MAX_NAME_LEN);
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

bool text_matches(const char *pattern, const char *text, bool any_case)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if (*pattern == '?' || *pattern == *text ||
		           (any_case && same_letter(*pattern, *text))) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

enum {
	LONGEST_COMPARED = 80
};

/* Edits that turn a into b; swapping two neighbours counts as one. */
static size_t edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	size_t rows[3][LONGEST_COMPARED + 1] = {{0}};

	for (size_t i = 0; i <= a_len; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *twice = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_len; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
			             above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], twice[j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	size_t typed_len = strlen(nearest->typed), name_len = strlen(name);

	if (typed_len > LONGEST_COMPARED || name_len > LONGEST_COMPARED)
		return;

	size_t distance = edit_distance(nearest->typed, typed_len, name, name_len);
	bool plausible = distance <= 1 + typed_len / 3 ||
	                 (typed_len >= 3 && strcasestr(name, nearest->typed));

	if (plausible && (!nearest->best || distance < nearest->distance)) {
		nearest->best = name;
		nearest->distance = distance;
	}
}
