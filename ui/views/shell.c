/* A shell's screen. Every key goes to the shell but one, which lends the keys to the console. */
#include "ui/views/shell.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/present/comment.h"
#include "protocol/target.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

enum {
	MINUTE_MS = 60 * 1000,
	WARNING_MS = 5 * MINUTE_MS,
};

struct shell_screen {
	struct shell *shell;
	bool in_menu;
};

static const struct view_type shell_view;

static struct shell *shell_of(const struct view *view)
{
	return ((const struct shell_screen *)view->state)->shell;
}

static void choose_contexts(struct view *view)
{
	const struct shell_screen *screen = view->state;

	if (shell_is_over(screen->shell))
		view->contexts = IN_SHELL_OVER | IN_SCROLL;
	else if (shell_is_held(screen->shell))
		view->contexts = IN_SHELL_HELD;
	else if (screen->in_menu)
		view->contexts = IN_SHELL_MENU | IN_SCROLL | IN_GLOBAL;
	else
		view->contexts = IN_SHELL;
}

/* Anywhere else, what is typed next would be hotkeys, so the screen waits for Enter. */
static bool goes_back_to_prompt(const struct view *view)
{
	const struct shell *shell = shell_of(view);

	if (!view_has_keys(view) || !(view->parent->contexts & IN_PROMPT))
		return false;
	return shell->was_typed_in && field_is(shell->follower.run, "status", "succeeded");
}

static void follow_shell(void *viewer)
{
	struct view *view = viewer;

	choose_contexts(view);
	if (!shell_is_over(shell_of(view)) || !goes_back_to_prompt(view))
		return;
	/* The q that ended a pager was not the start of a word. */
	view->console->typing.typed_at = 0;
	console_say(view->console, FACE_TEXT, "The shell on %s has ended.",
	            shell_target(shell_of(view)));
	console_close(view);
}

static void show(struct shell *shell)
{
	if (shell->viewer)
		console_close(shell->viewer);

	struct view *view = console_open(shell->console, &shell_view, NULL);

	((struct shell_screen *)view->state)->shell = shell;
	shell->viewer = view;
	shell->changed = follow_shell;
	shell_make_latest(shell);
	choose_contexts(view);
}

void shell_open(struct console *console, json_t *params)
{
	const char *directory = prompt_directory(console, field_text(params, "name"));

	if (directory)
		set_bytes(params, "cwd", directory, strlen(directory));
	console_add_ticket(console, params);

	struct shell *shell = shell_start(console, params);

	if (shell)
		show(shell);
}

bool shell_resume(struct console *console, const char *target, bool write)
{
	for (size_t i = console->shells.count; i--;) {
		struct shell *shell = console->shells.open[i];

		if (!text_equal(shell_target(shell), target) || shell_is_over(shell))
			continue;
		if (field_bool(shell->params, "write") == write &&
		    !field_given(shell->params, "command")) {
			show(shell);
			return true;
		}
	}
	return false;
}

static void draw_waiting(const struct shell *shell, struct rect area)
{
	const json_t *request = shell->follower.approval;
	struct rich text = {0};

	rich_paragraph(&text, FACE_WARNING, "The shell on %s waits for approval as request %s.",
	               shell_target(shell), field_text_or(request, "id", ""));
	rich_newline(&text);
	render_detail(&text, "Held because", request, "why", render_field);
	render_detail(&text, "Your reason", request, "justification", render_field);
	render_detail(&text, "Expires", request, "expires_at", render_clock);
	render_detail(&text, "Latest comment", comment_latest(request), "text", render_field);
	rich_newline(&text);
	rich_hang(&text, true);
	hint_add(
		&text, shell->console,
		"The shell opens here once it is approved. Until then, what you type is ignored. ");
	hint_add(&text, shell->console,
	         field_bool(request, "can_decide")
	                 ? "{shell-request} opens the request, to decide it."
	                 : "{shell-request} shows the request and any comments.");
	draw_wrapped(rect_inset(area, 1, 2), &text);
	rich_free(&text);
}

static void draw_end(const struct shell *shell, struct rect *area)
{
	struct rich text = {0};

	rich_hang(&text, true);
	rich_adds(&text, FACE_TITLE, shell->link.is_open ? "The shell has ended: " : "No shell: ");
	shell_explain_end(shell, &text);
	draw_wrapped(
		rect_take_bottom(area, draw_wrapped((struct rect){.width = area->width}, &text)),
		&text);
	rich_free(&text);
}

static void shell_draw(struct view *view, struct rect area)
{
	struct shell *shell = shell_of(view);

	shell_fit(shell, area);
	if (shell_is_over(shell))
		draw_end(shell, &area);
	if (shell_is_held(shell))
		draw_waiting(shell, area);
	else
		emulator_draw(shell->emulator, area,
		              view_has_keys(view) && view->contexts & IN_SHELL);
}

void render_shell_mode(struct rich *out, const json_t *run)
{
	const char *target = field_text_or(run, "vm", "");

	rich_addf(out, FACE_HEADER, " %s %s ", target, SYMBOL_DOT);
	if (field_bool(run, "guarded"))
		rich_adds(out, FACE_HEADER, "read-only");
	else
		rich_adds(out, text_starts_with(target, BOX_PREFIX) ? FACE_HEADER : FACE_ALERT,
		          "write");
}

void render_shell_tag(struct rich *out, const json_t *record)
{
	const char *command = field_text_or(record, "command", "");

	if (field_is(record, "kind", "shell") && !text_starts_with(command, "interactive shell"))
		rich_adds(out, FACE_WARNING, "(shell) ");
}

static void add_time_left(struct console *console, const json_t *run, struct rich *out)
{
	int64_t left = field_time(run, "started_at") + field_int(run, "timeout_seconds", 0) * 1000 -
	               clock_wall_ms();

	if (left <= 0)
		return;
	rich_addf(out, FACE_HEADER, " %s ", SYMBOL_DOT);
	rich_addf(out, left > WARNING_MS ? FACE_HEADER : FACE_ALERT, "%lld min left",
	          (long long)(left + MINUTE_MS - 1) / MINUTE_MS);
	console_wake_in(console, (left - 1) % MINUTE_MS + 1);
}

static void shell_caption(struct view *view, struct rich *out)
{
	const struct shell *shell = shell_of(view);
	const json_t *run = shell->follower.run;
	int scrolled = emulator_scrolled(shell->emulator);

	if (!field_is(run, "status", "running") || shell_is_over(shell)) {
		const char *state = shell_is_held(shell) ? "waiting for approval" : "opening";

		rich_addf(out, FACE_HEADER, " %s %s %s", shell_target(shell), SYMBOL_DOT,
		          shell_is_over(shell) ? "ended" : state);
		return;
	}
	render_shell_mode(out, run);
	if (scrolled)
		rich_addf(out, FACE_HEADER, " %s %d up", SYMBOL_DOT, scrolled);
	if (!(view->contexts & IN_SHELL))
		return;
	rich_addf(out, FACE_HEADER, " %s recorded", SYMBOL_DOT);
	add_time_left(view->console, run, out);
	if (queue_next(view->console)) {
		rich_adds(out, FACE_HEADER, "  ");
		rich_adds(out, FACE_ALERT, " a request waits ");
	}
}

static void shell_hint(struct view *view, struct rich *out)
{
	const char *words = "{shell-menu} menu";

	if (view->contexts & IN_SHELL_OVER)
		words = "{shell-close} back to the console";
	else if (view->contexts & IN_SHELL_HELD)
		words = "{shell-withdraw} withdraw  {shell-leave} console";
	else if (view->contexts & IN_SHELL_MENU)
		words = "{shell-type} type  {back} console  {page-up} scroll  {shell-end} end  "
			"{help} help";
	hint_add(out, view->console, words);
}

static bool shell_key(struct view *view, const struct key *key)
{
	const struct action *action = action_for_key(view, key->code);

	/* Whoever goes on typing at a shell that has ended must not end up in the console. */
	if (view->contexts & IN_SHELL_OVER && !action && key_is_printable(key->code))
		view->console->typing.drop_until = clock_steady_ms() + TYPING_DROP_MS;
	if (action || !(view->contexts & IN_SHELL))
		return false;
	shell_press(shell_of(view), key);
	return true;
}

static void shell_scroll(struct view *view, int rows)
{
	emulator_scroll(shell_of(view)->emulator, rows);
}

static void shell_leave_screen(struct view *view)
{
	struct shell *shell = shell_of(view);

	shell->viewer = NULL;
	emulator_scroll(shell->emulator, emulator_scrolled(shell->emulator));
	if (shell_is_over(shell))
		shell_finish(shell);
}

static const struct view_type shell_view = {
	.state_size = sizeof(struct shell_screen),
	.is_terminal = true,
	.close = shell_leave_screen,
	.draw = shell_draw,
	.caption = shell_caption,
	.hint = shell_hint,
	.key_pressed = shell_key,
	.scroll = shell_scroll,
};

void shell_show_menu(struct view *view)
{
	((struct shell_screen *)view->state)->in_menu = true;
	choose_contexts(view);
}

void shell_type(struct view *view)
{
	struct shell_screen *screen = view->state;

	screen->in_menu = false;
	emulator_scroll(screen->shell->emulator, emulator_scrolled(screen->shell->emulator));
	choose_contexts(view);
}

void shell_send_escape(struct view *view)
{
	shell_type(view);
	shell_press(shell_of(view), &(struct key){.code = K_CTRL(']'), .text = "\035", .len = 1});
}

/* The one that was shown longest ago, so that all get their turn. */
static struct shell *next_shell(const struct view *view)
{
	const struct shells *shells = &view->console->shells;

	for (size_t i = 0; i < shells->count; i++)
		if (!shell_is_over(shells->open[i]) && shells->open[i] != shell_of(view))
			return shells->open[i];
	return NULL;
}

bool shell_has_others(struct view *view)
{
	return next_shell(view);
}

void shell_show_next(struct view *view)
{
	struct shell *next = next_shell(view);

	console_close(view);
	show(next);
}

static bool end_shell(struct view *view, UNUSED const json_t *subject, UNUSED const char *answer,
                      UNUSED struct error *err)
{
	shell_interrupt(shell_of(view));
	return true;
}

void shell_end(struct view *view)
{
	struct view *dialog = dialog_confirm(view->console, "End this shell?", NULL, end_shell);

	dialog_say(dialog, "Whatever runs in it on %s is stopped.", shell_target(shell_of(view)));
}

void shell_show_request(struct view *view)
{
	request_open(view->console, field_text(shell_of(view)->follower.approval, "id"));
}

void shell_withdraw(struct view *view)
{
	shell_interrupt(shell_of(view));
}

/* One that has ended is only there until its screen closes. */
static struct shell *latest_shell(const struct shells *shells)
{
	for (size_t i = shells->count; i--;)
		if (!shell_is_over(shells->open[i]))
			return shells->open[i];
	return NULL;
}

bool shell_can_return(struct view *view)
{
	return latest_shell(&view->console->shells);
}

void shell_return(struct view *view)
{
	show(latest_shell(&view->console->shells));
}
