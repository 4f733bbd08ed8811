#include "ui/app.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/views/views.h"

static const struct view_type *const pane_types[PANE_COUNT] = {
	[PANE_VMS] = &vms_view,
	[PANE_APPROVALS] = &queue_view,
	[PANE_RUN] = &prompt_view,
	[PANE_HISTORY] = &history_view,
};

bool console_may(const struct console *console, unsigned permissions)
{
	return console->permissions & permissions;
}

const char *console_user(const struct console *console)
{
	return field_text_or(console->status, "user", "");
}

void console_add_ticket(const struct console *console, json_t *params)
{
	if (console->ticket)
		set_text(params, "ticket", console->ticket);
}

struct view *console_active_view(const struct console *console)
{
	return console->depth ? console->stack[console->depth - 1] : console->panes[console->focus];
}

bool console_shows_pane(const struct console *console, enum pane pane)
{
	return !console->status || console_may(console, pane_types[pane]->needs);
}

void console_focus(struct console *console, enum pane pane)
{
	if (console->depth)
		console_close(console->stack[0]);
	console->panes[console->focus]->querying = false;
	console->focus = pane;
	if (pane == PANE_RUN)
		prompt_start_typing(console->panes[pane]);
}

struct view *console_open(struct console *console, const struct view_type *type, json_t *subject)
{
	if (console->depth == MAX_OPEN_VIEWS) {
		view_free(console->stack[0]);
		memmove(console->stack, console->stack + 1,
		        --console->depth * sizeof(*console->stack));
		console->stack[0]->parent = console->panes[console->focus];
	}

	struct view *view = view_new(console, type, subject);

	view->parent = console_active_view(console);
	console->stack[console->depth++] = view;
	view_refresh(view);
	return view;
}

void console_close(struct view *view)
{
	struct console *console = view->console;

	for (bool found = false; !found && console->depth;) {
		struct view *top = console->stack[--console->depth];

		found = top == view;
		view_free(top);
	}
}

void console_say(struct console *console, enum face face, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = xvasprintf(format, args);

	va_end(args);
	rich_free(&console->message);
	rich_paragraph(&console->message, face, "%s", text);
	free(text);
}

void console_report(struct console *console, const char *done, const json_t *reply)
{
	struct strlist sentences = {0};

	strlist_add(&sentences, done);
	field_list(reply, "warnings", &sentences);

	char *text = strlist_join(&sentences, " ");

	console_say(console, sentences.len > 1 ? FACE_WARNING : FACE_OK, "%s", text);
	strlist_free(&sentences);
	free(text);
}

struct background_call {
	struct console *console;
	char *done;
};

static void report_request(void *owner, const struct message *message)
{
	struct background_call *request = owner;

	if (!message_ends_call(message))
		return;
	if (message->type == MESSAGE_FAILURE)
		console_say(request->console, FACE_ERROR, "%s", message_problem(message));
	else
		console_report(request->console, request->done, message->json);
	free(request->done);
	free(request);
}

void console_request(struct console *console, const char *method, json_t *params, const char *done,
                     ...)
{
	struct background_call *request = xmalloc(sizeof(*request));
	va_list args;

	va_start(args, done);
	*request = (struct background_call){console, xvasprintf(done, args)};
	va_end(args);
	calls_start(&console->link.calls, method, params, report_request, request);
}

void console_wake_in(struct console *console, int64_t ms)
{
	int64_t at = clock_steady_ms() + ms;

	if (!console->wake_at || at < console->wake_at)
		console->wake_at = at;
}

bool console_use_theme(struct console *console, const char *name, struct error *err)
{
	struct theme theme;

	if (!theme_load(&theme, name, console->preferences.theme_directory, err))
		return false;
	/* The other themes tell a selected row by colours that would not be shown. */
	if (!terminal_has_colour() && !theme_load(&theme, "mono", NULL, err))
		return false;
	terminal_set_theme(&theme);
	replace_string(&console->preferences.theme, name);
	return true;
}

static void refresh_views(struct console *console)
{
	for (enum pane pane = 0; pane < PANE_COUNT; pane++)
		if (console_shows_pane(console, pane))
			view_refresh(console->panes[pane]);
	for (size_t i = 0; i < console->depth; i++)
		view_refresh(console->stack[i]);
}

static unsigned permissions_in(const json_t *status)
{
	struct strlist names = {0};
	unsigned permissions = 0;

	field_list(status, "permissions", &names);
	for (size_t bit = 0; bit < ARRAY_LEN(permission_names); bit++)
		if (strlist_has(&names, permission_names[bit]))
			permissions |= 1U << bit;
	strlist_free(&names);
	return permissions;
}

/* Puts away what the user may no longer see, and starts each role where its work is. */
static void fit_to_rights(struct console *console, bool first, unsigned before)
{
	for (size_t i = 0; i < console->depth; i++) {
		unsigned needs = console->stack[i]->type->needs;

		if (needs && !console_may(console, needs))
			console_close(console->stack[i]);
	}
	if (!console_may(console, PERM_EXEC) && (!before || console->focus == PANE_RUN))
		console->focus = console_may(console, PERM_APPROVE) ? PANE_APPROVALS : PANE_HISTORY;
	if (!first)
		console_say(console, FACE_WARNING, "Your roles have changed.");
}

static bool differ_in(const json_t *a, const json_t *b, const char *flag)
{
	return field_bool(a, flag) != field_bool(b, flag);
}

static void take_status(struct console *console, json_t *status)
{
	unsigned before = console->permissions;
	bool first = !console->status, was_online = console->online;
	bool deciders_changed = differ_in(console->status, status, "allow_self_approval") ||
	                        differ_in(console->status, status, "tools_enabled");

	json_decref(console->status);
	console->status = json_incref(status);
	console->permissions = permissions_in(status);
	console->online = true;
	if (!was_online && !first)
		console_say(console, FACE_OK, "Reconnected to the service.");
	if (console->permissions != before)
		fit_to_rights(console, first, before);
	if (!was_online || console->permissions != before)
		refresh_views(console);
	else if (deciders_changed && console_shows_pane(console, PANE_APPROVALS))
		view_refresh(console->panes[PANE_APPROVALS]);
}

static void take_event(void *owner, const struct message *message)
{
	struct console *console = owner;
	const json_t *event = message->json;

	if (message->type != MESSAGE_ITEM) {
		console->online = false;
		rich_free(&console->message);
		if (!field_is(event, "reason", "service_unavailable"))
			console_say(console, FACE_ERROR, "%s", message_problem(message));
		return;
	}
	if (field_is(event, "event", "status"))
		take_status(console, json_object_get(event, "status"));
	if (field_is(event, "event", "resync"))
		refresh_views(console);
	for (enum pane pane = 0; pane < PANE_COUNT; pane++)
		view_event(console->panes[pane], event);
	for (size_t i = 0; i < console->depth; i++)
		view_event(console->stack[i], event);
}

void console_init(struct console *console)
{
	const char *ticket = getenv("SANDBOXVM_TICKET");
	struct error err;
	struct theme theme;

	*console = (struct console){.ticket = ticket && *ticket ? xstrdup(ticket) : NULL};
	if (!preferences_load(&console->preferences, &err))
		rich_paragraph(&console->message, FACE_ERROR, "%s Using the default preferences.",
		               err.message);
	if (!console_use_theme(console, console->preferences.theme, &err)) {
		rich_paragraph(&console->message, FACE_ERROR, "%s Using the default theme.",
		               err.message);
		replace_string(&console->preferences.theme, "default");
		if (theme_load(&theme, terminal_has_colour() ? "default" : "mono", NULL, &err))
			terminal_set_theme(&theme);
	}
	if (console->preferences.mouse)
		terminal_set_mouse(true);
	for (enum pane pane = 0; pane < PANE_COUNT; pane++)
		console->panes[pane] = view_new(console, pane_types[pane], NULL);
	console->tunnels = tunnels_new();
	link_open(&console->link, take_event, console);
}

void console_free(struct console *console)
{
	calls_forget(&console->link.calls, console);
	if (console->depth)
		console_close(console->stack[0]);
	for (enum pane pane = 0; pane < PANE_COUNT; pane++)
		view_free(console->panes[pane]);
	shells_free(&console->shells);
	tunnels_free(console->tunnels);
	link_close(&console->link);
	preferences_free(&console->preferences);
	rich_free(&console->message);
	json_decref(console->status);
	json_decref(console->known_boxes);
	free(console->ticket);
	free(console->chosen_boxes);
}
