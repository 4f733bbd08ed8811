/* The difference between two commits, with all that git's usual patch would pass over. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "helpers/git/review.h"

enum {
	SAMPLE_BYTES = 64 * 1024
};

struct file {
	char old_mode[7], mode[7], status;
	struct commit_id old_id, id;
	const char *old_path, *path; /* the same unless it was renamed */
	bool is_binary;              /* to git, for which one NUL is enough */
};

struct listing {
	struct buf text; /* what the paths point into */
	size_t at;
	struct file *files;
	size_t count;
};

static const char *next_field(struct listing *listing)
{
	const char *field = listing->at < listing->text.len ? listing->text.data + listing->at : "";

	listing->at += strlen(field) + 1;
	return field;
}

/* field is ":OLDMODE MODE OLDID ID STATUS". One path follows, or two for a rename. */
static void read_file_entry(struct listing *listing, const char *field)
{
	struct file file = {0};

	sscanf(field, ":%6s %6s %40s %40s %c", file.old_mode, file.mode, file.old_id.text,
	       file.id.text, &file.status);
	file.old_path = next_field(listing);
	file.path = file.status == 'R' ? next_field(listing) : file.old_path;
	listing->files = xreallocarray(listing->files, listing->count + 1, sizeof(file));
	listing->files[listing->count++] = file;
}

/* field is "INSERTIONS DELETIONS PATH" with tabs. For a rename, the two paths follow it. */
static void read_numbers(struct listing *listing, const char *field, struct counts *counts)
{
	const char *deletions = strchr(field, '\t') + 1, *path = strchr(deletions, '\t') + 1;

	if (!*path) {
		next_field(listing);
		path = next_field(listing);
	}
	for (size_t i = 0; *field == '-' && i < listing->count; i++)
		listing->files[i].is_binary |= text_equal(listing->files[i].path, path);
	counts->files++;
	counts->insertions += strtoll(field, NULL, 10);
	counts->deletions += strtoll(deletions, NULL, 10);
}

/* Takes over git's output. */
static void read_listing(struct review *review, struct listing *listing, struct counts *counts)
{
	*listing = (struct listing){.text = review->run.out};
	review->run.out = (struct buf){0};
	for (const char *field; *(field = next_field(listing));) {
		if (*field == ':')
			read_file_entry(listing, field);
		else
			read_numbers(listing, field, counts);
	}
}

static void listing_clear(struct listing *listing)
{
	buf_free(&listing->text);
	free(listing->files);
}

static void note_modes(struct review *review, const struct file *file)
{
	const char *mode = file->status == 'D' ? file->old_mode : file->mode;

	if (text_equal(mode, "120000"))
		review_note(review, "symbolic link: %s", file->path);
	if (text_equal(mode, "160000"))
		review_note(review, "submodule, content not shown: %s", file->path);
	if (file->status == 'A' && text_equal(mode, "100755"))
		review_note(review, "new executable: %s", file->path);
	if (file->status != 'A' && !text_equal(file->old_mode, mode))
		review_note(review, "mode changed from %s to %s: %s", file->old_mode, mode,
		            file->path);
}

/* A script is text whatever else it holds. So is UTF-16, of which half may be NUL. */
static bool is_mostly_text(const struct buf *content)
{
	size_t nuls = 0, odd = 0;

	for (size_t at = 0, size; at < content->len; at += size ? size : 1) {
		uint32_t codepoint = 0;

		size = utf8_decode(content->data + at, content->len - at, &codepoint);
		if (size && !codepoint)
			nuls++;
		else if (!size || (codepoint < ' ' && !strchr("\t\n\f\r\033", (int)codepoint)))
			odd++;
	}
	return text_starts_with(buf_str(content), "#!") ||
	       (nuls * 5 <= content->len * 3 && odd * 10 <= content->len - nuls);
}

/* If git can't say, it counts as binary, and the approver is told. */
static bool reads_as_text(const struct file *file)
{
	struct git_run run = {.most = SAMPLE_BYTES};
	struct error err;
	bool read = GIT(&run, &err, "cat-file", "blob", file->id.text) ||
	            err.reason == REASON_TOO_LARGE;

	if (run.out.len > SAMPLE_BYTES)
		buf_truncate(&run.out, SAMPLE_BYTES);

	bool is_text = read && is_mostly_text(&run.out);

	buf_free(&run.out);
	return is_text;
}

/* forced gets the paths that must be shown as text against git's opinion. */
static void sort_file(struct review *review, const struct file *file, struct strlist *forced)
{
	note_modes(review, file);
	strlist_add_once(&review->paths, file->old_path);
	strlist_add_once(&review->paths, file->path);
	if (!file->is_binary || file->status == 'D' || text_equal(file->id.text, file->old_id.text))
		return;
	if (!reads_as_text(file)) {
		strlist_add_once(&review->unshown, file->path);
		return;
	}
	review_note(review, "binary to git, shown here as text: %s", file->path);
	strlist_add(forced, file->path);
	if (file->status == 'R')
		strlist_add(forced, file->old_path);
}

/* Appends the patch of the forced paths, or of all the others. */
static bool add_part(struct review *review, const char *from, const char *to,
                     const struct strlist *forced, bool as_text, struct buf *patch)
{
	const char *const start[] = {DIFF, "-M", "--patch", from, to};
	struct strlist words = {0};

	for (size_t i = 0; i < ARRAY_LEN(start); i++)
		strlist_add(&words, start[i]);
	if (as_text)
		strlist_add(&words, "--text");
	strlist_add(&words, "--");
	for (size_t i = 0; i < forced->len; i++) {
		char *word =
			xasprintf(":(literal%s)%s", as_text ? "" : ",exclude", forced->items[i]);

		strlist_add(&words, word);
		free(word);
	}

	bool ok = review_ask(review, true, (const char *const *)words.items);

	if (ok)
		buf_add(patch, buf_str(&review->run.out), review->run.out.len);
	strlist_free(&words);
	return ok;
}

/* A push publishes their names, and no patch has them. */
static bool note_empty_directories(struct review *review, const char *from, const char *to)
{
	struct listing listing;

	if (!ASK(review, false, DIFF, "-t", "-z", "--raw", from, to))
		return false;
	read_listing(review, &listing, &(struct counts){0});
	for (size_t i = 0; i < listing.count; i++)
		if (text_equal(listing.files[i].id.text, EMPTY_TREE))
			review_note(review, "empty directory: %s", listing.files[i].path);
	listing_clear(&listing);
	return true;
}

static bool sort_files(struct review *review, const char *from, const char *to,
                       struct counts *counts, struct strlist *forced)
{
	struct listing listing;

	if (!ASK(review, false, DIFF, "-M", "-z", "--raw", "--numstat", from, to))
		return false;
	read_listing(review, &listing, counts);
	for (size_t i = 0; i < listing.count; i++)
		sort_file(review, &listing.files[i], forced);
	listing_clear(&listing);
	return true;
}

bool add_patch(struct review *review, const char *from, const char *to, json_t *object,
               const char *key, struct counts *counts)
{
	struct strlist forced = {0};
	struct buf patch = {0};
	bool ok = false;

	/* The usual patch comes first, since its limit bounds the number of files. */
	if (!add_part(review, from, to, &forced, false, &patch))
		goto out;
	if (!sort_files(review, from, to, counts, &forced))
		goto out;
	if (!note_empty_directories(review, from, to))
		goto out;
	if (forced.len) {
		review->left += patch.len;
		buf_truncate(&patch, 0);
		if (!add_part(review, from, to, &forced, false, &patch))
			goto out;
		if (!add_part(review, from, to, &forced, true, &patch))
			goto out;
	}
	set_bytes(object, key, buf_str(&patch), patch.len);
	ok = true;
out:
	buf_free(&patch);
	strlist_free(&forced);
	return ok;
}
