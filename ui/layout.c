/* Composes a frame: the header, the panes or a screen, dialogs, the hint and the key bar. */
#include <stdlib.h>

#include "ui/app.h"
#include "ui/views/tunnels.h"
#include "ui/views/views.h"

enum {
	LEAST_WIDTH = 30,
	LEAST_HEIGHT = 10,
	ALL_PANES_WIDTH = 80,
	ALL_PANES_HEIGHT = 24,
	WIDE = 140,
	SESSIONS_FROM_WIDTH = 60,
	SHELLS_WIDTH = 40,
	TUNNELS_WIDTH = 30,
	DIALOG_WIDTH = 78,
	MOST_MESSAGE_ROWS = 5,
	WHEEL_ROWS = 3,
};

static void add_shells(struct console *console, struct rich *out)
{
	struct buf keys = {0};

	action_key_names(action_named("shell-return"), console_active_view(console), &keys);
	rich_addf(out, FACE_HEADER, "%zu shell%s (%s)  ", console->shells.count,
	          plural((int64_t)console->shells.count), buf_str(&keys));
	buf_free(&keys);
}

static void add_service_state(struct console *console, int width, struct rich *out)
{
	const json_t *status = console->status;
	int waiting = queue_waiting(console);

	if (!console->online) {
		if (status || console->link.problem.reason)
			rich_adds(out, FACE_ALERT, " DISCONNECTED ");
		else
			rich_adds(out, FACE_HEADER, "connecting ");
		return;
	}
	if (waiting) {
		rich_addf(out, FACE_ALERT, " %d waiting ", waiting);
		rich_adds(out, FACE_HEADER, "  ");
	}
	if (console->shells.count)
		add_shells(console, out);
	tunnels_summarise(console, out);
	if (tunnels_count(console->tunnels))
		width -= TUNNELS_WIDTH;
	if (width >= SESSIONS_FROM_WIDTH + (console->shells.count ? SHELLS_WIDTH : 0))
		rich_addf(out, FACE_HEADER, "sessions %d/%d  queue %d  ",
		          (int)field_int(status, "sessions_running", 0),
		          (int)field_int(status, "sessions_max", 0),
		          (int)field_int(status, "queued", 0));
	if (field_bool(status, "tools_enabled"))
		rich_adds(out, FACE_HEADER, "tools on ");
	else
		rich_adds(out, FACE_ALERT, " TOOLS OFF ");
}

static void draw_header(struct console *console, struct rect line)
{
	struct rich left = {0}, right = {0};
	const json_t *roles = json_object_get(console->status, "roles");

	rich_addf(&left, FACE_HEADER, " sandboxvm  %s", console_user(console));
	if (json_array_size(roles)) {
		rich_adds(&left, FACE_HEADER, " (");
		render_value(&left, FACE_HEADER, roles);
		rich_adds(&left, FACE_HEADER, ") ");
	}
	add_service_state(console, line.width, &right);
	draw_fill(line, FACE_HEADER, " ");

	draw_rich_right(&line, &right, FACE_TEXT);
	draw_rich(&line, &left, FACE_TEXT);
	rich_free(&left);
	rich_free(&right);
}

static void add_key(struct rich *bar, const struct action *action, struct view *view, int room)
{
	uint32_t key = action->label ? action_working_key(action, view) : 0;
	struct rich entry = {0};

	if (!key)
		return;
	rich_addf(&entry, FACE_KEY, " %s", key_name(key).text);
	rich_addf(&entry, FACE_TEXT, " %s ", action->label);
	if (rich_width(bar) + rich_width(&entry) <= room)
		rich_append(bar, &entry);
	rich_free(&entry);
}

static void draw_key_bar(struct view *view, struct rect line)
{
	const struct action *help = action_named("help");
	struct rich left = {0}, right = {0};

	/* The way out and the way to the other keys come last in the table, and are never cut. */
	for (const struct action *action = help; action < actions + action_count; action++)
		add_key(&right, action, view, line.width);
	draw_rich_right(&line, &right, FACE_TEXT);
	for (const struct action *action = actions; action < help; action++)
		add_key(&left, action, view, line.width);
	draw_rich(&line, &left, FACE_TEXT);
	rich_free(&left);
	rich_free(&right);
}

static void draw_framed(struct view *view, struct rect area, bool sides)
{
	struct console *console = view->console;
	bool focused = view_has_keys(view);
	struct frame frame = {.heavy = focused, .sides = sides, .face = FACE_BORDER};
	enum face title_face = FACE_TITLE;

	if (view->alarming) {
		frame.face = FACE_ERROR;
		title_face = FACE_ALERT;
	} else if (focused) {
		frame.face = title_face = FACE_FOCUS;
	}
	for (enum pane pane = 0; pane < PANE_COUNT; pane++)
		if (console->panes[pane] == view)
			rich_addf(&frame.title, FACE_KEY, "%d ", pane + 1);
	rich_adds(&frame.title, title_face, view->title);
	view->area = area;

	struct rect inside = draw_frame_edges(area, &frame);

	view_draw(view, view->type->height ? rect_inset(inside, 0, 1) : inside);
	/* Only now is it known how much of the content fits. */
	view_caption(view, &frame.caption);
	draw_frame_titles(area, &frame);
}

static int rows_wanted(const struct view *view, int least, int most)
{
	return clamp_int(view->list.count + 3 + (view->querying || view->query.text.len), least,
	                 most);
}

/*
 * History always has the full width, which lets a terminal scroll it cheaply. The pane with the
 * keys takes room from the others.
 */
static void arrange_panes(const struct console *console, struct rect body, struct rect *areas)
{
	struct view *const *panes = console->panes;
	bool runs = console_shows_pane(console, PANE_RUN), reading = console->focus == PANE_HISTORY;
	int height = body.height;

	if (runs && body.width >= WIDE) {
		areas[PANE_HISTORY] = rect_take_bottom(&body, reading ? height / 2 : height / 3);

		struct rect side = rect_take_left(&body, clamp_int(body.width / 3, 50, 76));

		areas[PANE_APPROVALS] = rect_take_bottom(
			&side, rows_wanted(panes[PANE_APPROVALS], 6, side.height / 2));
		areas[PANE_VMS] = side;
		areas[PANE_RUN] = body;
		return;
	}

	int most = console->focus <= PANE_APPROVALS ? height * 9 / 20 : height * 2 / 7;
	struct rect top =
		rect_take_top(&body, max_int(rows_wanted(panes[PANE_VMS], 5, most),
	                                     rows_wanted(panes[PANE_APPROVALS], 5, most)));

	int width = console->focus == PANE_APPROVALS ? 0 : vms_width_wanted(panes[PANE_VMS]);

	areas[PANE_VMS] = rect_take_left(&top, clamp_int(width, top.width / 2, top.width * 7 / 10));
	areas[PANE_APPROVALS] = top;
	if (runs)
		areas[PANE_RUN] = rect_take_top(
			&body, reading ? height / 4 : body.height - max_int(5, height / 4));
	areas[PANE_HISTORY] = body;
}

static void draw_no_role(struct console *console, struct rect body)
{
	struct rich text = {0};

	rich_paragraph(&text, FACE_TEXT,
	               "%s has no role on this service, so there is nothing to show. An "
	               "administrator can give you one:",
	               console_user(console));
	rich_newline(&text);
	rich_addf(&text, FACE_COMMAND, "    sandboxvm role grant %s operator",
	          console_user(console));
	draw_wrapped(rect_inset(body, 2, 2), &text);
	rich_free(&text);
}

static void draw_panes(struct console *console, struct rect body, bool roomy)
{
	struct rect areas[PANE_COUNT] = {0};

	if (!console_shows_pane(console, console->focus)) {
		draw_no_role(console, body);
	} else if (console->zoomed || !roomy) {
		draw_framed(console->panes[console->focus], body, false);
	} else {
		arrange_panes(console, body, areas);
		for (enum pane pane = 0; pane < PANE_COUNT; pane++)
			if (console_shows_pane(console, pane))
				draw_framed(console->panes[pane], areas[pane], true);
	}
}

static void draw_dialog(struct view *view, struct rect body)
{
	struct rect area = {.width = min_int(body.width, DIALOG_WIDTH)};

	area.height = min_int(body.height, view->type->height(view, area.width - 4) + 2);
	area.x = body.x + (body.width - area.width) / 2;
	area.y = body.y + (body.height - area.height) / 3;
	/* A column of what lies behind would only be clutter. */
	if (body.width - area.width < 8) {
		area.x = body.x;
		area.width = body.width;
	}
	draw_framed(view, area, true);
}

/* Returns whether there is a message. No message hides that keys were dropped. */
static bool compose_message(const struct console *console, struct rich *out)
{
	if (console->typing.notice)
		rich_paragraph(out, FACE_WARNING, "%s", console->typing.notice);
	rich_append(out, &console->message);
	return out->bytes.len;
}

static void compose_hint(struct console *console, struct rich *out)
{
	struct view *view = console_active_view(console);

	if (compose_message(console, out))
		return;
	rich_hang(out, true);
	if (!console->online && console->status)
		rich_adds(out, FACE_ERROR,
		          "The service stopped. Reconnecting; what you typed is kept.");
	else if (!console->link.calls.client && console->link.problem.reason)
		rich_adds(out, FACE_ERROR, console->link.problem.message);
	else if (view->problem)
		rich_adds(out, FACE_ERROR, view->problem);
	else if (view->type->hint)
		view->type->hint(view, out);
	if (!rich_width(out) && !console->depth && console->online)
		guide_suggest(console, out);
}

static size_t find_first_dialog(const struct console *console)
{
	size_t first = console->depth;

	while (first && console->stack[first - 1]->type->height)
		first--;
	return first;
}

static void draw_status_line(struct view *view, struct rect line)
{
	struct rich status = {0}, keys = {0};

	view_caption(view, &status);
	rich_adds(&keys, FACE_TEXT, " ");
	view->type->hint(view, &keys);
	rich_adds(&keys, FACE_TEXT, " ");
	draw_fill(line, FACE_HEADER, " ");
	/* Someone who is typing in a shell has no other way out. */
	if (view->contexts & IN_SHELL)
		draw_rich_right(&line, &keys, FACE_HEADER);
	draw_rich(&line, &status, FACE_TEXT);
	if (!(view->contexts & IN_SHELL) && rich_width(&keys) <= line.width)
		draw_rich_right(&line, &keys, FACE_HEADER);
	else if (!(view->contexts & IN_SHELL))
		draw_rich(&line, &keys, FACE_HEADER);
	rich_free(&status);
	rich_free(&keys);
}

/* Messages and dialogs lie over a terminal, whose size they must not change. */
static void draw_terminal(struct console *console, size_t first_dialog, struct rect screen)
{
	struct view *view = console->stack[first_dialog - 1],
		    *active = console_active_view(console);
	struct rect line = rect_take_bottom(&screen, 1);
	struct rich words = {0};

	view->area = screen;
	view_draw(view, screen);
	if (active == view)
		draw_status_line(view, line);
	else
		draw_key_bar(active, line);
	if (!compose_message(console, &words) && active->problem)
		rich_paragraph(&words, FACE_ERROR, "%s", active->problem);
	if (words.bytes.len) {
		int rows = draw_wrapped((struct rect){.width = screen.width - 2}, &words);
		struct rect below = rect_take_bottom(&screen, min_int(rows, MOST_MESSAGE_ROWS));

		draw_fill(below, FACE_TEXT, " ");
		draw_wrapped(rect_inset(below, 0, 1), &words);
	}
	for (size_t i = first_dialog; i < console->depth; i++)
		draw_dialog(console->stack[i], screen);
	rich_free(&words);
}

static void draw_body(struct console *console, struct rect screen, bool roomy)
{
	struct rich hint = {0};
	size_t first_dialog = find_first_dialog(console);

	compose_hint(console, &hint);

	int rows = draw_wrapped((struct rect){.width = screen.width - 2}, &hint);
	struct rect below = rect_take_bottom(
		&screen, clamp_int(rows, 1, min_int(MOST_MESSAGE_ROWS, screen.height / 4)));

	if (first_dialog)
		draw_framed(console->stack[first_dialog - 1], screen, false);
	else
		draw_panes(console, screen, roomy);
	for (size_t i = first_dialog; i < console->depth; i++)
		draw_dialog(console->stack[i], screen);
	/* A hint may depend on what was just drawn. */
	rich_free(&hint);
	compose_hint(console, &hint);
	draw_wrapped(rect_inset(below, 0, 1), &hint);
	rich_free(&hint);
}

void console_draw(struct console *console)
{
	struct rect screen = terminal_begin_frame();
	bool roomy = screen.width >= ALL_PANES_WIDTH && screen.height >= ALL_PANES_HEIGHT;
	size_t first_dialog = find_first_dialog(console);

	for (enum pane pane = 0; pane < PANE_COUNT; pane++)
		console->panes[pane]->area = (struct rect){0};
	console->too_small = screen.width < LEAST_WIDTH || screen.height < LEAST_HEIGHT;
	if (console->too_small) {
		struct rich notice = {0};

		rich_paragraph(&notice, FACE_TEXT,
		               "Too small: the console needs %dx%d. Ctrl-C quits.", LEAST_WIDTH,
		               LEAST_HEIGHT);
		draw_wrapped(screen, &notice);
		rich_free(&notice);
	} else if (first_dialog && console->stack[first_dialog - 1]->type->is_terminal) {
		draw_terminal(console, first_dialog, screen);
	} else {
		struct rect bar = rect_take_bottom(&screen, 1);

		draw_header(console, rect_take_top(&screen, 1));
		draw_body(console, screen, roomy);
		draw_key_bar(console_active_view(console), bar);
	}
	terminal_end_frame();
}

void console_click(struct console *console, const struct key *key)
{
	struct view *view = console_active_view(console);

	for (enum pane pane = 0; pane < PANE_COUNT && !console->depth; pane++) {
		if (!rect_holds(console->panes[pane]->area, key->y, key->x))
			continue;
		view = console->panes[pane];
		if (key->code == K_CLICK)
			console_focus(console, pane);
	}
	if (key->code != K_CLICK)
		view_move(view, key->code == K_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
	else if (view->type->columns && rect_holds(view->list.area, key->y, key->x))
		view_move_to(view, view->list.top + key->y - view->list.area.y);
}
