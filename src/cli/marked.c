#include "cli/marked.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
	MOST_WORDS_LISTED = 12,
	LONGEST_WORD_LISTED = 40,
};

static bool mark_at(const json_t *marks, size_t index, size_t len, size_t *start, size_t *end)
{
	const json_t *mark = json_array_get(marks, index);

	*start = (size_t)json_integer_value(json_array_get(mark, 0));
	*end = (size_t)json_integer_value(json_array_get(mark, 1));
	return *start < *end && *end <= len;
}

/* One flag for each byte. */
static char *marked_bytes(const json_t *marks, size_t len)
{
	char *flags = xcalloc(len + 1, 1);

	for (size_t i = 0, start, end; i < json_array_size(marks); i++)
		if (mark_at(marks, i, len, &start, &end))
			memset(flags + start, 1, end - start);
	return flags;
}

static void print_piece(enum stream stream, enum style style, struct buf *piece)
{
	if (piece->len)
		print(stream, style, "%s", piece->data);
	buf_truncate(piece, 0);
}

size_t marked_print(enum stream stream, const struct buf *text, const json_t *marks)
{
	char *marked = marked_bytes(marks, text->len);
	enum style current = STYLE_PLAIN;
	struct buf piece = {0};
	size_t hidden = 0;

	print(stream, STYLE_FAINT, "  | ");
	for (size_t at = 0, size; at < text->len; at += size) {
		uint32_t codepoint = 0;

		size = utf8_decode(text->data + at, text->len - at, &codepoint);
		size = size ? size : 1;

		bool escaped = codepoint_is_hidden(codepoint);
		enum style style = marked[at] ? STYLE_MARKED
		                   : escaped  ? STYLE_WARNING
		                              : STYLE_PLAIN;

		if (style != current)
			print_piece(stream, current, &piece);
		current = style;
		text_escape(&piece, text->data + at, size, 0);
		hidden += escaped && codepoint != '\n' && codepoint != '\t';
		/* Empty lines take no room, or enough of them could scroll the rest away. */
		if (codepoint == '\n' && at + 1 < text->len && text->data[at + 1] != '\n') {
			print_piece(stream, current, &piece);
			print(stream, STYLE_FAINT, "\n  | ");
		}
	}
	print_piece(stream, current, &piece);
	print(stream, STYLE_PLAIN, "\n");
	buf_free(&piece);
	free(marked);
	return hidden;
}

char *marked_words(const struct buf *text, const json_t *marks)
{
	struct strlist words = {0};

	for (size_t i = 0, start, end; i < json_array_size(marks); i++) {
		if (words.len == MOST_WORDS_LISTED) {
			strlist_add(&words, "and more");
			break;
		}
		if (!mark_at(marks, i, text->len, &start, &end))
			continue;

		size_t len = utf8_prefix(text->data + start, end - start, LONGEST_WORD_LISTED);
		char *word = xasprintf("`%.*s%s`", (int)len, text->data + start,
		                       len < end - start ? "..." : "");

		strlist_add_once(&words, word);
		free(word);
	}

	char *joined = strlist_join(&words, ", ");

	strlist_free(&words);
	return joined;
}
