/*
 * The approval screen. It is about one id for as long as it is open, and a decision takes two
 * deliberate keys, after every byte of the command, its input and its scripts, or of the pull
 * request, has been on the screen.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "client/present/approval.h"
#include "client/present/script.h"
#include "client/present/standing.h"
#include "ui/job.h"
#include "ui/text/sheet.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

enum {
	/* No question is asked until the command has been visible this long: nobody reads faster.
	 */
	READING_MS = 400,
	EARLIER_RUNS = 8,
	WATCHED_RUNS = 16,
};

enum stage {
	STAGE_READING,
	STAGE_PAUSING,
	STAGE_ASKING,
	STAGE_NOTING,
	STAGE_TIMING,
	STAGE_DENYING,
	STAGE_SENDING,
};

struct request {
	enum stage stage;
	struct rich exact, earlier; /* offsets into exact hold until it is written anew */
	json_t *scripts, *diff;     /* as exact has them */
	bool has_exact, asked_for_earlier;
	int64_t seen_at;
	struct editor note;
	struct editor time;  /* for which it may be repeated */
	int64_t for_seconds; /* the same, once it is accepted; otherwise 0 */
	struct job *jobs[WATCHED_RUNS];
	size_t job_count;
};

static bool is_pending(const struct view *view)
{
	return field_is(view->subject, "state", "pending");
}

static void enter(struct view *view, enum stage stage)
{
	static const uint64_t contexts[] = {
		[STAGE_READING] = IN_REQUEST | TEXT_CONTEXTS, [STAGE_PAUSING] = IN_WAITING,
		[STAGE_ASKING] = IN_CONFIRM | IN_SCROLL,      [STAGE_NOTING] = IN_INPUT | IN_SCROLL,
		[STAGE_DENYING] = IN_INPUT | IN_SCROLL,       [STAGE_SENDING] = IN_WAITING,
		[STAGE_TIMING] = IN_INPUT | IN_SCROLL,
	};
	struct request *request = view->state;

	request->stage = stage;
	view->contexts = contexts[stage];
	view->input = view->contexts & IN_INPUT ? &request->note : NULL;
	if (stage == STAGE_TIMING)
		view->input = &request->time;
	if (stage == STAGE_READING)
		request->for_seconds = 0;
	view->drawn = false;
}

static void write_summary(struct rich *out, const json_t *approval, int width)
{
	struct rich_sheet rich;

	rich_free(out);
	approval_present(approval,
	                 rich_sheet_begin(&rich, out, width >= SHEET_PAIR_WIDTH ? SHEET_PAIRS : 0),
	                 NULL);
	rich_sheet_end(&rich);
}

static void write_exact(struct view *view, const json_t *approval)
{
	struct request *request = view->state;
	struct rich_sheet rich;

	rich_free(&request->exact);
	approval_present(approval, NULL, rich_sheet_begin(&rich, &request->exact, SHEET_EXACT));
	rich_sheet_end(&rich);
	request->has_exact = field_given(approval, "exact_command");
	json_decref(request->scripts);
	request->scripts = json_incref(json_object_get(approval, "scripts"));
	json_decref(request->diff);
	request->diff = json_incref(json_object_get(approval, "diff"));
	view->pager.seen = 0;
	request->seen_at = 0;
}

static void take_earlier_run(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct request *request = view->state;
	struct rich *out = &request->earlier;
	const json_t *run = message->json;

	if (message->type != MESSAGE_ITEM || request->job_count || field_is(run, "kind", "probe") ||
	    field_is(run, "kind", "script") || field_is(run, "kind", "diff") ||
	    field_is(run, "kind", "preview") ||
	    field_is(run, "approval", field_text(view->subject, "id")))
		return;
	if (!out->bytes.len)
		render_heading(out, field_given(view->subject, "chat")
		                            ? "What this chat ran before, latest first"
		                            : "What they ran before, latest first");
	rich_adds(out, FACE_TEXT, " ");
	render_clock(out, run, "created_at");
	rich_addf(out, FACE_ACCENT, "  %s  ", field_text_or(run, "vm", ""));
	render_listed_outcome(out, run, "status");
	rich_adds(out, FACE_TEXT, "  ");
	rich_hang(out, false);
	if (field_bool(run, "guarded"))
		rich_adds(out, FACE_MUTED, "(guarded) ");
	render_command_start(out, run);
	rich_newline(out);
}

static void ask_for_earlier_runs(struct view *view)
{
	const json_t *approval = view->subject;

	((struct request *)view->state)->asked_for_earlier = true;
	view_call(view, "runs.list",
	          json_pack("{ssss*ss*ss*si}", "except_kind", "lookup", "user",
	                    field_text(approval, "requested_by"), "chat",
	                    field_text(approval, "chat"), "until",
	                    field_text(approval, "created_at"), "limit",
	                    EARLIER_RUNS +
	                            (int)json_array_size(json_object_get(approval, "targets"))),
	          take_earlier_run);
}

static void watch_runs(struct view *view)
{
	struct request *request = view->state;
	const json_t *runs = json_object_get(view->subject, "runs");

	while (request->job_count < json_array_size(runs) && request->job_count < WATCHED_RUNS) {
		struct job *job = job_follow(
			view, json_integer_value(json_array_get(runs, request->job_count)));

		job->names_its_vm = true;
		request->jobs[request->job_count++] = job;
		rich_free(&request->earlier);
		render_heading(&request->earlier,
		               json_array_size(runs) > WATCHED_RUNS
		                       ? "The first results; History has them all"
		                       : "Result");
	}
}

static bool has_new_scripts(const struct view *view)
{
	const struct request *request = view->state;
	const json_t *scripts = json_object_get(view->subject, "scripts");

	return scripts && request->has_exact && !json_equal(scripts, request->scripts);
}

static bool has_new_diff(const struct view *view)
{
	const struct request *request = view->state;

	if (request->has_exact && !field_given(view->subject, "exact_command"))
		return false;
	return field_given(view->subject, "diff") &&
	       !json_equal(json_object_get(view->subject, "diff"), request->diff);
}

/* The record must not pair an approval with a reason that its approver never saw. */
static void show_late_reason(struct view *view)
{
	const struct request *request = view->state;

	if (!request->has_exact || request->stage == STAGE_SENDING ||
	    request->stage == STAGE_DENYING)
		return;
	enter(view, STAGE_READING);
	pager_to_start(&view->pager);
	console_say(view->console, FACE_WARNING, "The requester has just added a justification.");
}

static void take_approval(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct request *request = view->state;
	bool had_reason = field_given(view->subject, "justification");

	if (!view_take_subject(view, message))
		return;
	if (!had_reason && field_given(view->subject, "justification"))
		show_late_reason(view);
	view->alarming = field_bool(view->subject, "needs_review");
	if (!request->exact.bytes.len ||
	    (!request->has_exact && field_given(view->subject, "exact_command")))
		write_exact(view, view->subject);
	if (has_new_scripts(view) || has_new_diff(view)) {
		write_exact(view, view->subject);
		/* The question was about less than there is to see now. */
		if (request->stage != STAGE_SENDING && request->stage != STAGE_DENYING)
			enter(view, STAGE_READING);
	}
	if (!request->asked_for_earlier)
		ask_for_earlier_runs(view);
	watch_runs(view);
	if (request->stage != STAGE_READING && request->stage != STAGE_SENDING &&
	    !request_can_be_decided(view) && !request_can_be_reviewed(view)) {
		enter(view, STAGE_READING);
		console_say(view->console, FACE_WARNING,
		            "This request is %s now; you decided nothing.",
		            field_text_or(view->subject, "state", "closed"));
	}
}

static json_t *naming(const struct view *view)
{
	return json_pack("{ss}", "id", field_text_or(view_subject(view), "id", ""));
}

static void request_refresh(struct view *view)
{
	view_call(view, "approvals.get", naming(view), take_approval);
}

static void request_event(struct view *view, const json_t *event)
{
	const char *id = field_text(view->subject, "id");
	const json_t *run = json_object_get(event, "run");
	bool was_previewed = field_is(run, "kind", "preview") && field_is(run, "approval", id) &&
	                     field_given(run, "finished_at");
	bool has_moved_on = field_given(view->subject, "rollout") && field_is(run, "approval", id);

	if (was_previewed || has_moved_on || field_is(json_object_get(event, "approval"), "id", id))
		request_refresh(view);
}

static bool was_seen_whole(const struct view *view)
{
	const struct request *request = view->state;

	if (scripts_are_being_read(view->subject))
		return false;
	return request->exact.bytes.len && view->pager.seen >= request->exact.bytes.len;
}

static const char *name_content(const struct view *view)
{
	if (approval_is_for_pull(view->subject))
		return "change";
	if (field_given(view->subject, "diff"))
		return "change";
	return json_array_size(json_object_get(view->subject, "scripts")) ? "command and its script"
	                                                                  : "command";
}

static void hint_at_unseen(struct view *view, struct rich *out)
{
	if (scripts_are_being_read(view->subject)) {
		hint_add(out, view->console,
		         field_bool(view->subject, "diff_pending")
		                 ? "The file is being read from the VM."
		                 : "Its script is being read from the VM.");
		return;
	}

	char *words = xasprintf("There is more of the %s to read: {page-down} shows it.",
	                        name_content(view));

	hint_add(out, view->console, words);
	free(words);
}

static void draw_question(struct view *view, struct rect area)
{
	struct request *request = view->state;
	struct rich question = {0};

	draw_fill(rect_take_top(&area, 1), FACE_FOCUS, symbol("━", "="));
	if (request->stage == STAGE_TIMING) {
		draw_text(&area, FACE_TITLE, " Let them repeat it for how long? ");
		editor_draw(view->input, area, true, NULL);
		return;
	}
	if (view->input) {
		draw_text(&area, FACE_TITLE,
		          request->stage == STAGE_DENYING ? " Deny, with this note: "
		                                          : " Your note: ");
		editor_draw(view->input, area, true, NULL);
		return;
	}
	rich_addf(&question, FACE_TITLE, " %s %s%s? [y/N] ", is_pending(view) ? "Approve" : "Mark",
	          field_text_or(view->subject, "id", ""), is_pending(view) ? "" : " as reviewed");
	if (request->for_seconds)
		rich_addf(&question, FACE_WARNING, " With repeats for %s.",
		          editor_text(&request->time));
	if (request->note.text.len) {
		rich_addf(&question, FACE_TEXT, " Note: %s", editor_text(&request->note));
	} else if (approval_is_for_pull(view->subject)) {
		rich_adds(&question, FACE_TEXT, " It goes to ");
		render_accent(&question, json_object_get(view->subject, "pull_request"),
		              "repository");
		rich_addf(&question, FACE_TEXT, " for %s.",
		          field_text_or(view->subject, "requested_by", ""));
	} else if (approval_is_for_runbook(view->subject)) {
		rich_adds(&question, FACE_TEXT, " Nothing runs now; from then on it runs unasked.");
	} else if (approval_is_for_host(view->subject)) {
		rich_adds(&question, FACE_TEXT, " It holds for as long as the workspace exists.");
	} else if (is_pending(view)) {
		size_t targets = json_array_size(json_object_get(view->subject, "targets"));

		rich_adds(&question, FACE_TEXT, " It runs on ");
		if (targets > 1)
			rich_addf(&question, FACE_WARNING, "%zu VMs: ", targets);
		render_accent(&question, view->subject, "targets");
		rich_addf(&question, FACE_TEXT, " for %s.",
		          field_text_or(view->subject, "requested_by", ""));
	}
	draw_rich(&area, &question, FACE_TEXT);
	rich_free(&question);
}

static void request_draw(struct view *view, struct rect area)
{
	struct request *request = view->state;
	int64_t unread_ms = request->seen_at + READING_MS - clock_steady_ms();
	int64_t left = field_time(view->subject, "expires_at") - clock_wall_ms();

	if (request->stage == STAGE_PAUSING && unread_ms > 0)
		console_wake_in(view->console, unread_ms);
	else if (request->stage == STAGE_PAUSING)
		enter(view, STAGE_ASKING);
	if (is_pending(view) && left > 0)
		console_wake_in(view->console, left % (left >= 60000 ? 60000 : 1000) + 1);
	if (field_given(view->subject, "state"))
		write_summary(&view->text, view->subject, area.width);
	for (size_t i = 0; i < request->job_count; i++)
		job_render(request->jobs[i]);
	if (view->contexts & (IN_CONFIRM | IN_INPUT))
		draw_question(view, rect_take_bottom(&area, 2));
	/* What a dialog covers is not being read. */
	view->pager.watched = view_has_keys(view) ? &request->exact : NULL;
	view_draw_content(view, area);
	if (!request->seen_at && was_seen_whole(view))
		request->seen_at = clock_steady_ms();
	/* "more below" would suggest that some of the request is still unread. */
	view->pager.below = NULL;
	if (was_seen_whole(view) && is_pending(view))
		view->pager.below = request->earlier.bytes.len ? "earlier runs below" : "all seen";
}

static void request_hint(struct view *view, struct rich *out)
{
	struct request *request = view->state;
	struct console *console = view->console;

	if (request->stage != STAGE_READING)
		return;
	if (request_can_be_decided(view) || request_can_be_reviewed(view)) {
		if (!was_seen_whole(view))
			hint_at_unseen(view, out);
		else if (is_pending(view))
			hint_add(out, console,
			         "You have seen all of it. {approve} approves, {deny} denies.");
		else
			hint_add(out, console,
			         "{acknowledge} records that you have reviewed this.");
	} else if (is_pending(view) || field_bool(view->subject, "needs_review")) {
		rich_adds(out, FACE_WARNING, field_text(view->subject, "cannot_decide"));
	} else if (request_can_be_retried(view) && field_given(view->subject, "standing")) {
		hint_add(out, console, "It has ended. {ask-again} asks again.");
	} else if (request_can_be_retried(view) && field_is(view->subject, "state", "approved")) {
		hint_add(out, console,
		         "{ask-again} asks again for just the VMs where it never started.");
	} else if (queue_next(console)) {
		hint_add(out, console, "Another request is waiting: {review-next} opens it.");
	} else if (field_given(view->subject, "state")) {
		hint_add(out, console, "{back} goes back.");
	}
}

static void take_outcome(void *owner, const struct message *message)
{
	struct view *view = owner;

	if (!message_ends_call(message))
		return;
	enter(view, STAGE_READING);
	if (message->type == MESSAGE_FAILURE) {
		console_say(view->console, FACE_ERROR, "%s", message_problem(message));
	} else {
		editor_set(&((struct request *)view->state)->note, "");
		view->pager.live = view->pager.follow =
			json_array_size(json_object_get(message->json, "runs"));
		if (!view->pager.live)
			pager_to_start(&view->pager);
	}
	request_refresh(view);
}

static void decide(struct view *view, const char *method)
{
	struct request *request = view->state;
	json_t *params = naming(view);

	if (request->note.text.len)
		set_text(params, "note", editor_text(&request->note));
	if (request->for_seconds)
		set_int(params, "for_seconds", request->for_seconds);
	enter(view, STAGE_SENDING);
	view_call(view, method, params, take_outcome);
}

static void accept_time(struct view *view)
{
	struct request *request = view->state;
	struct error err;
	int64_t ms;

	if (!duration_parse(editor_text(&request->time), &ms, &err)) {
		console_say(view->console, FACE_ERROR, "%s", err.message);
	} else if (ms < 1000) {
		console_say(view->console, FACE_ERROR, "Give a time such as 30m or 2h.");
	} else {
		request->for_seconds = ms / 1000;
		enter(view, STAGE_PAUSING);
	}
}

static void request_accept(struct view *view)
{
	struct request *request = view->state;

	if (request->stage == STAGE_NOTING)
		enter(view, STAGE_ASKING);
	else if (request->stage == STAGE_TIMING)
		accept_time(view);
	else if (request->stage == STAGE_DENYING)
		decide(view, "approvals.deny");
	else if (request->stage == STAGE_ASKING && decision_is_deliberate(view))
		decide(view, is_pending(view) ? "approvals.approve" : "approvals.review");
}

static void request_reject(struct view *view)
{
	enum stage stage = ((struct request *)view->state)->stage;

	if (stage == STAGE_SENDING)
		console_close(view);
	else
		enter(view, stage == STAGE_NOTING ? STAGE_ASKING : STAGE_READING);
}

static void request_close(struct view *view)
{
	struct request *request = view->state;

	while (request->job_count)
		job_free(request->jobs[--request->job_count]);
	rich_free(&request->exact);
	rich_free(&request->earlier);
	json_decref(request->diff);
	json_decref(request->scripts);
	editor_free(&request->note);
	editor_free(&request->time);
}

const struct view_type request_view = {
	.title = "Request {id}",
	.needs = PERM_LOOK,
	.state_size = sizeof(struct request),
	.close = request_close,
	.refresh = request_refresh,
	.event = request_event,
	.draw = request_draw,
	.hint = request_hint,
	.accept = request_accept,
	.reject = request_reject,
};

void request_open(struct console *console, const char *id)
{
	struct view *view = console_open(console, &request_view, json_pack("{ss*}", "id", id));
	struct request *request = view->state;

	pager_add(&view->pager, &request->exact);
	pager_add(&view->pager, &request->earlier);
	enter(view, STAGE_READING);
}

bool request_can_be_decided(struct view *view)
{
	return is_pending(view) && field_bool(view->subject, "can_decide") &&
	       ((struct request *)view->state)->has_exact;
}

bool request_can_be_reviewed(struct view *view)
{
	return field_bool(view->subject, "needs_review") && field_bool(view->subject, "can_decide");
}

static bool is_own(const struct view *view, const char *state)
{
	const json_t *approval = view_subject(view);

	return field_is(approval, "state", state) &&
	       field_is(approval, "requested_by", console_user(view->console));
}

bool request_can_be_withdrawn(struct view *view)
{
	return is_own(view, "pending");
}

bool request_can_be_retried(struct view *view)
{
	return field_bool(view_subject(view), "can_retry");
}

bool request_is_asking(struct view *view)
{
	return view->type == &request_view;
}

void request_approve(struct view *view)
{
	if (scripts_are_being_read(view->subject)) {
		console_say(view->console, FACE_WARNING, "Not yet: its %s is still being read.",
		            field_bool(view->subject, "diff_pending") ? "file" : "script");
	} else if (!was_seen_whole(view)) {
		pager_to_unseen(&view->pager);
		console_say(view->console, FACE_WARNING,
		            "Not yet: you have not seen all of the %s. It goes on here.",
		            name_content(view));
	} else if (decision_is_deliberate(view)) {
		enter(view, STAGE_PAUSING);
	}
}

bool request_can_be_repeated(struct view *view)
{
	return request_can_be_decided(view) && field_bool(view->subject, "can_repeat");
}

void request_approve_for(struct view *view)
{
	struct request *request = view->state;

	request_approve(view);
	if (request->stage == STAGE_PAUSING)
		enter(view, STAGE_TIMING);
}

void request_deny(struct view *view)
{
	if (decision_is_deliberate(view))
		enter(view, STAGE_DENYING);
}

void request_add_note(struct view *view)
{
	enter(view, STAGE_NOTING);
}

void request_withdraw(struct view *view)
{
	const json_t *approval = view_subject(view);
	struct view *dialog =
		dialog_confirm_request(view->console, "Withdraw your request?",
	                               "approvals.withdraw", naming(view), "Withdrawn.");

	rich_addf(&dialog->text, FACE_TEXT, "%s: ", field_text_or(approval, "id", ""));
	render_command_start(&dialog->text, approval);
}

void request_retry(struct view *view)
{
	console_request(view->console, "approvals.retry", naming(view), "Asked again.");
	request_refresh(view);
}
