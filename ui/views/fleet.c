#include "ui/views/fleet.h"

#include "base/text.h"
#include "ui/feed.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

/* By rising need of attention. */
static const struct outcome {
	const char *name, *words;
	enum face face;
} outcomes[] = {
	{"succeeded", "succeeded", FACE_OK},
	{"approved", "approved", FACE_OK},
	{"withdrawn", "withdrawn", FACE_MUTED},
	{"expired", "expired", FACE_MUTED},
	{"void", "void", FACE_MUTED},
	{"queued", "queued", FACE_ACCENT},
	{"running", "running", FACE_ACCENT},
	{"cancelled", "cancelled", FACE_WARNING},
	{"never_started", "never started", FACE_WARNING},
	{"blocked", "blocked", FACE_WARNING},
	{"held", "held", FACE_WARNING},
	{"denied", "denied", FACE_ERROR},
	{"timeout", "timed out", FACE_ERROR},
	{"failed", "failed", FACE_ERROR},
	{"may_be_running", "may be running", FACE_ERROR},
};

struct fleet {
	json_t *row; /* the latest that stood for all of it */
	bool asking, outdated;
};

bool row_is_fleet(const json_t *run)
{
	return field_given(run, "fleet_summary");
}

static const json_t *summary_part(const json_t *run, const char *name)
{
	return json_object_get(json_object_get(run, "fleet_summary"), name);
}

static long long count_of(const json_t *run, const struct outcome *outcome)
{
	return field_int(summary_part(run, "outcomes"), outcome->name, 0);
}

bool fleet_is_mixed(const json_t *run)
{
	return json_object_size(summary_part(run, "outcomes")) > 1;
}

void render_fleet_outcomes(struct rich *out, const json_t *run)
{
	const char *separator = "";

	for (size_t i = 0; i < ARRAY_LEN(outcomes); i++) {
		if (!count_of(run, &outcomes[i]))
			continue;
		rich_adds(out, FACE_MUTED, separator);
		rich_addf(out, outcomes[i].face, "%lld %s", count_of(run, &outcomes[i]),
		          outcomes[i].words);
		separator = ", ";
	}
}

void render_fleet_summary(struct rich *out, const json_t *run)
{
	render_run_vms(out, run, "vm");
	rich_adds(out, FACE_MUTED, ", ");
	render_fleet_outcomes(out, run);
}

void render_run_vms(struct rich *out, const json_t *run, const char *field)
{
	size_t count = json_array_size(summary_part(run, "vms"));

	if (row_is_fleet(run))
		rich_addf(out, FACE_ACCENT, "%zu VM%s", count, plural((int64_t)count));
	else
		render_accent(out, run, field);
}

/* NULL for a row that is no fleet's. */
static const struct outcome *worst_outcome(const json_t *run)
{
	for (size_t i = ARRAY_LEN(outcomes); i--;)
		if (count_of(run, &outcomes[i]))
			return &outcomes[i];
	return NULL;
}

void render_run_status(struct rich *out, const json_t *run, const char *field)
{
	const struct outcome *worst = worst_outcome(run);

	if (!worst)
		render_listed_outcome(out, run, field);
	else if (fleet_is_mixed(run))
		rich_addf(out, worst->face, "%lld %s", count_of(run, worst), worst->words);
	else
		rich_adds(out, worst->face, worst->words);
}

void render_fleet_unstarted(struct rich *out, const json_t *run)
{
	const struct outcome *worst = worst_outcome(run);
	long long count = field_int(summary_part(run, "outcomes"), "never_started", 0);

	if (count && worst && !text_equal(worst->name, "never_started"))
		rich_addf(out, FACE_WARNING, "(%lld never started) ", count);
}

bool fleet_is_unfinished(struct view *view)
{
	const json_t *counts = summary_part(view_subject(view), "outcomes");

	return field_given(counts, "queued") || field_given(counts, "running");
}

void fleet_cancel(struct view *view)
{
	const json_t *row = view_subject(view);
	json_t *params = json_pack("{sOsb}", "id", json_object_get(row, "id"), "fleet", true);
	struct view *dialog =
		dialog_confirm_request(view->console, "Cancel this on all its VMs?", "runs.cancel",
	                               params, "It is being stopped, and starts on no further VM.");

	rich_addf(&dialog->text, FACE_TEXT, "By %s: ", field_text_or(row, "user", ""));
	render_command_start(&dialog->text, row);
	rich_newline(&dialog->text);
	render_fleet_summary(&dialog->text, row);
	rich_newline(&dialog->text);
}

static void ask_for_summary(struct view *view);

static void take_summary(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct fleet *fleet = view->state;

	if (message->type == MESSAGE_ITEM) {
		json_decref(fleet->row);
		fleet->row = json_incref(message->json);
	}
	if (!message_ends_call(message))
		return;
	fleet->asking = false;
	if (fleet->outdated)
		ask_for_summary(view);
}

/* The rows may be filtered, or only a part, so the service does the counting. */
static void ask_for_summary(struct view *view)
{
	struct fleet *fleet = view->state;

	fleet->outdated = fleet->asking;
	if (fleet->asking)
		return;
	fleet->asking = true;
	view_call(view, "runs.list",
	          json_pack("{sOsb}", "fleet", json_object_get(fleet->row, "fleet"), "fold", true),
	          take_summary);
}

static void fleet_begin(struct view *view)
{
	struct fleet *fleet = view->state;

	fleet->row = json_incref(view->subject);
	feed_restrict(view->feed, "fleet", json_object_get(view->subject, "fleet"));
}

static void fleet_refresh(struct view *view)
{
	feed_reload(view->feed);
	ask_for_summary(view);
}

static void fleet_event(struct view *view, const json_t *event)
{
	const struct fleet *fleet = view->state;

	if (field_int(json_object_get(event, "run"), "fleet", 0) ==
	    field_int(fleet->row, "fleet", -1))
		ask_for_summary(view);
}

static void fleet_draw(struct view *view, struct rect area)
{
	const struct fleet *fleet = view->state;
	struct rect line = rect_inset(rect_take_top(&area, 1), 0, 2);
	struct rich summary = {0};

	if (row_is_fleet(fleet->row))
		render_fleet_summary(&summary, fleet->row);
	draw_rich(&line, &summary, FACE_TEXT);
	rich_free(&summary);
	view_draw_content(view, area);
}

static void fleet_close(struct view *view)
{
	json_decref(((struct fleet *)view->state)->row);
}

static const struct view_type fleet_view = {
	.title = "Fleet {fleet}",
	.contexts = IN_RUNS | IN_RUN | LIST_CONTEXTS,
	.needs = PERM_LOOK,
	.state_size = sizeof(struct fleet),
	.columns = run_columns,
	.key = "id",
	.source = &run_feed,
	.open = fleet_begin,
	.close = fleet_close,
	.refresh = fleet_refresh,
	.event = fleet_event,
	.draw = fleet_draw,
};

void fleet_open(struct console *console, const json_t *run)
{
	console_open(console, &fleet_view, json_incref((json_t *)run));
}
