/* One run's screen, the comparison of two, and what can be done with a run. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/compare.h"
#include "client/ending.h"
#include "client/present/file.h"
#include "client/present/pull.h"
#include "client/present/rollout.h"
#include "client/present/run.h"
#include "ui/feed.h"
#include "ui/job.h"
#include "ui/text/diff.h"
#include "ui/text/sheet.h"
#include "ui/views/dialog.h"
#include "ui/views/fleet.h"
#include "ui/views/views.h"

enum {
	SEARCHED_RUNS = 200
};

struct run_screen {
	struct rich record;
	struct job *job; /* while it is unfinished */
};

static json_t *naming(int64_t id)
{
	return json_pack("{sI}", "id", (json_int_t)id);
}

static int64_t subject_id(const struct view *view)
{
	return field_int(view_subject(view), "id", 0);
}

bool subject_is_single(struct view *view)
{
	return has_subject(view) && !row_is_fleet(view_subject(view));
}

bool run_is_unfinished(struct view *view)
{
	return subject_is_single(view) && run_is_active(view_subject(view));
}

bool run_is_command(struct view *view)
{
	return field_is(view_subject(view), "kind", "command") &&
	       !field_bool(view_subject(view), "redacted");
}

bool run_has_its_command(const json_t *run)
{
	const char *command = field_text(run, "command");

	/* That character stands for a byte that JSON can't carry. */
	return command && !field_bool(run, "redacted") && !strstr(command, "\ufffd");
}

bool run_has_request(struct view *view)
{
	return field_given(view_subject(view), "approval");
}

static void render_result(struct rich *out, const json_t *run, UNUSED const char *field)
{
	render_verdict_line(out, run);
}

static void render_rollout(struct rich *out, const json_t *run, const char *field)
{
	char *text = format_text(format_rollout, run, field);

	rich_adds(out, FACE_WARNING, text);
	free(text);
}

static void write_record(struct rich *out, const json_t *run)
{
	json_t *rest = json_copy((json_t *)run);

	rich_free(out);
	render_heading(out, "Record");
	render_fields(out, run_fields, run);
	for (const struct field *field = run_fields; field->title; field++)
		json_object_del(rest, field->key);
	render_other_fields(out, rest,
	                    "status host port on_behalf_of command diff stdout stderr pull_request "
	                    "pull_requests");
	json_decref(rest);
}

static void describe(struct view *view)
{
	struct run_screen *screen = view->state;
	const json_t *run = view->subject;
	struct rich *out = &view->text;
	struct buf command = {0};
	struct rich_sheet links;
	bool has_started = field_given(run, "started_at") && !field_bool(run, "never_started");

	rich_free(out);
	field_bytes(run, "command", &command);
	render_exact(out, "$", &(struct exact_text){.bytes = command});
	buf_free(&command);
	render_detail(out, "Result", run, "status", render_result);
	if (field_given(run, "rollout"))
		render_detail(out, "Progress", run, "rollout", render_rollout);
	render_label(out, has_started ? "Ran" : "Asked");
	rich_adds(out, FACE_MUTED, "on ");
	render_accent(out, run, "vm");
	rich_adds(out, FACE_MUTED, " for ");
	render_actor(out, run, "user");
	rich_adds(out, FACE_MUTED, " at ");
	render_moment(out, run, "created_at");
	rich_newline(out);
	pull_present_links(run, rich_sheet_begin(&links, out, SHEET_EXACT));
	diff_present(run, &links.sheet);
	rich_sheet_end(&links);
	write_record(&screen->record, run);
	if (render_preview_of_run(out, run))
		return;
	if (run_is_unfinished(view) || field_int(run, "stdout_bytes", 0) ||
	    field_int(run, "stderr_bytes", 0))
		render_heading(out, "Output");
	if (!run_is_unfinished(view))
		render_output(out, run);
}

static void take_run(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct run_screen *screen = view->state;

	if (!view_take_subject(view, message))
		return;
	describe(view);
	pager_remove(&view->pager, &screen->record);
	view->pager.live = run_is_unfinished(view);
	if (!view->pager.live) {
		if (screen->job)
			pager_to_start(&view->pager);
		job_free(screen->job);
		screen->job = NULL;
		pager_add(&view->pager, &screen->record);
	} else if (!screen->job) {
		screen->job = job_follow(view, subject_id(view));
		view->pager.follow = true;
	}
}

static void run_refresh(struct view *view)
{
	view_call(view, "runs.get", naming(subject_id(view)), take_run);
}

static void run_event(struct view *view, const json_t *event)
{
	const json_t *run = json_object_get(event, "run");
	int64_t id = field_int(run, "id", 0);
	int64_t next = field_int(json_object_get(view->subject, "rollout"), "run", 0);

	if (id == subject_id(view) || (next && id == next))
		run_refresh(view);
}

static void run_close(struct view *view)
{
	struct run_screen *screen = view->state;

	job_free(screen->job);
	rich_free(&screen->record);
}

/* Saving or copying a run means its output, not the screen around it. */
static void run_plain(struct view *view, struct buf *out)
{
	struct rich output = {0};

	render_output(&output, view->subject);
	rich_plain(&output, out);
	rich_free(&output);
}

static const struct view_type run_view = {
	.title = "Run {id}",
	.contexts = IN_RUN | TEXT_CONTEXTS,
	.needs = PERM_LOOK,
	.state_size = sizeof(struct run_screen),
	.close = run_close,
	.refresh = run_refresh,
	.event = run_event,
	.plain = run_plain,
};

void run_open(struct view *view)
{
	if (row_is_fleet(view_subject(view))) {
		fleet_open(view->console, view_subject(view));
		return;
	}

	struct view *opened =
		console_open(view->console, &run_view, json_incref(view_subject(view)));

	/* What the history was searched for is marked in the run. */
	if (view->feed) {
		json_t *filter = feed_params(view->feed);

		replace_string(&opened->pager.needle, field_text(filter, "search"));
		json_decref(filter);
	}
}

/* A fleet's row offers its command for all of its VMs. */
static void offer_to_prompt(struct view *view, const json_t *run)
{
	const json_t *row = view_subject(view);
	bool for_all =
		row_is_fleet(row) && field_int(row, "fleet", 0) == field_int(run, "fleet", 0);
	json_t *whole = json_copy((json_t *)run);

	if (for_all)
		json_object_set(whole, "fleet_summary", json_object_get(row, "fleet_summary"));
	prompt_offer_again(view->console, whole);
	json_decref(whole);
}

static void offer_command(void *owner, const struct message *message)
{
	struct view *view = owner;

	if (message->type == MESSAGE_FAILURE)
		console_say(view->console, FACE_ERROR, "%s", message_problem(message));
	else if (message->type == MESSAGE_REPLY && !run_has_its_command(message->json))
		console_say(view->console, FACE_ERROR,
		            "History doesn't have this command as it was sent. Type it again.");
	else if (message->type == MESSAGE_REPLY && view_has_keys(view))
		offer_to_prompt(view, message->json);
}

static void fetch_command(struct view *view)
{
	/* A row holds only the beginning of a long command. */
	view_call(view, "runs.get", naming(subject_id(view)), offer_command);
}

static void offer_retry(void *owner, const struct message *message)
{
	struct view *view = owner;

	if (!view_has_keys(view))
		return;
	if (field_bool(message->json, "can_retry"))
		request_open(view->console, field_text(message->json, "id"));
	else
		fetch_command(view);
}

void run_again(struct view *view)
{
	const json_t *run = view_subject(view);

	if (run_left_approval_unused(run))
		view_call(view, "approvals.get",
		          json_pack("{ss*}", "id", field_text(run, "approval")), offer_retry);
	else
		fetch_command(view);
}

/* History is live: the row under the cursor may not be the one that the user last saw there. */
static void name_run(struct view *dialog, const json_t *run)
{
	rich_addf(&dialog->text, FACE_TEXT,
	          "Run %lld of %s on %s: ", (long long)field_int(run, "id", 0),
	          field_text_or(run, "user", ""), field_text_or(run, "vm", ""));
	render_command_start(&dialog->text, run);
	rich_newline(&dialog->text);
}

void run_cancel(struct view *view)
{
	struct view *dialog =
		dialog_confirm_request(view->console, "Cancel this run?", "runs.cancel",
	                               naming(subject_id(view)), "The run has ended.");

	name_run(dialog, view_subject(view));
	if (field_given(view_subject(view), "fleet"))
		dialog_say(dialog,
		           "In a rolling or paused change, no further VM is started either.");
}

void run_redact(struct view *view)
{
	struct view *dialog =
		dialog_confirm_request(view->console, "Redact this run?", "runs.redact",
	                               naming(subject_id(view)), "Redacted.");

	dialog->alarming = true;
	name_run(dialog, view_subject(view));
	dialog_say(dialog,
	           "The command and output of run %lld are erased for good, and the audit log says "
	           "that you did it. A secret that leaked still needs to be rotated.",
	           (long long)subject_id(view));
}

void run_show_request(struct view *view)
{
	request_open(view->console, field_text(view_subject(view), "approval"));
}

/* The subject of a comparison is an array, to which its two runs are added as they come. */
static void add_compared(struct rich *out, const json_t *run, bool is_later)
{
	rich_addf(out, is_later ? FACE_OK : FACE_ERROR, "%s run %lld ", is_later ? "+" : "-",
	          (long long)field_int(run, "id", 0));
	rich_hang(out, false);
	render_clock(out, run, "created_at");
	rich_adds(out, FACE_TEXT, " ");
	render_outcome(out, run, "status");
	rich_addf(out, FACE_ACCENT, " %s $ ", field_text_or(run, "vm", ""));
	render_command_start(out, run);
	rich_newline(out);
}

static void add_stream_diff(struct rich *out, const json_t *a, const json_t *b, enum stream stream)
{
	struct buf before = {0}, after = {0};

	field_bytes(a, output_fields[stream], &before);
	field_bytes(b, output_fields[stream], &after);
	if (stream == STREAM_ERR && before.len + after.len)
		render_heading(out, "Standard error");
	render_diff(out, &before, &after);
	buf_free(&before);
	buf_free(&after);
}

static void compare(struct view *view, const json_t *a, const json_t *b)
{
	enum likeness likeness = outputs_compare(a, b);
	unsigned unseen = output_unseen(a) | output_unseen(b);
	struct buf where = {0};
	bool changes = !outputs_read_alike(a, b);

	unseen_describe(&where, unseen ? unseen : UNSEEN_LAYOUT);
	if (likeness == OUTPUTS_SAME)
		console_say(view->console, FACE_OK, "The two outputs are the same.");
	else if (likeness == OUTPUTS_DIFFER && !changes)
		rich_paragraph(&view->text, FACE_WARNING, "They look alike, but differ in %s.",
		               where.data);
	else if (unseen)
		rich_paragraph(&view->text, FACE_WARNING,
		               "They may %sdiffer in %s, which can't be compared.",
		               changes ? "also " : "", where.data);
	rich_newline(&view->text);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		add_stream_diff(&view->text, a, b, stream);
	buf_free(&where);
}

static void take_compared(void *owner, const struct message *message)
{
	struct view *view = owner;

	if (message->type == MESSAGE_FAILURE)
		replace_string(&view->problem, message_problem(message));
	if (message->type != MESSAGE_REPLY)
		return;

	bool is_later = field_int(message->json, "id", 0) >
	                field_int(json_array_get(view->subject, 0), "id", 0);

	json_array_insert(view->subject, is_later ? json_array_size(view->subject) : 0,
	                  message->json);
	if (json_array_size(view->subject) < 2)
		return;
	for (size_t i = 0; i < 2; i++)
		add_compared(&view->text, json_array_get(view->subject, i), i);
	compare(view, json_array_get(view->subject, 0), json_array_get(view->subject, 1));
}

struct comparison {
	json_t *run; /* the one for which an earlier one is sought */
	int64_t found;
};

static void take_candidate(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct comparison *comparison = view->state;

	if (message->type == MESSAGE_ITEM && !comparison->found &&
	    field_given(message->json, "started_at") &&
	    field_is(message->json, "command", field_text(comparison->run, "command"))) {
		comparison->found = field_int(message->json, "id", 0);
		view_call(view, "runs.get", naming(comparison->found), take_compared);
	} else if (message_ends_call(message) && !comparison->found) {
		struct console *console = view->console;

		console_close(view);
		hint_add(&console->message, console,
		         "This command did not run there lately. {mark} marks a run to compare "
		         "with.");
	}
}

static void comparison_close(struct view *view)
{
	json_decref(((struct comparison *)view->state)->run);
}

static const struct view_type comparison_view = {
	.title = "Difference in output",
	.contexts = TEXT_CONTEXTS,
	.needs = PERM_LOOK,
	.state_size = sizeof(struct comparison),
	.close = comparison_close,
};

void run_diff(struct view *view)
{
	const struct view *lister = view->feed ? view : view->parent;
	const json_t *marks =
		(lister->feed ? lister : view->console->panes[PANE_HISTORY])->list.marks;
	size_t marked = json_array_size(marks);
	json_t *run = view_subject(view);
	int64_t other = json_integer_value(json_array_get(marks, marked - 1));
	int64_t id = marked > 1 ? json_integer_value(json_array_get(marks, marked - 2))
	                        : subject_id(view);
	struct view *opened = console_open(view->console, &comparison_view, json_array());

	view_call(opened, "runs.get", naming(id), take_compared);
	if (other && other != id) {
		view_call(opened, "runs.get", naming(other), take_compared);
		return;
	}
	((struct comparison *)opened->state)->run = json_incref(run);
	view_call(opened, "runs.list",
	          json_pack("{ss*sIsi}", "vm", field_text(run, "vm"), "before", (json_int_t)id,
	                    "limit", SEARCHED_RUNS),
	          take_candidate);
}
