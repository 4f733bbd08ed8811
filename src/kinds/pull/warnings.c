#include "kinds/pull/warnings.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/helpers/judge.h"
#include "protocol/marker.h"

enum {
	MOST_WARNINGS = 12,
	MOST_NAMED = 5,
};

struct search {
	const struct mask_spec *masks;
	struct strlist found;
	bool failed;
	struct error *err;
};

static void note(struct search *search, const char *place, const char *what)
{
	char *warning = xasprintf("%s has %s.", clip(place, 200), what);

	if (search->found.len < MOST_WARNINGS)
		strlist_add_once(&search->found, warning);
	else if (!strlist_has(&search->found, warning))
		strlist_add_once(&search->found, "There are more like these.");
	free(warning);
}

static bool has_hidden(const struct buf *text)
{
	for (size_t at = 0, size; at < text->len; at += size ? size : 1) {
		uint32_t codepoint = 0;

		size = utf8_decode(text->data + at, text->len - at, &codepoint);
		if (size && codepoint_is_hidden(codepoint) && codepoint != '\n' &&
		    codepoint != '\t' && !(codepoint == '\r' && text->data[at + 1] == '\n'))
			return true;
	}
	return false;
}

/* Empties text. */
static void examine(struct search *search, const char *place, struct buf *text)
{
	struct mask_request request = {.site = search->masks,
	                               .form = MASK_AS_CODE,
	                               .name = place,
	                               .text = text->data,
	                               .len = text->len};
	struct buf masked = SECRET_BUF;

	if (!text->len || search->failed)
		return;
	if (!judge_mask(&request, &masked, NULL, search->err)) {
		search->failed = true;
		return;
	}
	/* A marker counts as a secret, and stays what it was. */
	if (masked.len != text->len || memcmp(masked.data, text->data, text->len) != 0)
		note(search, place, "what looks like a secret");
	if (marker_in(text->data, text->len))
		note(search, place, "a masking marker, perhaps in place of real content");
	if (has_hidden(text))
		note(search, place, "hidden characters, shown here with a \\");
	buf_free(&masked);
	buf_truncate(text, 0);
}

static void examine_field(struct search *search, const char *place, const json_t *object,
                          const char *key)
{
	struct buf text = SECRET_BUF;

	field_bytes(object, key, &text);
	examine(search, place, &text);
	buf_free(&text);
}

/* The added lines, file by file. */
static void examine_diff(struct search *search, const json_t *object, const char *key)
{
	struct buf diff = SECRET_BUF, added = SECRET_BUF;
	char *file = xstrdup("The diff");
	bool in_hunk = false;

	field_bytes(object, key, &diff);
	for (size_t at = 0, len; at < diff.len; at += len + 1) {
		const char *line = diff.data + at, *end = memchr(line, '\n', diff.len - at);

		len = end ? (size_t)(end - line) : diff.len - at;
		if (text_starts_with(line, "diff ")) {
			examine(search, file, &added);
			in_hunk = false;
		} else if (line[0] == '@') {
			in_hunk = true;
		} else if (line[0] == '+' && in_hunk) {
			buf_add(&added, line + 1, len - 1);
			buf_addc(&added, '\n');
		} else if (text_starts_with(line, "+++ ")) {
			const char *path = line + (text_starts_with(line, "+++ b/") ? 6 : 4);

			free(file);
			file = xmemdup(path, strcspn(path, "\t\n"));
		}
	}
	examine(search, file, &added);
	free(file);
	buf_free(&added);
	buf_free(&diff);
}

static void warn_of_files(struct search *search, const char *what, const struct strlist *paths)
{
	struct buf warning = {0};

	for (size_t i = 0; i < paths->len && i < MOST_NAMED; i++)
		buf_addf(&warning, "%s %s", i ? "," : what, clip(paths->items[i], 200));
	if (paths->len > MOST_NAMED)
		buf_addf(&warning, " and %zu more", paths->len - MOST_NAMED);
	if (paths->len)
		strlist_add(&search->found, warning.data);
	buf_free(&warning);
}

static bool steers_ci(const char *path)
{
	static const char *const patterns[] = {
		".github/workflows/*",  ".github/actions/*",
		".gitea/workflows/*",   ".forgejo/workflows/*",
		".circleci/*",          ".buildkite/*",
		".woodpecker*",         ".drone.*",
		".gitlab-ci.yml",       ".travis.yml",
		"azure-pipelines.y*ml", "*Jenkinsfile",
	};

	for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
		if (text_matches(patterns[i], path, true))
			return true;
	return false;
}

static void examine_paths(struct search *search, const json_t *review)
{
	struct strlist unshown = {0}, paths = {0}, ci = {0};

	field_list(review, "unshown", &unshown);
	field_list(review, "paths", &paths);
	for (size_t i = 0; i < paths.len; i++)
		if (steers_ci(paths.items[i]))
			strlist_add(&ci, paths.items[i]);
	warn_of_files(search, "Binary content is pushed but NOT SHOWN:", &unshown);
	warn_of_files(search, "It changes CI, which may run at the push, with its secrets:", &ci);
	strlist_free(&unshown);
	strlist_free(&paths);
	strlist_free(&ci);
}

json_t *warnings_find(const struct mask_spec *masks, const json_t *terms, const json_t *review,
                      struct error *err)
{
	struct search search = {.masks = masks, .err = err};
	const json_t *commit;
	size_t i;

	examine_paths(&search, review); /* first, so that no other crowds these out */
	examine_field(&search, "The title", terms, "title");
	examine_field(&search, "The description", terms, "description");
	examine_diff(&search, review, "diff");
	json_array_foreach (json_object_get(review, "commits"), i, commit) {
		examine_field(&search, "A commit's message", commit, "message");
		examine_field(&search, "A commit's header", commit, "headers");
		examine_diff(&search, commit, "patch");
	}

	json_t *warnings = search.failed ? NULL : json_array();

	for (i = 0; warnings && i < search.found.len; i++)
		json_array_append_new(warnings, json_text(search.found.items[i]));
	strlist_free(&search.found);
	return warnings;
}
