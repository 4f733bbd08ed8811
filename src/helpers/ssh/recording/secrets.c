#include "helpers/ssh/recording/secrets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
	SIGN_BYTES = 2, /* one that ends a prompt, and a space */
};

/* One way to read the rows as text. */
struct reading {
	struct secret_finder finder;
	int full_columns; /* if not 0, a row that is so wide goes on in the next, after any indent
	                   */
	struct buf text;
	struct buf marks; /* a byte for each of the text's */
	struct buf cells; /* and the struct cell * that it came from, or NULL */
	unsigned source;
	size_t output_at;  /* where the output of the last command begins */
	size_t context_at; /* and the text that it is judged with */
};

/* Offsets in a line. What is before start is the end of the last command's output. */
struct prompt {
	size_t start, end;
};

static bool is_sign(uint32_t character)
{
	return character == '$' || character == '#' || character == '%' || character == '>';
}

bool row_ends_like_prompt(const struct row *row)
{
	if (row->cells.len < SIGN_BYTES)
		return false;

	const struct cell *sign = row->cells.at + row->cells.len - SIGN_BYTES;

	return is_sign(sign[0].character) && sign[1].character == ' ';
}

static void note_cell(struct reading *reading, struct cell *cell)
{
	while (reading->marks.len < reading->text.len) {
		buf_addc(&reading->marks, 0);
		buf_add(&reading->cells, &cell, sizeof(struct cell *));
	}
}

static void add_row(struct reading *reading, const struct row *row, bool skips_indent)
{
	for (int x = 0; x < row->cells.len; x++) {
		skips_indent &= cell_is_blank(&row->cells.at[x]);
		if (skips_indent)
			continue;
		cells_add_text(&row->cells, x, &reading->text);
		note_cell(reading, &row->cells.at[x]);
	}
}

/* The end of the first sign that may close a prompt, or 0. */
static size_t find_sign(const char *line, size_t from, size_t len)
{
	for (size_t at = from; at + 1 < len && at + SIGN_BYTES <= from + LONGEST_PROMPT; at++)
		if (is_sign((unsigned char)line[at]) && line[at + 1] == ' ')
			return at + SIGN_BYTES;
	return 0;
}

/* One that starts as the last one did, perhaps after output that lacks a newline. */
static bool find_known_prompt(const char *known, const char *line, size_t len,
                              struct prompt *prompt)
{
	size_t known_len = strlen(known);

	if (known_len <= SIGN_BYTES)
		return false;

	const char *start = memmem(line, len, known, known_len);
	const char *at_sign = strchr(known, '@');

	/* The account's name stays when the directory changes. */
	if (!start && at_sign && at_sign > known)
		start = memmem(line, len, known, (size_t)(at_sign + 1 - known));
	if (!start)
		return false;
	prompt->start = (size_t)(start - line);
	prompt->end = find_sign(line, prompt->start, len);
	return prompt->end && line[prompt->end - SIGN_BYTES] == known[known_len - SIGN_BYTES];
}

/* Output that passes for a prompt ends what is known of its source, so that needs more proof. */
static bool find_new_prompt(const struct reading *reading, const char *line, size_t len,
                            bool awaited_input, struct prompt *prompt)
{
	size_t end = find_sign(line, 0, len);

	if (!end)
		return false;
	*prompt = (struct prompt){end - SIGN_BYTES, end};
	/* These are common in output, and one alone asks for more of a command. */
	if (line[prompt->start] == '%' || line[prompt->start] == '>')
		return awaited_input && prompt->start;
	if (awaited_input || text_starts_with(line, "$ "))
		return true;
	if (reading->source)
		return false;

	bool may_be_comment = !prompt->start || line[prompt->start - 1] == ' ';

	return !may_be_comment || mask_source_of(line + end);
}

static void judge_output(struct reading *reading, size_t end)
{
	size_t from = reading->context_at;

	if (!reading->marks.data || end <= reading->output_at)
		return;

	char *marks = xcalloc(end - from, 1);

	mask_find_on_screen(reading->finder.rules, reading->source, reading->text.data + from,
	                    end - from, marks);
	memcpy(reading->marks.data + reading->output_at, marks + (reading->output_at - from),
	       end - reading->output_at);
	free(marks);
}

static void judge_typed(struct reading *reading, size_t at, struct prompt prompt)
{
	struct mask_rules *rules = reading->finder.rules;
	const char *line = reading->text.data + at;
	char *marks = reading->marks.data + at;
	size_t len = reading->text.len - at;

	if (mask_is_redis_prompt(line, prompt.end)) {
		mask_find_on_screen(rules, 0, line, len, marks);
		return;
	}
	mask_find_on_screen(rules, 0, line + prompt.start, prompt.end - prompt.start,
	                    marks + prompt.start);
	mask_find_in_command(rules, line + prompt.end, len - prompt.end, marks + prompt.end);
}

/* The line is the end of the text so far. Returns whether it has a prompt. */
static bool take_line(struct reading *reading, size_t at, bool awaited_input)
{
	const char *line = buf_str(&reading->text) + at;
	size_t len = reading->text.len - at;
	char *known = reading->finder.prompt;
	struct prompt prompt;

	/* The shell asks for more of a command, such as a here-document. */
	if (at == reading->output_at && !text_starts_with(line, "> "))
		reading->context_at = at;

	bool is_known = find_known_prompt(known, line, len, &prompt);

	if (!is_known && !find_new_prompt(reading, line, len, awaited_input, &prompt))
		return false;
	judge_output(reading, at + prompt.start);
	judge_typed(reading, at, prompt);
	if (!is_known && !reading->source)
		prompt.start = 0;
	snprintf(known, LONGEST_PROMPT + 1, "%.*s", (int)(prompt.end - prompt.start),
	         line + prompt.start);
	reading->source = mask_source_of(line + prompt.end);
	reading->context_at = at + prompt.end;
	reading->output_at = reading->text.len + 1;
	return true;
}

static bool goes_on(const struct reading *reading, const struct row *row)
{
	return row->wraps || (reading->full_columns && row_is_full(row, reading->full_columns));
}

static void read_rows(struct reading *reading, struct row *const *rows, size_t count)
{
	for (size_t first = 0, end; first < count; first = end) {
		size_t at = reading->text.len;
		unsigned source = reading->source;
		bool awaited_input = false;

		for (end = first; end < count && (end == first || goes_on(reading, rows[end - 1]));
		     end++) {
			add_row(reading, rows[end], end > first && reading->full_columns);
			awaited_input |= rows[end]->awaited_input;
		}

		bool has_prompt = take_line(reading, at, awaited_input);

		for (size_t i = first; !reading->full_columns && i < end; i++) {
			rows[i]->source = source;
			rows[i]->has_prompt = has_prompt;
		}
		buf_addc(&reading->text, '\n');
		note_cell(reading, NULL);
	}
	judge_output(reading, reading->text.len);
}

/* Flags the cells, and frees the reading. */
static void apply(struct reading *reading)
{
	struct cell **cells = (struct cell **)reading->cells.data;

	for (size_t i = 0; i < reading->marks.len; i++)
		if (reading->marks.data[i] && cells[i])
			cells[i]->flags |= CELL_FOUND;
	buf_free(&reading->text);
	buf_free(&reading->marks);
	buf_free(&reading->cells);
}

static void update_flags(struct row *row)
{
	bool was_found = false;

	row->has_new_secret = false;
	for (int x = 0; x < row->cells.len; x++) {
		uint16_t *flags = &row->cells.at[x].flags;
		bool has_no_text = *flags & (CELL_SECOND_HALF | CELL_TAB);
		bool is_found = *flags & CELL_FOUND || (was_found && has_no_text);

		row->has_new_secret |= is_found && !(*flags & CELL_MASKED);
		*flags &= (uint16_t) ~(CELL_FOUND | CELL_SUSPECT);
		if (is_found)
			*flags |= CELL_SUSPECT;
		was_found = is_found;
	}
}

/* A full row may go on in the next or not, and an indent there may be an editor's margin. */
static bool is_doubtful_end(const struct row *row, const struct row *next, int columns)
{
	if (!row_is_full(row, columns) || !next->cells.len)
		return false;
	return !row->wraps || cell_is_blank(&next->cells.at[0]);
}

unsigned secrets_find(struct secret_finder *finder, struct row *const *rows, size_t count,
                      int columns)
{
	struct reading plain = {.finder = *finder, .text = SECRET_BUF, .source = rows[0]->source};
	struct reading joined = plain;

	for (size_t i = 0; i + 1 < count; i++)
		if (is_doubtful_end(rows[i], rows[i + 1], columns))
			joined.full_columns = columns;
	if (joined.full_columns)
		read_rows(&joined, rows, count);
	read_rows(&plain, rows, count);
	apply(&joined);
	apply(&plain);
	for (size_t i = 0; i < count; i++)
		update_flags(rows[i]);
	*finder = plain.finder;
	return plain.source;
}
