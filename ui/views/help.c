/* The help screen and the palette, both made from the table of actions, and the theme picker. */
#include <stdlib.h>

#include "base/text.h"
#include "ui/views/views.h"

enum {
	PICKER_ROWS = 12,
	KEYS_WIDTH = 18,
};

static const char *const context_titles[CONTEXT_COUNT] = {
#define X(id, title) title,
	CONTEXTS(X)
#undef X
};

static void add_action(struct rich *out, const struct action *action, const struct view *view)
{
	struct buf keys = {0};

	action_key_names(action, view, &keys);
	rich_addf(out, FACE_KEY, "  %-*s ", KEYS_WIDTH, buf_str(&keys));
	rich_hang(out, true);
	rich_adds(out, FACE_TEXT, action->help);
	rich_addf(out, FACE_MUTED, " :%s", action->name);
	rich_newline(out);
	buf_free(&keys);
}

static void add_context(struct view *view, size_t index)
{
	bool titled = false;

	for (const struct action *action = actions; action < actions + action_count; action++) {
		if (!(action->contexts & UINT64_C(1) << index) ||
		    !action_is_permitted(action, view) ||
		    (action->applies == is_unrestricted && !is_unrestricted(view)))
			continue;
		if (!titled)
			render_heading(&view->text, context_titles[index]);
		titled = true;
		add_action(&view->text, action, view);
	}
}

static void add_typed_lines(struct rich *out)
{
	static const char *const lines[][2] = {
		{"@web1,db1 COMMAND", "Run it on these VMs, or on those with a tag"},
		{"cd DIR", "Stay in that directory on the VM"},
		{"shell", "Open a shell; top, less and the like offer one"},
		{"shell --write", "Ask for a shell that can change the VM"},
		{"vim FILE", "Edit the file in your own editor, or in a shell"},
	};

	render_heading(out, "Lines to type at the prompt");
	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		rich_addf(out, FACE_COMMAND, "  %-*s ", KEYS_WIDTH, lines[i][0]);
		rich_paragraph(out, FACE_TEXT, "%s", lines[i][1]);
	}
}

static const struct view_type help_view = {
	.title = "Help",
	.contexts = TEXT_CONTEXTS,
};

void help_open(struct view *view)
{
	if (view->type == &help_view) {
		console_close(view);
		return;
	}

	uint64_t here = view_contexts(view);
	struct view *help = console_open(view->console, &help_view, NULL);

	rich_adds(&help->text, FACE_TEXT, " ");
	rich_hang(&help->text, true);
	hint_add(&help->text, view->console,
	         "Where you were comes first. {palette} runs an action by its name.");
	rich_newline(&help->text);
	for (size_t i = 0; i < CONTEXT_COUNT; i++)
		if (here & UINT64_C(1) << i)
			add_context(help, i);
	for (size_t i = 0; i < CONTEXT_COUNT; i++)
		if (!(here & UINT64_C(1) << i))
			add_context(help, i);
	if (console_may(view->console, PERM_EXEC))
		add_typed_lines(&help->text);
	render_heading(&help->text, "Editing a line, as in readline");
	rich_adds(&help->text, FACE_TEXT, "  ");
	rich_paragraph(
		&help->text, FACE_TEXT,
		"Ctrl-A, Ctrl-E, Ctrl-B, Ctrl-F, Alt-b and Alt-f move. Ctrl-W, Ctrl-U, Ctrl-K "
		"and Alt-d cut, Ctrl-Y puts it back, and Ctrl-T swaps two characters.");
}

static void render_keys(struct rich *out, const json_t *row, const char *field)
{
	render_value(out, FACE_KEY, json_object_get(row, field));
}

static const struct column palette_columns[] = {
	{"", "name", .widest = 16},
	{"", "key", render_keys, .widest = 9},
	{"", "help", render_muted, .widest = 0},
	{0},
};

static void fill_palette(struct view *view)
{
	const char *typed = editor_text(view->input);
	json_t *rows = json_array();

	/* The name itself, then names that start so, then any other mention. */
	for (int rank = 0; rank < 3; rank++) {
		for (const struct action *action = actions; action < actions + action_count;
		     action++) {
			uint32_t key = action_working_key(action, view->parent);
			bool only_moves = action->contexts == IN_SCROLL && !*typed;

			if (rank != 2 - text_starts_with(action->name, typed) -
			                    text_equal(action->name, typed) ||
			    only_moves || !action_is_available(action, view->parent))
				continue;
			json_array_append_new(rows, json_pack("{ssssss}", "name", action->name,
			                                      "key", key ? key_name(key).text : "",
			                                      "help", action->help));
		}
	}
	list_set_rows(&view->list, rows);
	list_filter(&view->list, typed);
	view->list.cursor = 0;
}

static void run_selected(struct view *view)
{
	const struct action *action = action_named(field_text(view_subject(view), "name"));
	struct view *parent = view->parent;

	if (!action)
		return;
	console_close(view);
	if (action_is_available(action, parent))
		action->run(parent);
}

static void open_palette(struct view *view)
{
	view->input = view->state;
	view->list.untitled = view->loaded = true;
}

static void close_palette(struct view *view)
{
	editor_free(view->state);
}

static int palette_height(UNUSED struct view *view, UNUSED int width)
{
	return PICKER_ROWS + 1;
}

static void draw_palette(struct view *view, struct rect area)
{
	struct rect line = rect_take_top(&area, 1);

	draw_text(&line, FACE_KEY, ": ");
	editor_draw(view->input, line, true, "type part of a name or a description");
	view_draw_content(view, area);
}

static const struct view_type palette_view = {
	.title = "Actions",
	.contexts = IN_INPUT | IN_SCROLL,
	.state_size = sizeof(struct editor),
	.columns = palette_columns,
	.key = "name",
	.when_empty = "No action here matches that. The help screen has those of other places.",
	.open = open_palette,
	.close = close_palette,
	.refresh = fill_palette,
	.draw = draw_palette,
	.height = palette_height,
	.edited = fill_palette,
	.accept = run_selected,
};

void palette_open(struct view *view)
{
	console_open(view->console, &palette_view, NULL);
}

/* The picker's subject is the name of the theme to go back to. */
static void fill_themes(struct view *view)
{
	struct strlist names = {0};
	json_t *rows = json_array();

	theme_names(view->console->preferences.theme_directory, &names);
	for (size_t i = 0; i < names.len; i++)
		json_array_append_new(rows, json_pack("{so}", "name", json_text(names.items[i])));
	list_set_rows(&view->list, rows);
	list_select(&view->list, view->console->preferences.theme);
	view->list.untitled = true;
	strlist_free(&names);
}

static void try_selected_theme(struct view *view)
{
	struct error err;
	bool ok = console_use_theme(view->console, view_name(view), &err);

	replace_string(&view->problem, ok ? NULL : err.message);
}

static void keep_theme(struct view *view)
{
	if (view->problem)
		return;
	if (is_unrestricted(view))
		console_say(view->console, FACE_TEXT,
		            "To keep it, put theme = \"%s\"; in ~/.config/sandboxvm/console.conf.",
		            view->console->preferences.theme);
	console_close(view);
}

static void restore_theme(struct view *view)
{
	struct error err;

	if (!console_use_theme(view->console, json_string_value(view->subject), &err))
		console_say(view->console, FACE_ERROR, "%s", err.message);
	console_close(view);
}

static int themes_height(struct view *view, UNUSED int width)
{
	return min_int(view->list.count, PICKER_ROWS);
}

static void themes_hint(UNUSED struct view *view, struct rich *out)
{
	if (!terminal_has_colour())
		rich_adds(out, FACE_WARNING,
		          "With NO_COLOR or no colours, every theme looks like mono.");
}

static const struct column theme_columns[] = {{"", "name", .widest = 0}, {0}};

static const struct view_type themes_view = {
	.title = "Theme",
	.contexts = IN_INPUT | IN_SCROLL,
	.columns = theme_columns,
	.key = "name",
	.open = fill_themes,
	.height = themes_height,
	.hint = themes_hint,
	.moved = try_selected_theme,
	.accept = keep_theme,
	.reject = restore_theme,
};

void themes_open(struct view *view)
{
	console_open(view->console, &themes_view, json_text(view->console->preferences.theme));
}
