/* The History pane: every run, live, under a timeline of activity and failures. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "ui/feed.h"
#include "ui/views/fleet.h"
#include "ui/views/shell.h"
#include "ui/views/views.h"

enum {
	WIDE = 100,
	WIDEST = 130,
	TIMELINE_ROWS = 2,
	TIMELINE_FROM_HEIGHT = 8,
	TIMELINE_LABEL_WIDTH = 9,
	TIMELINE_NOTE_WIDTH = 25,
	TIMELINE_INTERVAL_MS = 1000,
};

struct history {
	json_t *timeline;
	json_t *asked; /* the parameters that it answers; NULL once a run has changed */
	bool asking;
	int64_t next_ask_at;
};

static void render_with_place(struct rich *out, const json_t *run, const char *field)
{
	render_field(out, run, field);
	if (field_given(run, "place"))
		rich_addf(out, FACE_MUTED, "  (in %s)", field_text(run, "place"));
}

static void render_run_command(struct rich *out, const json_t *run, const char *field)
{
	if (field_bool(run, "break_glass"))
		rich_adds(out, FACE_ERROR, "BREAK-GLASS ");
	render_fleet_unstarted(out, run);
	if (field_is(run, "kind", "check"))
		rich_adds(out, FACE_MUTED, "(check) ");
	if (field_is(run, "kind", "preview"))
		rich_adds(out, FACE_MUTED, "(preview) ");
	else if (field_bool(run, "guarded"))
		rich_adds(out, FACE_MUTED, "(guarded) ");
	render_shell_tag(out, run);
	if (field_bool(run, "redacted"))
		rich_adds(out, FACE_MUTED, "(redacted)");
	else if (field_is(run, "kind", "probe"))
		rich_adds(out, FACE_MUTED, "(Test)");
	else
		render_with_place(out, run, field);
	if (fleet_is_mixed(run)) {
		rich_addf(out, FACE_MUTED, "  %s ", SYMBOL_DOT);
		render_fleet_outcomes(out, run);
	}
}

/* Today's times lose their seconds. */
static void render_minute(struct rich *out, const json_t *run, const char *field)
{
	char *text = format_text(format_when, run, field);

	if (strlen(text) == strlen("12:34:56") && text[5] == ':')
		text[5] = '\0';
	rich_adds(out, FACE_MUTED, text);
	free(text);
}

static void render_took(struct rich *out, const json_t *run, const char *field)
{
	if (!row_is_fleet(run))
		render_duration(out, run, field);
}

/* Whom an agent acts for has a column of its own, which gives way to the command. */
static void render_user(struct rich *out, const json_t *run, const char *field)
{
	render_field(out, run, field);
	if (field_given(run, "chat"))
		rich_adds(out, FACE_ACCENT, " (agent)");
}

const struct column run_columns[] = {
	{"RUN", "id", render_muted, .widest = 9, .shown_from = 60, .yields = true},
	{"TIME", "created_at", render_minute, .widest = 12, .shown_from = 50, .shown_below = WIDE},
	{"TIME", "created_at", render_clock, .widest = 12, .shown_from = WIDE},
	{"VM", "vm", render_run_vms, .widest = 20, .least = 14},
	{"USER", "user", render_user, .widest = 24, .shown_from = 60, .least = 13},
	{"FOR", "on_behalf_of", .widest = 12, .shown_from = WIDE},
	{"OK BY", "approved_by", .widest = 16, .shown_from = 60, .shown_below = WIDEST,
         .tag = "ok:"},
	{"STATUS", "status", render_run_status, .widest = 17},
	{"TOOK", "duration_ms", render_took, .widest = 7, .shown_from = WIDE},
	{"VERDICT", "verdict", render_state, .widest = 12, .shown_from = WIDEST},
	{"APPROVED BY", "approved_by", .widest = 16, .shown_from = WIDEST, .tag = "ok:"},
	{"COMMAND", "command", render_run_command, .widest = 0, .leads = true},
	{0},
};

static void add_place(const struct console *console, json_t *row)
{
	char *place = prompt_place_of_row(console, row);

	set_text(row, "place", place);
	free(place);
}

const struct feed_source run_feed = {
	.method = "runs.list",
	.event = "run",
	.filters = "vm user status trigger chat verdict guarded approved_by approval kind since "
		   "until ticket runbook",
	.kept = "id created_at vm user on_behalf_of chat status reason exit_code duration_ms "
		"verdict approved_by approval approval_state command kind redacted break_glass "
		"cwd never_started may_be_running guarded fleet fleet_summary",
	.minor_kinds = "list,lookup,script,diff",
	.complete_row = add_place,
	.export_kind = EXPORT_RUNS,
};

static void take_timeline(void *owner, const struct message *message)
{
	struct history *history = ((struct view *)owner)->state;

	history->asking = false;
	json_decref(history->timeline);
	history->timeline = message->type == MESSAGE_REPLY ? json_incref(message->json) : NULL;
}

static void update_timeline(struct view *view, int buckets)
{
	struct history *history = view->state;
	json_t *params = feed_params(view->feed);
	int64_t wait_ms = history->next_ask_at - clock_steady_ms();

	set_int(params, "buckets", buckets);
	if (feed_hidden_kinds(view->feed))
		set_text(params, "except_kind", feed_hidden_kinds(view->feed));
	if (history->asking || !view->console->online || json_equal(params, history->asked)) {
		json_decref(params);
	} else if (wait_ms > 0) {
		console_wake_in(view->console, wait_ms);
		json_decref(params);
	} else {
		json_decref(history->asked);
		history->asked = json_incref(params);
		history->asking = true;
		history->next_ask_at = clock_steady_ms() + TIMELINE_INTERVAL_MS;
		view_call(view, "runs.timeline", params, take_timeline);
	}
}

/* Returns the sum. */
static int64_t draw_bars(struct rect *line, const json_t *buckets, const char *field,
                         enum face face)
{
	static const char *const unicode[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
	static const char *const ascii[] = {" ", "_", ".", ":", "=", "+", "*", "#"};
	int64_t most = 1, sum = 0;
	size_t index;
	json_t *bucket;

	json_array_foreach (buckets, index, bucket)
		if (field_int(bucket, "runs", 0) > most)
			most = field_int(bucket, "runs", 0);
	json_array_foreach (buckets, index, bucket) {
		int64_t count = field_int(bucket, field, 0);
		int level = clamp_int((int)((count * 7 + most - 1) / most), 0, 7);

		draw_text(line, level ? face : FACE_BORDER, symbol(unicode[level], ascii[level]));
		sum += count;
	}
	return sum;
}

static void draw_series(struct rect line, const json_t *timeline, const char *field, enum face face,
                        const char *edge)
{
	struct rect label = rect_inset(rect_take_left(&line, TIMELINE_LABEL_WIDTH + 1), 0, 2);
	struct rich note = {0};

	draw_text(&label, FACE_MUTED, field);
	rich_addf(&note, FACE_TEXT, " %-4lld",
	          (long long)draw_bars(&line, json_object_get(timeline, "buckets"), field, face));
	rich_addf(&note, FACE_MUTED, " %s ", edge);
	render_clock(&note, timeline, edge);
	draw_rich(&line, &note, FACE_TEXT);
	rich_free(&note);
}

static void history_draw(struct view *view, struct rect area)
{
	struct history *history = view->state;
	int buckets = min_int(area.width - TIMELINE_LABEL_WIDTH - TIMELINE_NOTE_WIDTH - 1, 200);

	if (area.height >= TIMELINE_FROM_HEIGHT && buckets >= 10 && view->list.count) {
		struct rect rows = rect_take_top(&area, TIMELINE_ROWS);

		update_timeline(view, buckets);
		if (history->timeline) {
			draw_series(rect_take_top(&rows, 1), history->timeline, "runs", FACE_ACCENT,
			            "since");
			draw_series(rows, history->timeline, "failed", FACE_ERROR, "until");
		}
	}
	view_draw_content(view, area);
}

static void history_event(struct view *view, const json_t *event)
{
	struct history *history = view->state;

	if (field_is(event, "event", "run") || field_is(event, "event", "resync")) {
		json_decref(history->asked);
		history->asked = NULL;
	}
}

static void describe_fleet(struct view *view, struct rich *out)
{
	render_fleet_summary(out, view_subject(view));
	hint_add(out, view->console, ". {run-open} shows each.");
}

static void history_open(struct view *view)
{
	feed_fold(view->feed);
}

static void history_hint(struct view *view, struct rich *out)
{
	if (view->querying)
		rich_adds(out, FACE_MUTED,
		          "vm:web1 user:alice status:failed since:2h, and text in commands or "
		          "output");
	else if (row_is_fleet(view_subject(view)))
		describe_fleet(view, out);
}

static void history_close(struct view *view)
{
	struct history *history = view->state;

	json_decref(history->timeline);
	json_decref(history->asked);
}

const struct view_type history_view = {
	.title = "History",
	.contexts = IN_RUNS | IN_RUN | IN_PANES | LIST_CONTEXTS,
	.needs = PERM_LOOK,
	.state_size = sizeof(struct history),
	.columns = run_columns,
	.key = "key",
	.source = &run_feed,
	.when_empty = "No runs yet. Every command is recorded here as it happens, whoever ran it.",
	.open = history_open,
	.close = history_close,
	.event = history_event,
	.draw = history_draw,
	.hint = history_hint,
};

void history_show(struct console *console, const char *filter)
{
	struct view *history = console->panes[PANE_HISTORY];

	editor_set(&history->query, filter);
	view_apply_query(history);
	console_focus(console, PANE_HISTORY);
}
