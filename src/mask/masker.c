#include <stdlib.h>

#include "mask/colours.h"
#include "mask/scan.h"

enum {
	FEED_BYTES = 32 * 1024,
	LONG_LINE_BYTES = 4096,
};

enum finder {
	FINDER_SYNTAX,
	FINDER_KEYS,
	FINDER_STORED,
	FINDER_SENT,
	FINDER_PATTERNS,
	FINDER_COUNT,
};

struct masker {
	struct mask_rules *rules;
	const char *command;    /* what the syntax finder reads instead of a command line */
	struct buf text, marks; /* the window, and a byte for each of its bytes */
	size_t emitted;
	size_t positions[FINDER_COUNT];
	char *printer;    /* the command whose output this is, until the first feed reads it */
	uint64_t dropped; /* from the front of the window */
	uint64_t shown_from, shown_to; /* the part of the stream that is passed on */
	struct buf after;
	struct colours colours, margin_colours;
	struct context context;
	struct found open;
	struct key_state key;
	bool in_secret;
	unsigned count;
};

struct masker *masker_new(struct mask_rules *rules)
{
	struct masker *masker = xcalloc(1, sizeof(*masker));

	masker->rules = mask_rules_hold(rules);
	masker->text = masker->after = SECRET_BUF;
	masker->shown_to = UINT64_MAX;
	masker->context.line_begins = true;
	return masker;
}

void masker_expect_output(struct masker *masker, const char *command)
{
	replace_string(&masker->printer, command);
}

void masker_expect_code(struct masker *masker, const char *name)
{
	masker->context.source = is_code_path(slice_of(name)) ? SOURCE_CODE : 0;
}

void masker_expect_file(struct masker *masker, const char *path)
{
	masker->context.source = source_of_path(slice_of(path));
}

/* Returns the end of what is settled. */
static size_t run_finder(struct masker *masker, enum finder finder, bool final)
{
	const char *text =
		finder == FINDER_SYNTAX && masker->command ? masker->command : masker->text.data;
	struct scan scan = {
		.text = (const unsigned char *)text,
		.marks = (unsigned char *)masker->marks.data,
		.len = masker->text.len,
		.offset = masker->dropped,
		.final = final,
		.command = masker->command != NULL,
		.typed = masker->text.data,
		.context = &masker->context,
		.at = masker->positions[finder],
	};
	const struct mask_rules *site = masker->rules->site ? masker->rules->site : masker->rules;
	size_t settled = 0;

	if (finder == FINDER_SYNTAX)
		settled = scan_syntax(&scan, &masker->open);
	else if (finder == FINDER_KEYS)
		scan_keys(&scan, &masker->key);
	else if (finder == FINDER_STORED)
		scan_stored(&scan, site);
	else if (finder == FINDER_PATTERNS)
		scan_patterns(&scan, site);
	else if (masker->rules != site)
		scan_stored(&scan, masker->rules);
	else
		scan.at = scan.len;
	masker->positions[finder] = scan.at;
	return settled > scan.at ? settled : scan.at;
}

/* Marked bytes that touch become one marker, whoever marked them. */
static void emit(struct masker *masker, size_t end, struct buf *out)
{
	if (masker->dropped + end > masker->shown_to)
		end = (size_t)(masker->shown_to - masker->dropped);
	if (masker->dropped + end < masker->shown_from) {
		masker->emitted = end;
		return;
	}
	if (masker->dropped + masker->emitted < masker->shown_from)
		masker->emitted = (size_t)(masker->shown_from - masker->dropped);
	while (masker->emitted < end) {
		size_t most = colours_emit(&masker->colours, end - masker->emitted, out);
		const char *marks = masker->marks.data + masker->emitted;
		const char *change = memchr(marks, !*marks, most);
		size_t len = change ? (size_t)(change - marks) : most;

		if (!*marks) {
			buf_add(out, masker->text.data + masker->emitted, len);
		} else if (!masker->in_secret) {
			buf_adds(out, MASK_MARKER);
			masker->count++;
		}
		masker->in_secret = *marks;
		masker->emitted += len;
		masker->colours.emitted += len;
	}
	colours_emit(&masker->colours, 0, out);
}

static void slide_window(struct masker *masker)
{
	size_t needed = masker->emitted;

	for (size_t i = 0; i < FINDER_COUNT; i++)
		if (masker->positions[i] < needed)
			needed = masker->positions[i];
	/* In large steps, so that small reads don't each move the window. */
	if (needed < FEED_BYTES / 4)
		return;

	size_t dropped = needed - LOOK_BEHIND;

	buf_drop_front(&masker->text, dropped);
	buf_drop_front(&masker->marks, dropped);
	masker->dropped += dropped;
	masker->emitted -= dropped;
	for (size_t i = 0; i < FINDER_COUNT; i++)
		masker->positions[i] -= dropped;
}

static void advance(struct masker *masker, bool final, struct buf *out)
{
	size_t settled = masker->text.len;

	for (enum finder finder = 0; finder < FINDER_COUNT; finder++) {
		size_t end = run_finder(masker, finder, final);

		if (end < settled)
			settled = end;
	}
	emit(masker, settled, out);
	slide_window(masker);
}

static void clear_new_marks(struct masker *masker)
{
	size_t len = masker->text.len - masker->marks.len;

	memset(buf_reserve(&masker->marks, len), 0, len);
	buf_advance(&masker->marks, len);
}

void masker_feed(struct masker *masker, const char *data, size_t len, struct buf *out)
{
	/* Not before, so that it is the feeding thread that spends the time on a long command. */
	if (masker->printer) {
		masker->context.source = source_of_command(masker->printer);
		free_wiped(masker->printer);
		masker->printer = NULL;
	}
	while (len) {
		size_t piece = len < FEED_BYTES ? len : FEED_BYTES;

		colours_strip(&masker->colours, data, piece, &masker->text);
		clear_new_marks(masker);
		advance(masker, false, out);
		data += piece;
		len -= piece;
	}
}

void masker_add_before(struct masker *masker, const char *data, size_t len)
{
	struct buf nothing = {0};

	colours_strip(&masker->margin_colours, data, len, &masker->text);
	buf_truncate(&masker->margin_colours.queue, 0);
	clear_new_marks(masker);
	masker->shown_from = masker->dropped + masker->text.len;
	advance(masker, false, &nothing);
}

void masker_add_after(struct masker *masker, const char *data, size_t len)
{
	buf_add(&masker->after, data, len);
}

/* Whether nothing that was fed so far is open, or waits for what comes next. */
static bool is_at_rest(const struct masker *masker)
{
	const struct context *context = &masker->context;

	if (masker->positions[FINDER_SYNTAX] < masker->text.len ||
	    masker->positions[FINDER_KEYS] < masker->text.len)
		return false;
	return !masker->open.goes_on && !masker->key.slack && !context->delimiter &&
	       !context->block_indent && !context->section && !context->next_line;
}

/* A part is what one call has of a line, and can't be judged alone. */
static bool must_read(struct slice line, bool is_part)
{
	if (line.len < LONG_LINE_BYTES)
		return is_part || may_open_context(line);
	return memchr(line.text, ':', line.len) || memchr(line.text, '=', line.len) ||
	       memchr(line.text, '>', line.len);
}

void masker_skim(struct masker *masker, const char *data, size_t len)
{
	struct buf unseen = SECRET_BUF;
	bool at_rest = is_at_rest(masker), passed_over = false;

	for (size_t at = 0, step; at < len; at += step) {
		const char *newline = memchr(data + at, '\n', len - at);
		struct slice line = {data + at, newline ? (size_t)(newline - data) - at : len - at};

		step = line.len + (newline != NULL);
		if (at_rest && !must_read(line, !at || !newline)) {
			passed_over = true;
			continue;
		}
		if (passed_over)
			masker_feed(masker, "\n", 1, &unseen);
		passed_over = false;
		masker_feed(masker, line.text, step, &unseen);
		buf_truncate(&unseen, 0);
		at_rest = is_at_rest(masker);
	}
	buf_free(&unseen);
}

void masker_finish(struct masker *masker, struct buf *out)
{
	colours_finish(&masker->colours, &masker->text);
	masker->shown_to = masker->dropped + masker->text.len;
	masker->margin_colours.partial.len = 0;
	colours_strip(&masker->margin_colours, buf_str(&masker->after), masker->after.len,
	              &masker->text);
	clear_new_marks(masker);
	advance(masker, true, out);
}

unsigned masker_count(const struct masker *masker)
{
	return masker->count;
}

void masker_free(struct masker *masker)
{
	if (!masker)
		return;
	mask_rules_release(masker->rules);
	buf_free(&masker->text);
	buf_free(&masker->marks);
	buf_free(&masker->after);
	colours_free(&masker->colours);
	colours_free(&masker->margin_colours);
	free_wiped(masker->printer);
	free(masker);
}

static unsigned finish_and_free(struct masker *masker, struct buf *out)
{
	masker_finish(masker, out);

	unsigned count = masker->count;

	masker_free(masker);
	return count;
}

unsigned mask_text(struct mask_rules *rules, const char *text, size_t len, struct buf *out)
{
	struct masker *masker = masker_new(rules);

	masker_feed(masker, text, len, out);
	return finish_and_free(masker, out);
}

unsigned mask_command(struct mask_rules *rules, const char *text, size_t len, struct buf *out)
{
	if (!len)
		return 0;

	struct masker *masker = masker_new(rules);
	char *cut = cut_at_operators(text, len);

	masker->command = cut;
	buf_add(&masker->text, text, len);

	unsigned count = finish_and_free(masker, out);

	free_wiped(cut);
	return count;
}

/* Other programs may follow in a shell, so nothing is trusted to be source code. */
unsigned mask_source_of(const char *command)
{
	unsigned source = source_of_command(command) & ~(unsigned)SOURCE_CODE;

	return source == SOURCE_MIXED ? 0 : source;
}

static void find_and_free(struct masker *masker, const char *text, size_t len, char *marks)
{
	buf_add(&masker->text, text, len);
	clear_new_marks(masker);
	for (enum finder finder = 0; finder < FINDER_COUNT; finder++)
		run_finder(masker, finder, true);
	memcpy(marks, masker->marks.data, len);
	masker_free(masker);
}

void mask_find_on_screen(struct mask_rules *rules, unsigned source, const char *text, size_t len,
                         char *marks)
{
	struct masker *masker = masker_new(rules);

	masker->context.source = source;
	find_and_free(masker, text, len, marks);
	mark_headless_keys((struct slice){text, len}, marks);
	mark_history_searches((struct slice){text, len}, marks);
}

void mask_find_in_command(struct mask_rules *rules, const char *text, size_t len, char *marks)
{
	if (!len)
		return;

	struct masker *masker = masker_new(rules);
	char *cut = cut_at_operators(text, len);

	masker->command = cut;
	find_and_free(masker, text, len, marks);
	free_wiped(cut);
}
