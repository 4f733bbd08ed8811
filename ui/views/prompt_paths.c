/* Completes a path from what a VM lists. The prompt takes keys meanwhile. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/typed_line.h"
#include "protocol/directory.h"
#include "protocol/listing.h"
#include "ui/views/prompt_state.h"

enum {
	MOST_NAMES_SHOWN = 40,
	LONGEST_NAME_SHOWN = 60,
};

static bool is_current(const struct prompt *prompt)
{
	const struct completion *completion = &prompt->completion;

	return text_equal(completion->line, editor_text(&prompt->line)) &&
	       completion->cursor == prompt->line.cursor;
}

bool prompt_drop_completion(struct prompt *prompt)
{
	struct completion *completion = &prompt->completion;
	bool was_current = is_current(prompt);

	if (completion->view)
		calls_forget(&completion->view->console->link.calls, completion);
	run_follower_clear(&completion->follower);
	buf_free(&completion->listing);
	free(completion->line);
	*completion = (struct completion){0};
	return was_current;
}

static const char *last_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* A directory's ends with a slash. They stay in order. */
static void add_matches(const struct completion *completion, const struct listing *listing,
                        const char *typed, struct strlist *matches)
{
	for (size_t i = 0; i < listing->count; i++) {
		const struct listing_entry *entry = &listing->entries[i];

		if (!text_starts_with(entry->name, typed) || (!*typed && entry->name[0] == '.'))
			continue;
		if (completion->only_directories && !entry->is_directory)
			continue;

		char *name = xasprintf("%s%s", entry->name, entry->is_directory ? "/" : "");

		strlist_add(matches, name);
		free(name);
	}
}

static size_t common_length(const struct strlist *names)
{
	const char *first = names->items[0];
	size_t len = strlen(first);

	for (size_t i = 1; i < names->len; i++)
		while (strncmp(first, names->items[i], len) != 0)
			len--;
	return names->len > 1 ? utf8_whole_length(first, len) : len;
}

static void insert(struct editor *line, const struct last_word *word, const struct strlist *matches)
{
	const char *path = buf_str(&word->text), *typed = last_name(path),
		   *name = matches->items[0];
	size_t len = common_length(matches), home = path[0] == '~' && typed > path;
	struct buf text = {0};

	if (len < strlen(typed) || (len == strlen(typed) && matches->len > 1))
		return;
	/* A file's name must not become an option. */
	if (typed == path && name[0] == '-')
		buf_adds(&text, "./");
	buf_add(&text, path, home);
	line_add_quoted(&text, path + home, (size_t)(typed - path) - home);
	line_add_quoted(&text, name, len);
	if (matches->len == 1 && name[len - 1] != '/' && line->cursor == line->text.len)
		buf_addc(&text, ' ');
	editor_replace(line, word->start, text.data, text.len);
	buf_free(&text);
}

static void show_matches(struct console *console, const struct strlist *matches, bool has_more)
{
	struct buf text = {0};

	for (size_t i = 0; i < matches->len && i < MOST_NAMES_SHOWN; i++) {
		const char *name = matches->items[i];

		buf_adds(&text, i ? "  " : "");
		text_escape(&text, name, utf8_prefix(name, strlen(name), LONGEST_NAME_SHOWN), 0);
	}
	if (has_more || matches->len > MOST_NAMES_SHOWN)
		console_say(console, FACE_MUTED, "Among many: %s", buf_str(&text));
	else
		console_say(console, FACE_MUTED, "%s", buf_str(&text));
	buf_free(&text);
}

/* Returns whether any name matched. */
static bool use_listing(struct view *view)
{
	struct prompt *prompt = view->state;
	struct strlist matches = {0};
	struct listing listing;
	struct last_word word;

	line_read_last_word(editor_text(&prompt->line), prompt->line.cursor, &word);
	if (listing_read(&prompt->completion.listing, &listing))
		add_matches(&prompt->completion, &listing, last_name(buf_str(&word.text)),
		            &matches);

	bool found = matches.len, is_partial = listing.total > (int64_t)listing.count;

	if (found && !is_partial)
		insert(&prompt->line, &word, &matches);
	if (matches.len > 1 || (found && is_partial))
		show_matches(view->console, &matches, is_partial);
	strlist_free(&matches);
	listing_clear(&listing);
	buf_free(&word.text);
	return found;
}

static void conclude(struct view *view)
{
	struct prompt *prompt = view->state;
	const struct run_follower *follower = &prompt->completion.follower;
	const char *problem = field_text(follower->run, "message");

	if (use_listing(view))
		return;
	if (complete_command(view->console, &prompt->line, &prompt->recall.commands))
		return;
	if (follower->failure.reason)
		problem = follower->failure.message;
	if (problem)
		console_say(view->console, FACE_MUTED, "%s", problem);
}

static void take_listing(void *owner, const struct message *message)
{
	struct completion *completion = owner;
	struct view *view = completion->view;
	struct run_event event = run_follower_take(&completion->follower, message);

	if (event.type == RUN_EVENT_OUTPUT && event.stream == STREAM_OUT &&
	    completion->listing.len < MAX_LISTING_BYTES)
		buf_add(&completion->listing, event.text, event.len);
	if (!message_ends_call(message))
		return;
	if (is_current(view->state))
		conclude(view);
	prompt_drop_completion(view->state);
}

static bool may_be_path(const char *line, const struct last_word *word)
{
	const char *text = buf_str(&word->text);

	if (!word->is_literal || text[0] == '-' || (line[0] == '@' && !word->start))
		return false;
	if (text[0] == '~')
		return text[1] == '/';
	return strchr(text, '/') || !complete_expects_program(line, word->start);
}

/* As `cd /etc && cat ho` has it. The caller frees it. */
static char *find_directory(const struct view *view, const char *target, const char *before)
{
	const char *directory = prompt_directory(view->console, target);
	char *line = xasprintf("%s x", before), *found = NULL;
	struct line_cd cd;

	if (line_starts_with_cd(line, &cd)) {
		if (cd.path && line[cd.rest] && !text_equal(cd.path, "-"))
			found = directory_resolve(directory, cd.path);
		free(cd.path);
	}
	free(line);
	return found ? found : xstrdup(directory);
}

static void ask(struct view *view, const char *target, const char *before, const char *path)
{
	struct prompt *prompt = view->state;
	struct completion *completion = &prompt->completion;
	const char *name = last_name(path);
	char *directory = find_directory(view, target, before);
	json_t *params = json_object();

	*completion = (struct completion){
		.view = view,
		.line = xstrdup(editor_text(&prompt->line)),
		.cursor = prompt->line.cursor,
		.only_directories = text_equal(before, "cd "),
	};
	set_text(params, "targets", target);
	set_text(params, "cwd", directory);
	if (name > path)
		set_bytes(params, "path", path, (size_t)(name - path));
	if (*name)
		set_bytes(params, "prefix", name, strlen(name));
	console_add_ticket(view->console, params);
	run_follower_begin(&completion->follower, params, RUN_OUTPUT_LIVE);
	calls_start(&view->console->link.calls, "list", params, take_listing, completion);
	free(directory);
}

bool prompt_complete_path(struct view *view)
{
	struct prompt *prompt = view->state;
	const char *line = editor_text(&prompt->line), *command;
	char *targets = prompt_split_line(view, &command);
	struct strlist names = {0};
	struct last_word word;

	line_read_last_word(line, prompt->line.cursor, &word);
	prompt_expand_targets(view->console, targets, &names);

	bool asks = names.len && view->console->online && line + word.start >= command &&
	            may_be_path(line, &word);

	if (asks && !is_current(prompt)) {
		char *before = xmemdup(command, (size_t)(line + word.start - command));

		prompt_drop_completion(prompt);
		ask(view, names.items[0], before, buf_str(&word.text));
		free(before);
	}
	buf_free(&word.text);
	strlist_free(&names);
	free(targets);
	return asks;
}
