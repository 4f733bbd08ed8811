#include "ui/widgets/recall.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
	MOST_COMMANDS = 300,
	MOST_BYTES = 256 * 1024,
};

void recall_add(struct recall *recall, const char *command)
{
	struct strlist kept = {0};
	const struct strlist *old = &recall->commands;
	size_t first = old->len, bytes = 0;

	while (first && old->len - first < MOST_COMMANDS && bytes < MOST_BYTES)
		bytes += strlen(old->items[--first]);
	for (size_t i = first; i < old->len; i++)
		if (!text_equal(old->items[i], command))
			strlist_add(&kept, old->items[i]);
	strlist_add(&kept, command);
	strlist_free(&recall->commands);
	recall->commands = kept;
	recall->back = 0;
}

void recall_free(struct recall *recall)
{
	strlist_free(&recall->commands);
	editor_free(&recall->needle);
	free(recall->draft);
}

static const char *entry(const struct recall *recall, size_t back)
{
	return back ? recall->commands.items[recall->commands.len - back] : recall->draft;
}

static void show(struct recall *recall, struct editor *line, size_t back)
{
	if (!recall->back)
		replace_string(&recall->draft, editor_text(line));
	recall->back = back;
	editor_set(line, entry(recall, back));
}

void recall_step(struct recall *recall, struct editor *line, int direction)
{
	if (direction > 0 ? recall->back < recall->commands.len : recall->back > 0)
		show(recall, line, direction > 0 ? recall->back + 1 : recall->back - 1);
}

static void find_from(struct recall *recall, struct editor *line, size_t back)
{
	while (back <= recall->commands.len &&
	       !strstr(entry(recall, back), editor_text(&recall->needle)))
		back++;
	recall->found = back <= recall->commands.len;
	if (recall->found)
		show(recall, line, back);
}

void recall_search(struct recall *recall, struct editor *line)
{
	if (recall->searching) {
		find_from(recall, line, recall->back + 1);
		return;
	}
	recall->searching = recall->found = true;
	recall->back = 0;
	editor_set(&recall->needle, "");
}

bool recall_search_key(struct recall *recall, struct editor *line, const struct key *key)
{
	if (key_is_printable(key->code) || key->code == K_BACKSPACE || key->code == K_PASTE) {
		editor_key(&recall->needle, key);
		find_from(recall, line, 1);
		return true;
	}
	recall->searching = false;
	if (key->code == K_CTRL('g') || key->code == K_CTRL('c')) {
		show(recall, line, 0);
		return true;
	}
	/* Recalling never runs anything: the command's verdict and targets are seen first. */
	return key->code == K_ENTER || key->code == K_ESCAPE || key->code == K_TAB;
}

void complete_word(struct editor *line, size_t start, const struct strlist *words,
                   struct strlist *matches)
{
	size_t typed = line->cursor - start;

	for (size_t i = 0; i < words->len; i++)
		if (strncmp(words->items[i], editor_text(line) + start, typed) == 0)
			strlist_add_once(matches, words->items[i]);
	if (!matches->len)
		return;
	strlist_sort(matches);

	const char *first = matches->items[0], *last = matches->items[matches->len - 1];
	size_t common = 0;

	while (first[common] && first[common] == last[common])
		common++;
	editor_replace(line, start, first, utf8_prefix(first, strlen(first), common));
	if (matches->len == 1 && common && first[common - 1] != '/' &&
	    line->cursor == line->text.len)
		editor_replace(line, line->cursor, " ", 1);
}
