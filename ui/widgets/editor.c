#include "ui/widgets/editor.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

enum {
	/* Above any limit of the service's, which then refuses in its own words. */
	MAX_TEXT_BYTES = 256 * 1024
};

static bool joins_previous(const struct editor *editor, size_t at)
{
	uint32_t codepoint;

	if (!utf8_decode(editor->text.data + at, editor->text.len - at, &codepoint))
		return ((unsigned char)editor->text.data[at] & 0xc0) == 0x80;
	return codepoint >= 0x80 && !codepoint_is_hidden(codepoint) && !wcwidth((wchar_t)codepoint);
}

static size_t character_before(const struct editor *editor)
{
	size_t at = editor->cursor;

	if (at)
		at--;
	while (at && joins_previous(editor, at))
		at--;
	return at;
}

static size_t character_after(const struct editor *editor)
{
	size_t at = editor->cursor;

	if (at < editor->text.len)
		at++;
	while (at < editor->text.len && joins_previous(editor, at))
		at++;
	return at;
}

static bool is_word(char byte)
{
	return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80;
}

static bool is_not_blank(char byte)
{
	return byte != ' ' && byte != '\t' && byte != '\n';
}

static size_t skip_back(const struct editor *editor, size_t at, bool (*is)(char), bool wanted)
{
	while (at && is(editor->text.data[at - 1]) == wanted)
		at--;
	return at;
}

static size_t word_before(const struct editor *editor)
{
	return skip_back(editor, skip_back(editor, editor->cursor, is_word, false), is_word, true);
}

static size_t argument_before(const struct editor *editor)
{
	size_t at = skip_back(editor, editor->cursor, is_not_blank, false);

	return skip_back(editor, at, is_not_blank, true);
}

static size_t word_after(const struct editor *editor)
{
	size_t at = editor->cursor;

	while (at < editor->text.len && !is_word(editor->text.data[at]))
		at++;
	while (at < editor->text.len && is_word(editor->text.data[at]))
		at++;
	return at;
}

static size_t line_start(UNUSED const struct editor *editor)
{
	return 0;
}

static size_t line_end(const struct editor *editor)
{
	return editor->text.len;
}

enum effect {
	MOVE,
	ERASE,
	KILL,
};

static const struct {
	uint32_t key;
	enum effect effect;
	size_t (*reach)(const struct editor *editor);
} motions[] = {
	{K_LEFT, MOVE, character_before},
	{K_CTRL('b'), MOVE, character_before},
	{K_RIGHT, MOVE, character_after},
	{K_CTRL('f'), MOVE, character_after},
	{K_ALT | K_LEFT, MOVE, word_before},
	{K_ALT | 'b', MOVE, word_before},
	{K_ALT | K_RIGHT, MOVE, word_after},
	{K_ALT | 'f', MOVE, word_after},
	{K_HOME, MOVE, line_start},
	{K_CTRL('a'), MOVE, line_start},
	{K_END, MOVE, line_end},
	{K_CTRL('e'), MOVE, line_end},
	{K_BACKSPACE, ERASE, character_before},
	{K_DELETE, ERASE, character_after},
	{K_CTRL('d'), ERASE, character_after},
	{K_CTRL('w'), KILL, argument_before},
	{K_ALT | K_BACKSPACE, KILL, word_before},
	{K_ALT | 'd', KILL, word_after},
	{K_CTRL('u'), KILL, line_start},
	{K_CTRL('k'), KILL, line_end},
};

void editor_replace(struct editor *editor, size_t start, const char *text, size_t len)
{
	struct buf changed = {.secret = editor->text.secret};

	if (len && editor->text.len + len > MAX_TEXT_BYTES)
		return;
	buf_add(&changed, editor_text(editor), start);
	buf_add(&changed, text, len);
	buf_add(&changed, editor_text(editor) + editor->cursor, editor->text.len - editor->cursor);
	buf_free(&editor->text);
	editor->text = changed;
	editor->cursor = start + len;
}

static void apply(struct editor *editor, enum effect effect, size_t reach)
{
	size_t start = reach < editor->cursor ? reach : editor->cursor;
	size_t end = reach + editor->cursor - start;

	if (effect == MOVE) {
		editor->cursor = reach;
		return;
	}
	if (effect == KILL && end > start && !editor->text.secret) {
		buf_truncate(&editor->killed, 0);
		buf_add(&editor->killed, editor->text.data + start, end - start);
	}
	editor->cursor = end;
	editor_replace(editor, start, "", 0);
}

static void transpose(struct editor *editor)
{
	struct buf swapped = {.secret = editor->text.secret};

	if (editor->cursor == editor->text.len)
		editor->cursor = character_before(editor);

	size_t start = character_before(editor), middle = editor->cursor;

	editor->cursor = character_after(editor);
	buf_add(&swapped, editor_text(editor) + middle, editor->cursor - middle);
	buf_add(&swapped, editor_text(editor) + start, middle - start);
	editor_replace(editor, start, buf_str(&swapped), swapped.len);
	buf_free(&swapped);
}

static void insert_paste(struct editor *editor, const char *text, size_t len)
{
	while (len && text[len - 1] == '\n')
		len--;
	/* No input can hold a NUL, and what follows one must not vanish unseen. */
	for (size_t at = 0, size; at < len; at += size + 1) {
		size = strnlen(text + at, len - at);
		editor_replace(editor, editor->cursor, text + at, size);
	}
}

bool editor_key(struct editor *editor, const struct key *key)
{
	for (size_t i = 0; i < ARRAY_LEN(motions); i++) {
		if (motions[i].key == key->code) {
			apply(editor, motions[i].effect, motions[i].reach(editor));
			return true;
		}
	}
	if (key->code == K_PASTE) {
		insert_paste(editor, key->text, key->len);
	} else if (key->code == K_CTRL('y')) {
		editor_replace(editor, editor->cursor, buf_str(&editor->killed),
		               editor->killed.len);
	} else if (key->code == K_CTRL('t')) {
		transpose(editor);
	} else if (key_is_printable(key->code)) {
		struct buf typed = SECRET_BUF;

		utf8_encode(&typed, key->code);
		editor_replace(editor, editor->cursor, typed.data, typed.len);
		buf_free(&typed);
	} else {
		return false;
	}
	return true;
}

void editor_set(struct editor *editor, const char *text)
{
	editor->cursor = editor->text.len;
	editor_replace(editor, 0, text, strlen(text));
}

const char *editor_text(const struct editor *editor)
{
	return buf_str(&editor->text);
}

size_t editor_word_start(const struct editor *editor)
{
	return skip_back(editor, editor->cursor, is_not_blank, true);
}

/* Renders the text, and returns the cursor's column. */
static int render(const struct editor *editor, struct rich *shown)
{
	const char *text = editor_text(editor);

	if (editor->text.secret) {
		/* Not even its length is shown. */
		rich_adds(shown, FACE_TEXT, editor->text.len ? symbol("••••••••", "********") : "");
		return rich_width(shown);
	}
	rich_add(shown, FACE_TEXT, text, editor->cursor);

	int column = rich_width(shown);

	rich_add(shown, FACE_TEXT, text + editor->cursor, editor->text.len - editor->cursor);
	return column;
}

void editor_draw(struct editor *editor, struct rect line, bool focused, const char *placeholder)
{
	if (line.height <= 0 || line.width < 4)
		return;

	struct rich shown = {0};
	struct glyph glyph;
	int column = render(editor, &shown), width = rich_width(&shown);
	struct reader reader = rich_read(&shown, 0);

	/* Scroll by half a line, so that most keys cost one character of output. */
	if (width < line.width)
		editor->shift = 0;
	else if (column <= editor->shift || column >= editor->shift + line.width - 1)
		editor->shift = max_int(0, column - line.width / 2);
	while (reader_next(&reader, &glyph) && reader.column - editor->shift <= line.width)
		if (reader.column - glyph.width >= editor->shift)
			terminal_put(line.y, line.x + reader.column - glyph.width - editor->shift,
			             &glyph);
	if (editor->shift)
		draw_fill((struct rect){line.y, line.x, 1, 1}, FACE_KEY, "<");
	if (width - editor->shift > line.width)
		draw_fill((struct rect){line.y, line.x + line.width - 1, 1, 1}, FACE_KEY, ">");
	if (focused)
		terminal_place_cursor(line.y, line.x + column - editor->shift);
	if (!editor->text.len)
		draw_text(&line, FACE_MUTED, placeholder);
	rich_free(&shown);
}

void editor_free(struct editor *editor)
{
	buf_free(&editor->text);
	buf_free(&editor->killed);
	editor->cursor = 0;
}

bool editor_takes(uint32_t code)
{
	for (size_t i = 0; i < ARRAY_LEN(motions); i++)
		if (motions[i].key == code)
			return true;
	return key_is_printable(code) || code == K_PASTE || code == K_CTRL('y') ||
	       code == K_CTRL('t');
}
