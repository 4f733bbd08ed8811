#include "ui/views/tunnels.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/present/format.h"
#include "client/present/tunnel.h"
#include "client/tunnel/local_port.h"
#include "protocol/destination.h"
#include "ui/tunnels.h"
#include "ui/views/dialog.h"
#include "ui/views/form.h"
#include "ui/views/views.h"

enum {
	SECOND_MS = 1000,
	MINUTE_MS = 60 * SECOND_MS,
};

enum {
	DESTINATION,
	LOCAL_PORT,
	TIME,
	REASON,
	BREAK_GLASS,
};

static int64_t ms_left(const json_t *row)
{
	int64_t left = field_time(row, "closes_at") - clock_wall_ms();

	return left > 0 ? left : 0;
}

/* Rounded up, so that it never reads as over while it is open. */
static void add_time_left(struct rich *out, enum face face, int64_t left)
{
	long long minutes = (left + MINUTE_MS - 1) / MINUTE_MS;

	if (minutes > 60)
		rich_addf(out, face, "%lldh %lldm left", minutes / 60, minutes % 60);
	else if (minutes > 1)
		rich_addf(out, face, "%lldm left", minutes);
	else
		rich_addf(out, face, "%llds left", (long long)(left + SECOND_MS - 1) / SECOND_MS);
}

static void render_stage(struct rich *out, const json_t *row, const char *field)
{
	if (field_is(row, field, "open"))
		add_time_left(out, FACE_OK, ms_left(row));
	else
		rich_adds(out, field_is(row, field, "closed") ? FACE_MUTED : FACE_WARNING,
		          field_text(row, field));
}

static enum tone format_total(struct buf *out, const json_t *row, const char *key)
{
	return format_byte_count(out, json_object_get(row, "tunnel"), key);
}

static const struct column columns[] = {
	{"PORT", "port", render_accent, .widest = 5},
	{"STATE", "state", render_stage, .widest = 12},
	{"VM", "vm", .widest = 16},
	{"CONNS", "open", .widest = 5},
	{"SENT", "bytes_sent", .widest = 10, .shown_from = 70, .format = format_total},
	{"RECEIVED", "bytes_received", .widest = 10, .shown_from = 70, .format = format_total},
	{"DESTINATION", "destination", .widest = 0},
	{0},
};

static void list_again(struct view *view)
{
	list_set_rows(&view->list, tunnels_list(view->console->tunnels));
	view->loaded = true;
}

static void draw(struct view *view, struct rect area)
{
	list_again(view);
	if (tunnels_count(view->console->tunnels))
		console_wake_in(view->console, SECOND_MS);
	view_draw_content(view, area);
}

static void hint(struct view *view, struct rich *out)
{
	const json_t *row = view_subject(view);

	if (field_given(row, "message"))
		rich_adds(out, field_bool(row, "is_trouble") ? FACE_WARNING : FACE_MUTED,
		          field_text(row, "message"));
}

void tunnels_open(struct view *view)
{
	static const struct view_type tunnels_view = {
		.title = "Tunnels of this console",
		.contexts = IN_TUNNELS | LIST_CONTEXTS,
		.needs = PERM_EXEC,
		.columns = columns,
		.key = "number",
		.when_empty = "This console has no tunnel. {vm-forward} on a VM asks for one.",
		.refresh = list_again,
		.draw = draw,
		.hint = hint,
	};

	console_open(view->console, &tunnels_view, NULL);
}

bool tunnel_is_going(struct view *view)
{
	return has_subject(view) && !field_is(view_subject(view), "state", "closed");
}

static bool close_confirmed(struct view *parent, const json_t *row, const char *answer UNUSED,
                            struct error *err UNUSED)
{
	tunnels_stop(parent->console->tunnels, field_int(row, "number", 0));
	return true;
}

void tunnel_close(struct view *view)
{
	json_t *row = view_subject(view);
	struct view *dialog = dialog_confirm(view->console, "Close this tunnel?", json_incref(row),
	                                     close_confirmed);

	dialog_say(dialog, "To %s through %s. %s", field_text_or(row, "destination", ""),
	           field_text_or(row, "vm", ""),
	           field_is(row, "state", "waiting")
	                   ? "Its request is withdrawn."
	                   : "Its connections end, and another needs a new approval.");
}

bool tunnel_has_request(struct view *view)
{
	return field_given(view_subject(view), "approval");
}

void tunnel_show_request(struct view *view)
{
	request_open(view->console, field_text(view_subject(view), "approval"));
}

static bool check_destination(struct view *form UNUSED, const char *text, struct error *err)
{
	struct destination destination;

	return destination_parse(text, &destination, err);
}

static bool read_port(const char *text, int64_t *port, struct error *err)
{
	*port = 0;
	if (*text && !text_to_int(text, 0, UINT16_MAX, port))
		return failure(err, REASON_INVALID, "Give a port up to 65535, or leave it blank.");
	return true;
}

/* So that a port in use is reported at its field. */
static bool check_port(struct view *form UNUSED, const char *text, struct error *err)
{
	struct local_port trial;
	int64_t port;

	if (!read_port(text, &port, err))
		return false;
	if (!local_port_reserve(&trial, (int)port, err))
		return false;
	local_port_close(&trial);
	return true;
}

static bool check_reason(struct view *form UNUSED, const char *text, struct error *err)
{
	if (!*text)
		return failure(err, REASON_INVALID, "A tunnel needs a reason, for its approver.");
	return true;
}

static bool may_break_glass(struct view *form)
{
	return console_may(form->console, PERM_ADMIN);
}

static json_t *params_of(struct view *form)
{
	json_t *params = json_object();
	struct error checked_before;
	int64_t ms;

	set_text(params, "name", view_name(form));
	set_text(params, "destination", form_get(form, DESTINATION));
	set_text(params, "why", form_get(form, REASON));
	console_add_ticket(form->console, params);
	set_bool(params, "break_glass", form_is(form, BREAK_GLASS, "yes"));
	if (duration_parse(form_get(form, TIME), &ms, &checked_before))
		set_int(params, "seconds", ms / SECOND_MS);
	return params;
}

static void submit(struct view *form)
{
	struct console *console = form->console;
	struct error err;
	int64_t port;

	read_port(form_get(form, LOCAL_PORT), &port, &err);
	if (!tunnels_start(console->tunnels, params_of(form), (int)port, &err)) {
		replace_string(&form->problem, err.message);
		return;
	}
	console_close(form);
	tunnels_open(console_active_view(console));
}

void tunnel_ask(struct view *view)
{
	static const struct form_field fields[] = {
		[DESTINATION] = {"Destination", FIELD_TEXT, NULL,
	                         "HOST:PORT as the VM sees it, such as localhost:5432.",
	                         check_destination, NULL},
		[LOCAL_PORT] = {"Local port", FIELD_TEXT, NULL,
	                        "On this host, and only for you. Blank picks a free one.",
	                        check_port, NULL},
		[TIME] = {"For", FIELD_TEXT, NULL,
	                  "Such as 10m, from when it opens. Blank is the site's usual time.",
	                  form_check_duration, NULL},
		[REASON] = {"Reason", FIELD_TEXT, NULL, "For the approver and the record.",
	                    check_reason, NULL},
		[BREAK_GLASS] = {"Break-glass", FIELD_CHOICE, "no|yes",
	                         "Open it without approval, to be reviewed later.", NULL,
	                         may_break_glass},
	};
	static const struct form_type forward_form = {fields, ARRAY_LEN(fields), submit};
	char *title = xasprintf("Forward a port through %s", view_name(view));

	form_open(view->console, &forward_form, title, json_incref(view_subject(view)));
	free(title);
}

bool vm_can_forward(struct view *view)
{
	return vm_is_enabled(view) && vm_is_pinned(view);
}

void tunnels_tell_news(struct console *console)
{
	for (json_t *row; (row = tunnels_take_news(console->tunnels)); json_decref(row))
		console_say(console, field_bool(row, "is_trouble") ? FACE_WARNING : FACE_OK, "%s",
		            field_text_or(row, "message", ""));
}

static const json_t *first_to_close(const json_t *rows)
{
	const json_t *row, *first = NULL;
	size_t i;

	json_array_foreach (rows, i, row)
		if (field_is(row, "state", "open") && (!first || ms_left(row) < ms_left(first)))
			first = row;
	return first;
}

void tunnels_summarise(struct console *console, struct rich *out)
{
	size_t count = tunnels_count(console->tunnels);

	if (!count)
		return;

	json_t *rows = tunnels_list(console->tunnels);
	const json_t *first = first_to_close(rows);

	if (first) {
		int64_t left = ms_left(first);

		rich_addf(out, FACE_HEADER, " tunnel :%d, ", (int)field_int(first, "port", 0));
		add_time_left(out, FACE_HEADER, left);
		if (count > 1)
			rich_addf(out, FACE_HEADER, " (+%zu)", count - 1);
		console_wake_in(console,
		                left ? left % (left > MINUTE_MS ? MINUTE_MS : SECOND_MS) + 1
		                     : SECOND_MS);
	} else {
		rich_addf(out, FACE_HEADER, " %zu tunnel%s waiting", count, plural((int64_t)count));
	}
	rich_adds(out, FACE_HEADER, " ");
	json_decref(rows);
}
