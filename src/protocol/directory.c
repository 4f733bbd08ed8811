#include "protocol/directory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/strlist.h"
#include "base/text.h"

bool directory_check(const char *text, size_t len, struct error *err)
{
	if (!len)
		return failure(err, REASON_INVALID, "The directory is empty. Give one.");
	if (len > MAX_DIRECTORY_BYTES)
		return failure(err, REASON_TOO_LARGE,
		               "The directory's name has %zu bytes, and the limit is %d.", len,
		               MAX_DIRECTORY_BYTES);
	if (memchr(text, '\0', len))
		return failure(err, REASON_INVALID,
		               "The directory's name contains a NUL byte. Remove it.");
	return true;
}

static bool starts_at_home(const char *path)
{
	return path[0] == '~' && (!path[1] || path[1] == '/');
}

/* Returns whether there was a name to leave. What lies above the home is not known. */
static bool go_up(struct buf *place)
{
	const char *last = strrchr(buf_str(place), '/');

	if (!last)
		return !place->len;
	if (text_equal(last, "/.."))
		return false;
	buf_truncate(place, (size_t)(last - place->data));
	return true;
}

/* place is empty for the root. */
static void follow(struct buf *place, const char *path)
{
	struct strlist names = {0};

	if (*path == '/' || starts_at_home(path))
		buf_truncate(place, 0);
	if (starts_at_home(path))
		buf_addc(place, *path++);
	strlist_split(&names, path, "/");
	for (size_t i = 0; i < names.len; i++) {
		const char *name = names.items[i];

		if (text_equal(name, "."))
			continue;
		if (!text_equal(name, "..") || !go_up(place))
			buf_addf(place, "/%s", name);
	}
	strlist_free(&names);
}

char *directory_resolve(const char *directory, const char *path)
{
	struct buf place = {0};

	buf_addc(&place, '~');
	if (directory)
		follow(&place, directory);
	follow(&place, path);
	if (!place.len)
		buf_addc(&place, '/');
	return buf_take(&place);
}

char *directory_before_line(const char *directory, const char *line)
{
	if (!directory)
		return xstrdup(line);

	char *word = directory_resolve(directory, ".");

	for (char *at = word; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("/._-~", *at))
			*at = '_';

	char *whole = xasprintf("cd %s\n%s", word, line);

	free(word);
	return whole;
}

void directory_describe(struct buf *out, const json_t *record)
{
	const json_t *targets = json_object_get(record, "target_details"), *target;
	bool has_own = false;
	size_t i;

	buf_adds(out, field_text_or(record, "cwd", ""));
	json_array_foreach (targets, i, target)
		has_own |= field_given(target, "cwd");
	if (!has_own || field_given(record, "cwd"))
		return;
	json_array_foreach (targets, i, target)
		buf_addf(out, "%s%s on %s", i ? ", " : "", field_text_or(target, "cwd", "~"),
		         field_text_or(target, "name", ""));
}

void directory_shorten(struct buf *out, const char *directory, size_t max)
{
	static const char gap[] = "...";
	size_t len = strlen(directory);

	if (len <= max) {
		buf_adds(out, directory);
		return;
	}

	size_t room = max > strlen(gap) ? max - strlen(gap) : 0;
	const char *tail = directory + len - utf8_suffix(directory, len, room);
	const char *slash = strchr(tail, '/');

	buf_addf(out, "%s%s", gap, slash && slash[1] ? slash : tail);
}
