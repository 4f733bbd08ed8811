#include "client/proposal.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
	TAB_STOP = 8
};

PRINTF_LIKE(4, 5)
static void detail(const struct proposal_reader *reader, const char *label, enum tone tone,
                   const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = xvasprintf(format, args);

	va_end(args);
	reader->detail(reader->context, label, tone, text);
	free(text);
}

static const char *text_of(const json_t *object, const char *key)
{
	return field_text_or(object, key, "");
}

/* In a diff, the first byte stands in a column of its own. */
static void quote_line(const struct proposal_reader *reader, enum tone tone, const char *text,
                       size_t len, bool is_prose)
{
	struct buf line = {0};

	for (size_t i = 0, column = 0; i < len; i++) {
		size_t width = text[i] == '\t' ? TAB_STOP - column % TAB_STOP : 1;

		buf_add(&line, text[i] == '\t' ? "        " : text + i, width);
		if ((i || is_prose) && (text[i] & 0xc0) != 0x80)
			column += width;
	}
	reader->line(reader->context, tone, is_prose, buf_str(&line), line.len);
	buf_free(&line);
}

static size_t line_length(const struct buf *text, size_t at)
{
	const char *end = memchr(text->data + at, '\n', text->len - at);

	return end ? (size_t)(end - text->data) - at : text->len - at;
}

static void quote(const struct proposal_reader *reader, enum tone tone, const json_t *object,
                  const char *key)
{
	struct buf text = {0};

	field_bytes(object, key, &text);
	for (size_t at = 0, len; at < text.len; at += len + 1) {
		len = line_length(&text, at);
		quote_line(reader, tone, text.data + at, len, true);
	}
	if (!text.len)
		reader->line(reader->context, TONE_FAINT, true, "(none)", strlen("(none)"));
	buf_free(&text);
}

/* Within a hunk, "--- x" is a removed line and no file's name. */
static enum tone tone_in_diff(const char *line, bool *in_hunk)
{
	if (text_starts_with(line, "diff "))
		*in_hunk = false;
	if (line[0] == '@') {
		*in_hunk = true;
		return TONE_HUNK;
	}
	if (!*in_hunk)
		return TONE_STRONG;
	return line[0] == '+' ? TONE_ADDED : line[0] == '-' ? TONE_REMOVED : TONE_PLAIN;
}

static void quote_diff(const struct proposal_reader *reader, const json_t *object, const char *key)
{
	struct buf diff = {0};
	bool in_hunk = false;

	field_bytes(object, key, &diff);
	for (size_t at = 0, len; at < diff.len; at += len + 1) {
		len = line_length(&diff, at);
		quote_line(reader, tone_in_diff(diff.data + at, &in_hunk), diff.data + at, len,
		           false);
	}
	buf_free(&diff);
}

static void list_details(const struct proposal_reader *reader, const char *label, enum tone tone,
                         const json_t *list)
{
	const json_t *item;
	size_t i;

	json_array_foreach (list, i, item)
		if (json_is_string(item))
			detail(reader, i ? "" : label, tone, "%s", json_string_value(item));
}

static void join_details(const struct proposal_reader *reader, const char *label, enum tone tone,
                         const json_t *proposal, const char *key, const char *ending)
{
	struct strlist items = {0};

	field_list(proposal, key, &items);

	char *text = strlist_join(&items, ", ");

	if (items.len)
		detail(reader, label, tone, "%s%s", text, ending);
	free(text);
	strlist_free(&items);
}

static void read_destination(const json_t *proposal, const struct proposal_reader *reader)
{
	const char *branch = text_of(proposal, "branch");

	detail(reader, "Repository", TONE_STRONG, "%s/%s", text_of(proposal, "forge_url"),
	       text_of(proposal, "repository"));
	if (field_given(proposal, "number"))
		detail(reader, "Updates", TONE_STRONG, "#%lld",
		       (long long)field_int(proposal, "number", 0));
	if (!field_given(proposal, "commit"))
		detail(reader, "Branch", TONE_PLAIN, "%s (nothing is pushed)", branch);
	else if (field_given(proposal, "previous"))
		detail(reader, "Branch", TONE_PLAIN, "%s (now at %.12s)", branch,
		       text_of(proposal, "previous"));
	else
		detail(reader, "Branch", TONE_PLAIN, "%s (new)", branch);
	detail(reader, "Base", TONE_PLAIN, "%s", text_of(proposal, "base"));
	if (field_given(proposal, "commit"))
		detail(reader, "Commit", TONE_PLAIN, "%s", text_of(proposal, "commit"));
}

static void read_size(const json_t *proposal, const struct proposal_reader *reader)
{
	int64_t commits = (int64_t)json_array_size(json_object_get(proposal, "commits"));
	int64_t files = field_int(proposal, "files", 0);

	detail(reader, "Size", TONE_PLAIN, "%lld commit%s, %lld file%s, +%lld -%lld",
	       (long long)commits, commits == 1 ? "" : "s", (long long)files, files == 1 ? "" : "s",
	       (long long)field_int(proposal, "insertions", 0),
	       (long long)field_int(proposal, "deletions", 0));
}

static void read_words(const json_t *proposal, const struct proposal_reader *reader)
{
	const json_t *old = json_object_get(proposal, "old");
	bool is_draft = field_bool(proposal, "draft");

	if (old && field_given(proposal, "title")) {
		detail(reader, "Old title", TONE_REMOVED, "%s", text_of(old, "title"));
		detail(reader, "New title", TONE_ADDED, "%s", text_of(proposal, "title"));
	} else {
		detail(reader, "Title", TONE_STRONG, "%s", text_of(old ? old : proposal, "title"));
	}
	if (old && field_given(proposal, "draft"))
		detail(reader, "Draft", TONE_ADDED, "%s",
		       is_draft ? "was ready for review, becomes a draft"
		                : "was a draft, becomes ready for review");
	else if (is_draft)
		detail(reader, "Draft", TONE_PLAIN, "yes");
	if (field_given(proposal, "stat"))
		read_size(proposal, reader);
	list_details(reader, "WARNING", TONE_WARNING, json_object_get(proposal, "warnings"));
	join_details(reader, "Fixes", TONE_PLAIN, proposal, "fixes", "");
	join_details(reader, "Closes", TONE_WARNING, proposal, "closes", " (at the merge)");
	join_details(reader, "Notifies", TONE_WARNING, proposal, "mentions", "");
	list_details(reader, "Note", TONE_WARNING, json_object_get(proposal, "notes"));
	if (!field_given(proposal, "description"))
		return;
	if (old) {
		reader->heading(reader->context, "Old description");
		quote(reader, TONE_REMOVED, old, "description");
	}
	reader->heading(reader->context, old ? "New description" : "Description");
	quote(reader, old ? TONE_ADDED : TONE_PLAIN, proposal, "description");
}

static void read_commit(const json_t *commit, const struct proposal_reader *reader)
{
	char *line = xasprintf("%.12s %s", text_of(commit, "id"), text_of(commit, "author"));

	reader->detail(reader->context, "Commit", TONE_HUNK, line);
	if (!field_is(commit, "committer", text_of(commit, "author")))
		detail(reader, "Committer", TONE_PLAIN, "%s", text_of(commit, "committer"));
	quote(reader, TONE_PLAIN, commit, "message");
	if (field_given(commit, "headers")) {
		detail(reader, "Headers", TONE_PLAIN, "further ones, which are pushed too");
		quote(reader, TONE_FAINT, commit, "headers");
	}
	free(line);
}

PRINTF_LIKE(2, 3)
static void heading(const struct proposal_reader *reader, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = xvasprintf(format, args);

	va_end(args);
	reader->heading(reader->context, text);
	free(text);
}

void proposal_read(const json_t *proposal, const struct proposal_reader *reader)
{
	const json_t *commits = json_object_get(proposal, "commits"), *commit;
	size_t count = json_array_size(commits), i;

	read_destination(proposal, reader);
	read_words(proposal, reader);
	if (!count)
		return;
	heading(reader, "%zu new commit%s", count, count == 1 ? "" : "s, oldest first");
	json_array_foreach (commits, i, commit)
		read_commit(commit, reader);
	if (field_is(proposal, "previous", text_of(proposal, "from")))
		heading(reader, "All that it adds to the branch");
	else
		heading(reader, "The whole change, against %s", text_of(proposal, "base"));
	quote(reader, TONE_PLAIN, proposal, "stat");
	reader->line(reader->context, TONE_PLAIN, true, "", 0);
	quote_diff(reader, proposal, "diff");
	/* What one commit adds and the next removes is published too. */
	json_array_foreach (commits, i, commit) {
		if (!field_given(commit, "patch"))
			continue;
		heading(reader, "Commit %zu of %zu by itself: %.12s", i + 1, count,
		        text_of(commit, "id"));
		quote(reader, TONE_PLAIN, commit, "subject");
		quote_diff(reader, commit, "patch");
	}
}

char *pull_summary(const json_t *pull)
{
	return xasprintf("%s (%s%s) %s", field_text_or(pull, "url", text_of(pull, "name")),
	                 text_of(pull, "state"), field_bool(pull, "stale") ? ", stale" : "",
	                 text_of(pull, "title"));
}
