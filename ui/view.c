#include "ui/view.h"

#include <stdlib.h>

#include "base/clock.h"
#include "client/present/format.h"
#include "ui/app.h"
#include "ui/feed.h"

enum {
	/* After this long without a key, a person has stopped typing. */
	TYPING_PAUSE_MS = 1500,
};

struct view *view_new(struct console *console, const struct view_type *type, json_t *subject)
{
	struct view *view = xmalloc(sizeof(*view));
	struct buf title = {0};

	format_sentence(&title, type->title ? type->title : "", subject);
	*view = (struct view){.type = type,
	                      .console = console,
	                      .state = xcalloc(1, type->state_size + 1),
	                      .subject = subject,
	                      .title = buf_take(&title),
	                      .contexts = type->contexts};
	list_init(&view->list, type->columns, type->key);
	pager_add(&view->pager, &view->text);
	if (type->source)
		view->feed = feed_new(view);
	if (type->open)
		type->open(view);
	return view;
}

void view_free(struct view *view)
{
	calls_forget(&view->console->link.calls, view);
	if (view->type->close)
		view->type->close(view);
	feed_free(view->feed);
	list_free(&view->list);
	pager_free(&view->pager);
	rich_free(&view->text);
	editor_free(&view->query);
	json_decref(view->subject);
	json_decref(view->incoming);
	free(view->problem);
	free(view->title);
	free(view->state);
	free(view);
}

void view_call(struct view *view, const char *method, json_t *params, call_handler *handler)
{
	calls_start(&view->console->link.calls, method, params, handler, view);
}

void view_note_failure(struct view *view, const struct message *message)
{
	/* A lost connection has its own notice, and what failed is fetched again afterwards. */
	if (message->type == MESSAGE_FAILURE &&
	    !field_is(message->json, "reason", "service_unavailable"))
		replace_string(&view->problem, message_problem(message));
}

bool view_take_subject(struct view *view, const struct message *message)
{
	if (message->type == MESSAGE_FAILURE &&
	    field_is(message->json, "reason", "permission_denied")) {
		console_say(view->console, FACE_ERROR, "%s", message_problem(message));
		console_close(view);
		return false;
	}
	view_note_failure(view, message);
	if (message->type != MESSAGE_REPLY)
		return false;
	json_decref(view->subject);
	view->subject = json_incref(message->json);
	return true;
}

static void take_rows(void *owner, const struct message *message)
{
	struct view *view = owner;

	if (message->type == MESSAGE_ITEM)
		json_array_append(view->incoming, message->json);
	if (!message_ends_call(message))
		return;
	replace_string(&view->problem, NULL);
	if (message->type == MESSAGE_REPLY && view->type->set_rows)
		view->type->set_rows(view, json_incref(view->incoming));
	else if (message->type == MESSAGE_REPLY)
		list_set_rows(&view->list, json_incref(view->incoming));
	view_note_failure(view, message);
	json_decref(view->incoming);
	view->incoming = NULL;
	view->loaded = true;
	if (view->outdated)
		view_refresh(view);
}

void view_load(struct view *view, json_t *params)
{
	view->outdated = view->incoming;
	if (view->incoming) {
		json_decref(params);
		return;
	}
	view->incoming = json_array();
	view->limited = view->type->latest && !view->query.text.len;
	if (view->limited)
		set_int(params, "limit", view->type->latest);
	view_call(view, view->type->method, params, take_rows);
}

void view_refresh(struct view *view)
{
	if (view->type->refresh)
		view->type->refresh(view);
	else if (view->feed)
		feed_reload(view->feed);
	else if (view->type->method)
		view_load(view, NULL);
}

void view_event(struct view *view, const json_t *event)
{
	/* The rows on their way may or may not include this change. */
	if (view->incoming && !field_is(event, "event", "status") &&
	    !field_is(event, "event", "run"))
		view->outdated = true;
	if (view->feed)
		feed_event(view->feed, event);
	if (view->type->event)
		view->type->event(view, event);
}

bool view_follow_subject(struct view *view, const json_t *event, const char *kind, const char *noun)
{
	const char *name = field_text_or(view->subject, "name", "");
	json_t *changed = json_object_get(event, kind);
	char removal[32];

	snprintf(removal, sizeof(removal), "%s_removed", kind);
	if (field_is(event, removal, name)) {
		free(view->problem);
		view->problem = xasprintf("This %s has been deleted.", noun);
	}
	if (!field_is(changed, "name", name))
		return false;
	json_decref(view->subject);
	view->subject = json_incref(changed);
	return true;
}

uint64_t view_contexts(const struct view *view)
{
	if (view->contexts & IN_SHELL)
		return view->contexts;
	return IN_ALWAYS | (view->querying ? IN_QUERY | IN_SCROLL : view->contexts);
}

struct editor *view_input(struct view *view)
{
	return view->querying ? &view->query : view->input;
}

json_t *view_subject(const struct view *view)
{
	return view->type->columns ? list_selected(&view->list) : view->subject;
}

const char *view_name(const struct view *view)
{
	return field_text_or(view_subject(view), "name", "");
}

bool view_has_keys(const struct view *view)
{
	return console_active_view(view->console) == view;
}

void view_move(struct view *view, int rows)
{
	if (view->type->scroll) {
		view->type->scroll(view, rows);
		return;
	}
	if (!view->type->columns) {
		pager_scroll(&view->pager, rows);
		return;
	}
	if (view->feed)
		feed_move(view->feed, rows);
	else
		list_move(&view->list, rows);
	if (view->type->moved)
		view->type->moved(view);
}

void view_move_to(struct view *view, int position)
{
	list_move(&view->list, position - view->list.cursor);
	if (view->feed)
		feed_cursor_placed(view->feed);
	if (view->type->moved)
		view->type->moved(view);
}

void view_apply_query(struct view *view)
{
	const char *text = editor_text(&view->query);

	replace_string(&view->problem, NULL);
	if (view->feed)
		feed_reload(view->feed);
	else if (view->type->columns)
		list_filter(&view->list, text);
	else if (!pager_search(&view->pager, text))
		replace_string(&view->problem, "No match.");
	if (view->limited && *text)
		view_refresh(view);
}

void view_handle_key(struct view *view, const struct key *key)
{
	if (!view->querying && view->type->key_pressed && view->type->key_pressed(view, key))
		return;

	const struct action *action = action_for_key(view, key->code);
	struct editor *input = view_input(view);
	bool is_stray = !action && view->contexts & (IN_CONFIRM | IN_OFFER) &&
	                key_is_printable(key->code) && view->drawn;

	/* The y in a command that is typed into the wrong place is no answer. */
	view->console->key_follows_typing = clock_steady_ms() < view->typing_until;
	view->typing_until = is_stray ? clock_steady_ms() + TYPING_PAUSE_MS : 0;
	if (action) {
		action->run(view);
	} else if (!input || !editor_key(input, key)) {
		if (key->code == K_PASTE)
			console_say(view->console, FACE_WARNING, "A paste does nothing here.");
	} else if (view->querying) {
		view_apply_query(view);
	} else {
		replace_string(&view->problem, NULL);
		if (view->type->edited)
			view->type->edited(view);
	}
}

static void draw_emptiness(struct view *view, struct rect area)
{
	struct rich text = {0};

	rich_hang(&text, true);
	if (!view->loaded)
		rich_adds(&text, FACE_MUTED,
		          view->console->status ? "Loading..." : "Connecting...");
	else if (view->query.text.len)
		hint_add(&text, view->console, "Nothing matches. {back} clears the filter.");
	else if (view->type->when_empty)
		hint_add(&text, view->console, view->type->when_empty);
	draw_wrapped(rect_inset(area, 0, 1), &text);
	rich_free(&text);
}

void view_draw_content(struct view *view, struct rect area)
{
	bool focused = view_has_keys(view);

	if (view->querying || view->query.text.len) {
		struct rect line = rect_take_bottom(&area, 1);

		draw_text(&line, FACE_KEY, view->type->columns ? " filter: " : " search: ");
		editor_draw(&view->query, line, focused && view->querying, NULL);
	}
	if (view->feed && feed_caveat(view->feed)) {
		struct rect line = rect_inset(rect_take_bottom(&area, 1), 0, 1);

		draw_text(&line, FACE_WARNING, feed_caveat(view->feed));
	}
	if (!view->type->columns)
		pager_draw(&view->pager, area);
	else if (view->list.count)
		list_draw(&view->list, area, focused);
	else
		draw_emptiness(view, area);
}

void view_draw(struct view *view, struct rect area)
{
	if (view->type->draw)
		view->type->draw(view, area);
	else
		view_draw_content(view, area);
	view->drawn = true;
}

void view_caption(struct view *view, struct rich *out)
{
	const struct list *list = &view->list;
	size_t total = json_array_size(list->rows), marked = json_array_size(list->marks);

	if (marked)
		rich_addf(out, FACE_KEY, "%zu marked %s ", marked, SYMBOL_DOT);
	if (view->type->caption)
		view->type->caption(view, out);
	else if (view->feed)
		feed_describe(view->feed, out);
	else if (!view->type->columns)
		pager_describe(&view->pager, out);
	else if ((size_t)list->count < total)
		rich_addf(out, FACE_MUTED, "%d of %zu", list->count, total);
	else if (total)
		rich_addf(out, FACE_MUTED, "%zu", total);
}

void view_refresh_on_audit(struct view *view, const json_t *event)
{
	if (field_is(event, "event", "audit"))
		view_refresh(view);
}
