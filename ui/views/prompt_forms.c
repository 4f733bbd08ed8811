/* The Run pane's forms: options for the typed line, and the reason for one that is held. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/views/form.h"
#include "ui/views/prompt_state.h"

#define REASON_HELP "Why you need this. An approver reads it, and History keeps it."

enum option {
	OPTION_REASON,
	OPTION_TIME_LIMIT,
	OPTION_MODE,
	OPTION_FOLLOW,
	OPTION_BATCH,
	OPTION_PAUSE,
	OPTION_CHECK,
	OPTION_ON_FAILURE,
	/* Last, so that one Shift-Tab reaches them. */
	OPTION_BREAK_GLASS,
	OPTION_ASK,
};

static bool check_reason(struct view *form, const char *text, struct error *err)
{
	if (*text || !form_is(form, OPTION_BREAK_GLASS, "yes"))
		return true;
	return failure(err, REASON_INVALID, "Breaking the glass needs a reason.");
}

static bool may_break_glass(struct view *form)
{
	return console_may(form->console, PERM_ADMIN);
}

static bool has_guard_to_skip(struct view *form)
{
	return prompt_would_be_guarded(form->console->panes[PANE_RUN]);
}

static bool comes_to_an_end(struct view *form)
{
	return !form_is(form, OPTION_FOLLOW, "yes");
}

static bool can_roll(struct view *form)
{
	const char *command;
	char *targets = prompt_split_line(form->console->panes[PANE_RUN], &command);
	bool is_fleet = strpbrk(targets, ",@");

	free(targets);
	return is_fleet && comes_to_an_end(form);
}

/* With a check, a failure always stops the rest. */
static bool may_go_on_after_failure(struct view *form)
{
	return can_roll(form) && !*form_get(form, OPTION_CHECK);
}

static bool check_batch(UNUSED struct view *form, const char *text, struct error *err)
{
	int64_t size;

	if (!*text || text_to_int(text, 1, INT_MAX, &size))
		return true;
	return failure(err, REASON_INVALID, "Give a number of VMs, from 1 up.");
}

static void set_pace(json_t *params, struct view *form)
{
	const char *check = form_get(form, OPTION_CHECK);
	struct error unused;
	int64_t number;

	set_bool(params, "follow", form_is(form, OPTION_FOLLOW, "yes"));
	if (text_to_int(form_get(form, OPTION_BATCH), 1, INT_MAX, &number))
		set_int(params, "parallel", number);
	if (duration_parse(form_get(form, OPTION_PAUSE), &number, &unused))
		set_int(params, "pause", number / 1000);
	if (*check)
		set_bytes(params, "check", check, strlen(check));
	set_bool(params, "stop_on_failure", form_is(form, OPTION_ON_FAILURE, "stop"));
}

static void run_with_options(struct view *form)
{
	struct view *view = form->console->panes[PANE_RUN];
	struct error unused;
	int64_t ms;

	/* The form keeps the reason until the service is back. */
	if (!form->console->online)
		return;

	json_t *params = json_object();

	if (*form_get(form, OPTION_REASON))
		set_text(params, "why", form_get(form, OPTION_REASON));
	if (duration_parse(form_get(form, OPTION_TIME_LIMIT), &ms, &unused))
		set_int(params, "timeout", (ms + 999) / 1000);
	set_bool(params, "read_only", form_is(form, OPTION_MODE, "yes"));
	set_bool(params, "break_glass", form_is(form, OPTION_BREAK_GLASS, "yes"));
	set_bool(params, "ask", form_is(form, OPTION_ASK, "yes"));
	set_pace(params, form);
	console_close(form);
	prompt_run_line(view, params);
}

void prompt_open_options(struct console *console, const char *title)
{
	static const struct form_field fields[] = {
		[OPTION_REASON] = {"Reason", FIELD_TEXT, NULL, REASON_HELP, check_reason, NULL},
		[OPTION_TIME_LIMIT] = {"Time limit", FIELD_TEXT, NULL,
	                               "Such as 90s or 10m. On a strict VM, only a proven read "
	                               "gets more than the default without approval.",
	                               form_check_duration, NULL},
		[OPTION_MODE] = {"Read-only", FIELD_CHOICE, "no|yes",
	                         "Refuse the command unless it is known to change nothing.", NULL,
	                         NULL},
		[OPTION_FOLLOW] = {"Follow", FIELD_CHOICE, "no|yes",
	                           "Go on until it is stopped, as tail -f does by itself.", NULL,
	                           NULL},
		[OPTION_BATCH] = {"Batch size", FIELD_TEXT, NULL,
	                          "How many VMs at once. With a pause or a check, 1 if blank.",
	                          check_batch, can_roll},
		[OPTION_PAUSE] = {"Pause", FIELD_TEXT, NULL,
	                          "How long to wait after each batch, such as 30s.",
	                          form_check_duration, can_roll},
		[OPTION_CHECK] = {"Check", FIELD_TEXT, NULL,
	                          "A command to run on each batch after the pause. If it or the "
	                          "change fails, the rest is left alone.",
	                          NULL, comes_to_an_end},
		[OPTION_ON_FAILURE] = {"On failure", FIELD_CHOICE, "go on|stop",
	                               "Whether further VMs are started once one has failed.", NULL,
	                               may_go_on_after_failure},
		[OPTION_BREAK_GLASS] =
			{"Break glass", FIELD_CHOICE, "no|yes",
	                 "For an emergency with nobody awake: it runs without approval, "
	                 "is announced, and stays flagged until someone else reviews it.",
	                 NULL, may_break_glass},
		[OPTION_ASK] = {"Ask first", FIELD_CHOICE, "no|yes",
	                        "Ask for approval instead of trying it under the guard.", NULL,
	                        has_guard_to_skip},
	};
	static const struct form_type options = {fields, ARRAY_LEN(fields), run_with_options};

	form_open(console, &options, title, NULL);
}

static bool check_given(UNUSED struct view *form, const char *text, struct error *err)
{
	return *text || failure(err, REASON_INVALID, "Give a reason, or leave with Esc.");
}

static void reason_taken(struct view *form, json_t *request)
{
	console_say(form->console, FACE_OK, "Request %s has your reason now.",
	            field_text_or(request, "id", ""));
	console_close(form);
}

static void send_reason(struct view *form)
{
	json_t *params = json_object();

	set_text(params, "id", field_text(form->subject, "id"));
	set_text(params, "why", form_get(form, OPTION_REASON));
	form_send(form, "approvals.justify", params, reason_taken);
}

void prompt_open_reason(struct console *console, const json_t *request)
{
	static const struct form_field fields[] = {
		[OPTION_REASON] = {"Reason", FIELD_TEXT, NULL, REASON_HELP, check_given, NULL},
	};
	static const struct form_type reason = {fields, ARRAY_LEN(fields), send_reason};
	char *title = xasprintf("Request %s", field_text_or(request, "id", ""));

	form_open(console, &reason, title, json_deep_copy(request));
	free(title);
}
