/* The pane of open approval requests, and the list of past ones. */
#include "client/present/comment.h"
#include "client/present/format.h"
#include "ui/views/comments.h"
#include "ui/views/shell.h"
#include "ui/views/views.h"

enum {
	PAST_REQUESTS = 300
};

static bool is_open(const json_t *request)
{
	return field_is(request, "state", "pending") || field_bool(request, "needs_review");
}

static void render_command(struct rich *out, const json_t *request, const char *field)
{
	int64_t comments = (int64_t)comment_count(request);

	if (comments && is_open(request))
		rich_addf(out, FACE_WARNING, "[%d comment%s] ", (int)comments, plural(comments));
	if (field_bool(request, "needs_review"))
		rich_adds(out, FACE_ERROR, "BREAK-GLASS ");
	render_shell_tag(out, request);
	render_located(out, request, field);
}

static const struct column open_columns[] = {
	{"ID", "id", render_muted, .widest = 10, .shown_from = 56},
	{"BY", "requested_by", render_actor, .widest = 16},
	{"ON", "targets", render_accent, .widest = 16},
	{"EXPIRES", "expires_at", render_clock, .widest = 12, .shown_from = 72},
	{"COMMAND", "command", render_command, .widest = 0},
	{0},
};

static const struct column past_columns[] = {
	{"ID", "id", render_muted, .widest = 10},
	{"ASKED", "created_at", render_clock, .widest = 12, .shown_from = 60},
	{"STATE", "state", render_state, .widest = 9},
	{"BY", "requested_by", render_actor, .widest = 16},
	{"ON", "targets", render_accent, .widest = 10},
	{"COMMAND", "command", render_command, .widest = 0},
	{0},
};

int queue_waiting(const struct console *console)
{
	if (!console_may(console, PERM_LOOK))
		return 0;
	return (int)json_array_size(console->panes[PANE_APPROVALS]->list.rows);
}

json_t *queue_next(const struct console *console)
{
	const struct view *active = console_active_view(console);
	const char *shown =
		active->type == &request_view ? field_text(active->subject, "id") : NULL;
	json_t *request, *next = NULL;
	size_t index;

	json_array_foreach (console->panes[PANE_APPROVALS]->list.rows, index, request) {
		if (!field_bool(request, "can_decide") || (shown && field_is(request, "id", shown)))
			continue;
		/* The oldest; but at the prompt, the one that was just typed. */
		if (!next || (active->type == &prompt_view &&
		              field_is(request, "requested_by", console_user(console))))
			next = request;
	}
	return next;
}

/* Whoever has asked the user a question is waiting for the answer. */
static const json_t *next_to_open(const struct console *console)
{
	const json_t *asked = comment_find_unanswered(console);

	return asked ? asked : queue_next(console);
}

bool queue_has_next(struct view *view)
{
	return next_to_open(view->console);
}

void queue_open_next(struct view *view)
{
	struct console *console = view->console;
	const char *id = field_text(next_to_open(console), "id");

	if (view->type == &request_view)
		console_close(view);
	request_open(console, id);
}

static void take_event(struct view *view, const json_t *event)
{
	struct console *console = view->console;
	json_t *request = json_object_get(event, "approval");

	if (!request)
		return;
	if (!is_open(request)) {
		list_remove(&view->list, json_object_get(request, "id"));
		return;
	}
	if (!list_find(&view->list, field_text(request, "id")) && console->preferences.bell &&
	    field_bool(request, "can_decide"))
		terminal_bell();
	comment_announce(console, list_find(&view->list, field_text(request, "id")), request);
	list_put(&view->list, request, NULL);
}

static void open_selected(struct view *view)
{
	request_open(view->console, field_text(view_subject(view), "id"));
}

static void caption(struct view *view, struct rich *out)
{
	if (queue_waiting(view->console))
		rich_addf(out, FACE_WARNING, "%d waiting", queue_waiting(view->console));
}

const struct view_type queue_view = {
	.title = "Approvals",
	.contexts = IN_QUEUE | IN_PANES | LIST_CONTEXTS,
	.needs = PERM_LOOK,
	.columns = open_columns,
	.key = "id",
	.method = "approvals.list",
	.when_empty = "Nothing is waiting. Held commands appear here; {requests} shows past ones.",
	.event = take_event,
	.caption = caption,
	.accept = open_selected,
};

static void load_past(struct view *view)
{
	view_load(view, json_pack("{sb}", "all", true));
}

static bool is_later(const json_t *a, const json_t *b)
{
	return field_time(a, "created_at") >= field_time(b, "created_at");
}

static void follow_past(struct view *view, const json_t *event)
{
	if (field_is(event, "event", "approval"))
		list_put(&view->list, json_object_get(event, "approval"), is_later);
}

static const struct view_type past_view = {
	.title = "Latest requests",
	.contexts = IN_QUEUE | LIST_CONTEXTS,
	.needs = PERM_LOOK,
	.columns = past_columns,
	.key = "id",
	.method = "approvals.list",
	.when_empty = "No command has been held for approval yet.",
	.latest = PAST_REQUESTS,
	.refresh = load_past,
	.event = follow_past,
	.accept = open_selected,
};

void queue_show_all(struct view *view)
{
	console_open(view->console, &past_view, NULL);
}
