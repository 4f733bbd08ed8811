#include "ui/views/dialog.h"

struct dialog {
	dialog_answered *answered;
	void (*then)(struct view *parent, const json_t *subject);
	struct editor answer;
};

bool decision_is_deliberate(struct view *view)
{
	struct console *console = view->console;

	if (!view->drawn || !console->key_is_deliberate) {
		console_say(console, FACE_WARNING,
		            "That key was pasted or typed ahead, so it was ignored. Press it by "
		            "itself.");
		return false;
	}
	if (console->key_follows_typing) {
		console_say(console, FACE_WARNING,
		            "That key came right after other typing, so it was ignored. Press it "
		            "again.");
		return false;
	}
	return true;
}

static int dialog_height(struct view *view, int width)
{
	return pager_measure(&view->pager, width) + 2;
}

static void dialog_draw(struct view *view, struct rect area)
{
	struct rect line = rect_take_bottom(&area, 1);

	rect_take_bottom(&area, 1);
	pager_draw(&view->pager, area);
	if (view->input) {
		draw_text(&line, FACE_KEY, "> ");
		editor_draw(view->input, line, view_has_keys(view), NULL);
	} else {
		draw_text(&line, FACE_TITLE, "Go ahead? [y/N]");
	}
}

static void close_and_go_on(struct view *view)
{
	struct dialog dialog = *(struct dialog *)view->state;
	struct view *parent = view->parent;
	json_t *subject = json_incref(view->subject);

	console_close(view);
	dialog.then(parent, subject);
	json_decref(subject);
}

static void dialog_accept(struct view *view)
{
	struct dialog *dialog = view->state;
	struct error err;

	if (!view->input && !decision_is_deliberate(view))
		return;
	if (dialog->then)
		close_and_go_on(view);
	else if (dialog->answered(view->parent, view->subject, editor_text(&dialog->answer), &err))
		console_close(view);
	else
		replace_string(&view->problem, err.message);
}

static void dialog_close(struct view *view)
{
	editor_free(&((struct dialog *)view->state)->answer);
}

static const struct view_type dialog_view = {
	.contexts = IN_CONFIRM | IN_SCROLL,
	.state_size = sizeof(struct dialog),
	.close = dialog_close,
	.draw = dialog_draw,
	.height = dialog_height,
	.accept = dialog_accept,
};

struct view *dialog_confirm(struct console *console, const char *title, json_t *subject,
                            dialog_answered *answered)
{
	struct view *view = console_open(console, &dialog_view, subject);

	((struct dialog *)view->state)->answered = answered;
	replace_string(&view->title, title);
	return view;
}

struct view *dialog_confirm_then(struct console *console, const char *title, json_t *subject,
                                 void (*then)(struct view *parent, const json_t *subject))
{
	struct view *view = dialog_confirm(console, title, subject, NULL);

	((struct dialog *)view->state)->then = then;
	return view;
}

struct view *dialog_ask(struct console *console, const char *title, const char *suggestion,
                        json_t *subject, dialog_answered *answered)
{
	struct view *view = dialog_confirm(console, title, subject, answered);

	view->contexts = IN_INPUT | IN_SCROLL;
	view->input = &((struct dialog *)view->state)->answer;
	editor_set(view->input, suggestion);
	return view;
}

static bool send_request(struct view *parent, const json_t *subject, UNUSED const char *answer,
                         UNUSED struct error *err)
{
	console_request(parent->console, field_text(subject, "method"),
	                json_incref(json_object_get(subject, "params")), "%s",
	                field_text(subject, "done"));
	return true;
}

struct view *dialog_confirm_request(struct console *console, const char *title, const char *method,
                                    json_t *params, const char *done)
{
	return dialog_confirm(
		console, title,
		json_pack("{sssoss}", "method", method, "params", params, "done", done),
		send_request);
}
