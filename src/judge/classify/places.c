/* Where a line's relative paths may lead, for the site rules that restrict. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "judge/classify/judge.h"
#include "protocol/directory.h"

enum {
	MAX_VISITED = 32
};

static const char *start_at(const struct places *places, size_t index)
{
	return places->starts && places->starts->len ? places->starts->items[index] : "~";
}

static size_t start_count(const struct places *places)
{
	return places->starts && places->starts->len ? places->starts->len : 1;
}

/* Takes over path. */
static void add_taken(struct strlist *list, char *path)
{
	strlist_add_once(list, path);
	free(path);
}

static void add_current(const struct judge *j, struct strlist *directories)
{
	const char *first = j->directory.place == SCRIPT_FROM_HOME ? "~/" : "";
	/* A name that begins with ~ is not the home here. */
	bool needs_dot = !*first && *j->directory.path != '/';
	char *path = xasprintf("%s%s", needs_dot ? "./" : first, j->directory.path);

	for (size_t i = 0; i < start_count(&j->places); i++)
		add_taken(directories, directory_resolve(start_at(&j->places, i), path));
	free(path);
}

static bool is_sure(const struct judge *j)
{
	const struct places *places = &j->places;

	return j->directory.place != SCRIPT_UNKNOWN && !places->may_have_stayed && !places->wanders;
}

void places_list(const struct judge *j, struct strlist *directories)
{
	const struct places *places = &j->places;

	if (j->directory.place != SCRIPT_UNKNOWN)
		add_current(j, directories);
	if (is_sure(j))
		return;
	for (size_t i = 0; i < start_count(places); i++)
		add_taken(directories, directory_resolve(start_at(places, i), "."));
	for (size_t i = 0; i < places->visited.len; i++)
		strlist_add_once(directories, places->visited.items[i]);
}

bool places_are_unknown(const struct judge *j)
{
	return j->places.is_lost && !is_sure(j);
}

bool places_include_other_start(const struct judge *j)
{
	for (size_t i = 0; i < start_count(&j->places); i++)
		if (!text_equal(start_at(&j->places, i), "~"))
			return true;
	return false;
}

void places_note_move(struct judge *j, const struct arg *target)
{
	struct places *places = &j->places;
	struct strlist from = {0};

	if (!j->site || j->elsewhere || places->is_complete)
		return;
	places->has_moved = true;
	if (!target || target->computed || places->visited.len >= MAX_VISITED) {
		places->is_lost = true;
		return;
	}
	places_list(j, &from);
	for (size_t i = 0; i < from.len; i++)
		add_taken(&places->visited, directory_resolve(from.items[i], target->text));
	strlist_free(&from);
}

void places_begin_round(struct places *places)
{
	places->may_have_stayed = false;
	if (!places->is_complete)
		strlist_free(&places->visited);
}
