#include "helpers/judge/file_diff.h"

#include <string.h>

#include "base/json.h"
#include "base/line_diff.h"
#include "base/text.h"

enum {
	CONTEXT_LINES = 3,
	ROOM_FOR_NOTES = 512,
};

struct side {
	struct buf masked_text;
	struct lines exact, masked;
};

/* The whole file is masked, since what gives a secret away may be far from any change. */
static void side_init(struct side *side, struct mask_rules *rules, const char *path,
                      const struct buf *text)
{
	struct masker *masker = masker_new(rules);

	side->masked_text = SECRET_BUF;
	masker_expect_file(masker, path);
	masker_feed(masker, buf_str(text), text->len, &side->masked_text);
	masker_finish(masker, &side->masked_text);
	masker_free(masker);
	side->exact = lines_split(text);
	side->masked = lines_split(&side->masked_text);
}

static void side_clear(struct side *side)
{
	lines_free(&side->exact);
	lines_free(&side->masked);
	buf_free(&side->masked_text);
}

/* A secret of several lines becomes a single marker. */
static bool keeps_lines(const struct side *side)
{
	return side->exact.count == side->masked.count;
}

static bool hides_a_change(const struct side *side)
{
	const struct lines *exact = &side->exact, *masked = &side->masked;
	json_t *shown = json_object();
	bool hides = false;

	for (int i = 0; i < masked->count; i++)
		json_object_setn_new_nocheck(shown, lines_at(masked, i), lines_length(masked, i),
		                             json_true());
	for (int i = 0; i < exact->count && !hides; i++) {
		if (!exact->changed[i])
			continue;
		if (keeps_lines(side))
			hides = !lines_same(exact, i, masked, i);
		else
			hides = !json_object_getn(shown, lines_at(exact, i),
			                          lines_length(exact, i));
	}
	json_decref(shown);
	return hides;
}

/* Where it can, it marks the lines that really differ, even if they look alike once masked. */
static void mark_masked_lines(struct side *old, struct side *new)
{
	if (!keeps_lines(old) || !keeps_lines(new)) {
		lines_mark_changes(&old->masked, &new->masked);
		return;
	}
	memcpy(old->masked.changed, old->exact.changed, (size_t)old->exact.count);
	memcpy(new->masked.changed, new->exact.changed, (size_t) new->exact.count);
}

struct place {
	int x, y; /* a line of the old text, and of the new */
};

struct hunks {
	const struct side *old, *new;
	struct buf text;
	bool is_lossy;
};

static void add_line(struct hunks *hunks, char sign, const struct lines *lines, int line)
{
	const char *text = lines_at(lines, line);
	size_t len = lines_length(lines, line);

	buf_addc(&hunks->text, sign);
	hunks->is_lossy |= utf8_repair(&hunks->text, text, len);
	if (text[len - 1] != '\n')
		buf_adds(&hunks->text, "\n\\ No newline at end of file\n");
}

/* An unchanged line may be known for a secret on one side alone. */
static void add_context(struct hunks *hunks, struct place at)
{
	const struct side *old = hunks->old;

	if (keeps_lines(old) && lines_same(&old->exact, at.x, &old->masked, at.x))
		add_line(hunks, ' ', &hunks->new->masked, at.y);
	else
		add_line(hunks, ' ', &old->masked, at.x);
}

static void add_range(struct buf *out, char sign, int start, int end)
{
	buf_addf(out, " %c%d", sign, start == end ? start : start + 1);
	if (end - start != 1)
		buf_addf(out, ",%d", end - start);
}

static void add_hunk(struct hunks *hunks, struct place at, struct place end)
{
	const struct lines *a = &hunks->old->masked, *b = &hunks->new->masked;

	buf_adds(&hunks->text, "@@");
	add_range(&hunks->text, '-', at.x, end.x);
	add_range(&hunks->text, '+', at.y, end.y);
	buf_adds(&hunks->text, " @@\n");
	while (at.x < end.x || at.y < end.y) {
		if (a->changed[at.x]) {
			add_line(hunks, '-', a, at.x++);
		} else if (b->changed[at.y]) {
			add_line(hunks, '+', b, at.y++);
		} else {
			add_context(hunks, at);
			at = (struct place){at.x + 1, at.y + 1};
		}
	}
}

static int count_unchanged(const struct lines *a, const struct lines *b, struct place at)
{
	int count = 0;

	while (at.x + count < a->count && !a->changed[at.x + count] && !b->changed[at.y + count])
		count++;
	return count;
}

static struct place advance(struct place at, int lines)
{
	return (struct place){at.x + lines, at.y + lines};
}

static bool is_at_change(const struct lines *a, const struct lines *b, struct place at)
{
	return a->changed[at.x] || b->changed[at.y];
}

static int at_most_context(int lines)
{
	return lines < CONTEXT_LINES ? lines : CONTEXT_LINES;
}

static void add_hunks(struct hunks *hunks)
{
	const struct lines *a = &hunks->old->masked, *b = &hunks->new->masked;
	int gap = count_unchanged(a, b, (struct place){0});
	struct place at = {gap, gap};

	while (is_at_change(a, b, at)) {
		struct place start = advance(at, -at_most_context(gap));

		do {
			while (a->changed[at.x])
				at.x++;
			while (b->changed[at.y])
				at.y++;
			gap = count_unchanged(a, b, at);
			at = advance(at, gap);
		} while (gap <= 2 * CONTEXT_LINES && is_at_change(a, b, at));
		add_hunk(hunks, start, advance(at, at_most_context(gap) - gap));
	}
}

static void add_header(struct buf *out, struct mask_rules *rules, const char *path, bool is_new)
{
	struct buf masked = {0}, name = {0};

	mask_text(rules, path, strlen(path), &masked);
	text_escape(&name, buf_str(&masked), masked.len, 0);
	buf_addf(out, "--- %s\n+++ %s\n", is_new ? "/dev/null" : clip(buf_str(&name), 4096),
	         clip(buf_str(&name), 4096));
	buf_free(&masked);
	buf_free(&name);
}

/* Returns whether all of it fits. */
static bool cut_to_fit(struct buf *text)
{
	size_t most = MAX_DIFF_BYTES - ROOM_FOR_NOTES;

	if (text->len <= most)
		return true;
	buf_truncate(text, (size_t)((char *)memrchr(text->data, '\n', most) + 1 - text->data));
	return false;
}

static bool is_binary(const struct buf *text)
{
	return memchr(buf_str(text), '\0', text->len);
}

void file_diff_make(struct mask_rules *rules, const char *path, const struct buf *old,
                    const struct buf *new, struct file_diff *diff)
{
	const struct buf *before = old ? old : &(struct buf){0};
	struct side a, b;
	struct hunks hunks = {.old = &a, .new = &b};

	diff->is_binary = is_binary(before) || is_binary(new);
	if (diff->is_binary)
		return;
	side_init(&a, rules, path, before);
	side_init(&b, rules, path, new);
	lines_mark_changes(&a.exact, &b.exact);
	mark_masked_lines(&a, &b);
	add_header(&hunks.text, rules, path, !old);
	add_hunks(&hunks);

	bool fits = cut_to_fit(&hunks.text);
	bool hides_new = hides_a_change(&b);

	if (hides_new || hides_a_change(&a))
		buf_adds(&diff->text, "# A masked line changed.\n");
	if (!fits)
		buf_adds(&diff->text, "# The diff is too long, so only its start follows.\n");
	buf_add(&diff->text, hunks.text.data, hunks.text.len);
	diff->is_whole = fits && !hides_new && !hunks.is_lossy;
	buf_free(&hunks.text);
	side_clear(&a);
	side_clear(&b);
}
