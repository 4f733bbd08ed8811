/* Actions that mean the same in every view. */
#include <limits.h>

#include "client/present/format.h"
#include "ui/feed.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

enum {
	SIDEWAYS_STEP = 20
};

static int page_rows(const struct view *view)
{
	if (view->type->is_terminal)
		return max_int(1, view->area.height - 1);
	return max_int(1, view->type->columns ? view->list.area.height : view->pager.height - 1);
}

void go_up(struct view *view)
{
	view_move(view, -1);
}

void go_down(struct view *view)
{
	view_move(view, 1);
}

void go_page_up(struct view *view)
{
	view_move(view, -page_rows(view));
}

void go_page_down(struct view *view)
{
	view_move(view, page_rows(view));
}

void go_half_up(struct view *view)
{
	view_move(view, -(page_rows(view) + 1) / 2);
}

void go_half_down(struct view *view)
{
	view_move(view, (page_rows(view) + 1) / 2);
}

void go_first(struct view *view)
{
	if (view->type->scroll)
		view_move(view, -INT_MAX / 2);
	view_move_to(view, 0);
	pager_to_start(&view->pager);
	if (view->feed)
		feed_reload(view->feed);
}

void go_last(struct view *view)
{
	if (view->type->scroll)
		view_move(view, INT_MAX / 2);
	view_move_to(view, view->list.count - 1);
	pager_to_end(&view->pager);
	if (view->feed)
		feed_to_oldest(view->feed);
}

void go_left(struct view *view)
{
	view->pager.shift = max_int(0, view->pager.shift - SIDEWAYS_STEP);
}

void go_right(struct view *view)
{
	view->pager.shift = min_int(INT_MAX / 2, view->pager.shift + SIDEWAYS_STEP);
}

bool is_on_top_level(struct view *view)
{
	return !view->console->depth && !view->console->zoomed;
}

bool can_go_back(struct view *view)
{
	return !is_on_top_level(view) || view->query.text.len || json_array_size(view->list.marks);
}

void go_back(struct view *view)
{
	if (view->query.text.len)
		query_clear(view);
	else if (json_array_size(view->list.marks))
		json_array_clear(view->list.marks);
	else
		go_away(view);
}

void go_away(struct view *view)
{
	if (view->console->depth)
		console_close(view);
	else
		view->console->zoomed = false;
}

static void cycle_panes(struct console *console, unsigned step)
{
	enum pane pane = console->focus;

	do
		pane = (pane + step) % PANE_COUNT;
	while (pane != console->focus && !console_shows_pane(console, pane));
	console_focus(console, pane);
}

void go_to_next_pane(struct view *view)
{
	cycle_panes(view->console, 1);
}

void go_to_previous_pane(struct view *view)
{
	cycle_panes(view->console, PANE_COUNT - 1);
}

void go_to_vms(struct view *view)
{
	console_focus(view->console, PANE_VMS);
}

void go_to_approvals(struct view *view)
{
	console_focus(view->console, PANE_APPROVALS);
}

void go_to_prompt(struct view *view)
{
	console_focus(view->console, PANE_RUN);
}

void go_to_history(struct view *view)
{
	console_focus(view->console, PANE_HISTORY);
}

void query_start(struct view *view)
{
	view->querying = true;
	/* A filter is refined; a search is replaced. */
	if (!view->type->columns) {
		editor_set(&view->query, "");
		view_apply_query(view);
	}
}

void query_keep(struct view *view)
{
	view->querying = false;
}

void query_clear(struct view *view)
{
	view->querying = false;
	editor_set(&view->query, "");
	view_apply_query(view);
}

bool has_search(struct view *view)
{
	return view->pager.needle;
}

void search_next(struct view *view)
{
	replace_string(&view->problem, pager_search_again(&view->pager, 1) ? NULL : "No match.");
}

void search_previous(struct view *view)
{
	replace_string(&view->problem, pager_search_again(&view->pager, -1) ? NULL : "No match.");
}

void toggle_mark(struct view *view)
{
	list_toggle_mark(&view->list, list_selected(&view->list));
	view_move(view, 1);
}

bool is_unwrapped(struct view *view)
{
	return view->pager.unwrapped;
}

bool can_unwrap(struct view *view)
{
	return !(view->contexts & IN_REQUEST);
}

void toggle_wrap(struct view *view)
{
	view->pager.unwrapped = !view->pager.unwrapped;
	view->pager.shift = 0;
	if (view->pager.unwrapped)
		hint_add(&view->console->message, view->console,
		         "Long lines are not wrapped: {left} and {right} scroll.");
}

void toggle_zoom(struct view *view)
{
	view->console->zoomed = !view->console->zoomed;
}

void toggle_mouse(struct view *view)
{
	bool on = view->console->preferences.mouse = !view->console->preferences.mouse;

	terminal_set_mouse(on);
	console_say(view->console, FACE_TEXT, "%s",
	            on ? "The mouse is on. Most terminals still select text with Shift held."
	               : "The mouse is off.");
}

void accept_view(struct view *view)
{
	if (view->type->accept)
		view->type->accept(view);
}

void reject_view(struct view *view)
{
	if (view->type->reject)
		view->type->reject(view);
	else
		console_close(view);
}

void redraw_screen(UNUSED struct view *view)
{
	terminal_reset();
}

void suspend_console(UNUSED struct view *view)
{
	terminal_suspend();
}

static void quit(struct view *view, UNUSED const json_t *subject)
{
	view->console->quitting = true;
}

void quit_console(struct view *view)
{
	const struct shells *shells = &view->console->shells;
	size_t tunnels = tunnels_count(view->console->tunnels);

	if (!shells->count && !tunnels) {
		quit(view, NULL);
		return;
	}

	const char *title =
		shells->count ? "Quit, and end your shells?" : "Quit, and close your tunnels?";
	struct view *dialog = dialog_confirm_then(view->console, title, NULL, quit);

	for (size_t i = 0; i < shells->count; i++)
		dialog_say(dialog, "A shell on %s %s.", shell_target(shells->open[i]),
		           shell_is_held(shells->open[i]) ? "waits for approval" : "is open");
	if (tunnels)
		dialog_say(dialog, "Quitting closes %zu tunnel%s. Another needs a new approval.",
		           tunnels, plural((int64_t)tunnels));
}

bool has_subject(struct view *view)
{
	return view_subject(view);
}

bool is_unrestricted(struct view *view)
{
	return !view->console->preferences.restricted;
}
