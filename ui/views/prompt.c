/* The Run pane: a prompt with the gate's verdict, under the output of what it has started. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/marker.h"
#include "protocol/target.h"
#include "ui/views/boxes.h"
#include "ui/views/prompt_state.h"

enum {
	MOST_JOBS = 100,
	MOST_OUTPUT_BYTES = 1024 * 1024,
	RECALLED_RUNS = 200,
};

char *prompt_split_line(const struct view *view, const char **command)
{
	const char *line = editor_text(&((struct prompt *)view->state)->line);
	struct strlist names = {0};
	struct buf targets = {0};

	*command = line += strspn(line, " ");
	if (*line != '@')
		return vms_targets(view->console);

	char *word = xmemdup(line, strcspn(line, " "));

	strlist_split(&names, word, "@,");
	for (size_t i = 0; i < names.len; i++) {
		bool is_tag = !list_find(&view->console->panes[PANE_VMS]->list, names.items[i]) &&
		              !text_starts_with(names.items[i], BOX_PREFIX);

		buf_addf(&targets, "%s%s%s", i ? "," : "", is_tag ? "@" : "", names.items[i]);
	}
	line += strlen(word);
	*command = line + strspn(line, " ");
	strlist_free(&names);
	free(word);
	return buf_take(&targets);
}

void prompt_add_job(struct prompt *prompt, struct job *job)
{
	prompt->jobs = xreallocarray(prompt->jobs, prompt->job_count + 1, sizeof(*prompt->jobs));
	prompt->jobs[prompt->job_count++] = job;
	pager_to_end(&job->view->pager);
}

struct job *prompt_add_line(struct console *console, const char *target, const char *command)
{
	struct view *view = console->panes[PANE_RUN];
	struct buf label = {0};

	prompt_add_label(view, target, target, view->area.width / 2, &label);

	struct job *job = job_note(view, label.data, command, NULL);

	job->is_kept = true;
	prompt_add_job(view->state, job);
	buf_free(&label);
	return job;
}

static bool is_finished(const struct job *job)
{
	return !job->follower.active && !job->is_kept;
}

static void remove_job(struct prompt *prompt, size_t index)
{
	job_free(prompt->jobs[index]);
	memmove(prompt->jobs + index, prompt->jobs + index + 1,
	        (--prompt->job_count - index) * sizeof(*prompt->jobs));
}

/* History keeps what is dropped here. */
void prompt_drop_old_jobs(struct prompt *prompt)
{
	size_t bytes = 0;

	for (size_t i = prompt->job_count, kept = 0; i--; kept++) {
		bytes += job_size(prompt->jobs[i]);
		if (kept && is_finished(prompt->jobs[i]) &&
		    (kept >= MOST_JOBS || bytes > MOST_OUTPUT_BYTES))
			remove_job(prompt, i);
	}
}

static void prompt_caption(struct view *view, struct rich *out)
{
	struct prompt *prompt = view->state;
	size_t active = 0;

	for (size_t i = 0; i < prompt->job_count; i++)
		active += prompt->jobs[i]->follower.active;
	if (prompt->job_count)
		pager_describe(&view->pager, out);
	if (active)
		rich_addf(out, FACE_ACCENT, "%s%zu in flight", out->bytes.len ? ", " : "", active);
	if (view->console->ticket)
		rich_addf(out, FACE_KEY, "%sticket %s", out->bytes.len ? ", " : "",
		          clip(view->console->ticket, 24));
}

static void prompt_hint(struct view *view, struct rich *out)
{
	if (prompt_reason_hint(view, out))
		return;
	if (view->input && strstr(editor_text(view->input), MASK_MARKER))
		rich_adds(out, FACE_WARNING,
		          "History keeps no secrets: type this one again in place of " MASK_MARKER
		          ".");
	else if (view->input && prompt_stopped_job(view->state))
		hint_add(out, view->console,
		         "The guard stopped a line. {give-reason} asks for its approval.");
	else if (view->input && prompt_lacks_reason(view) && !queue_next(view->console))
		hint_add(out, view->console, "{give-reason} gives the approver your reason.");
}

static void take_earlier_command(void *owner, const struct message *message)
{
	struct prompt *prompt = ((struct view *)owner)->state;
	const char *command = field_text(message->json, "command");

	if (message->type == MESSAGE_ITEM && run_has_its_command(message->json) &&
	    strlen(command) < 4096)
		strlist_add_once(&prompt->recalled, command);
	if (!message_ends_call(message))
		return;
	for (size_t i = prompt->recall.commands.len ? 0 : prompt->recalled.len; i--;)
		recall_add(&prompt->recall, prompt->recalled.items[i]);
	strlist_free(&prompt->recalled);
}

static void prompt_refresh(struct view *view)
{
	struct prompt *prompt = view->state;

	json_decref(prompt->asked);
	prompt->asked = NULL;
	for (size_t i = 0; i < prompt->job_count; i++)
		job_resume(prompt->jobs[i]);
	boxes_list_targets(view);
	/* The service's history is the prompt's, so no command is written to a local file. */
	if (!prompt->recall.commands.len)
		view_call(view, "runs.list",
		          json_pack("{sssssssi}", "user", console_user(view->console), "kind",
		                    "command", "trigger", "manual", "limit", RECALLED_RUNS),
		          take_earlier_command);
}

static void prompt_event(struct view *view, const json_t *event)
{
	struct prompt *prompt = view->state;

	boxes_follow_targets(view->console, event);
	/* Either can change the gate's answer. */
	if (field_is(event, "event", "vm") || field_is(event, "event", "audit")) {
		json_decref(prompt->asked);
		prompt->asked = NULL;
	}
}

static bool prompt_key(struct view *view, const struct key *key)
{
	struct prompt *prompt = view->state;

	if (prompt->wants_reason)
		return prompt_reason_key(view, key);
	if (prompt->recall.searching &&
	    action_for_key(view, key->code) != action_named("recall-search"))
		return recall_search_key(&prompt->recall, &prompt->line, key);
	/* No command starts with this, and it is the key that a lost user tries. */
	if (view->input && key->code == '?' && prompt_is_empty(view)) {
		help_open(view);
		return true;
	}
	return false;
}

static void prompt_open(struct view *view)
{
	struct prompt *prompt = view->state;

	prompt->directories = json_object();
	prompt->earlier_directories = json_object();
	prompt->homes = json_object();
	view->pager.live = view->pager.follow = true;
	prompt_start_typing(view);
}

static void prompt_close(struct view *view)
{
	struct prompt *prompt = view->state;

	while (prompt->job_count)
		remove_job(prompt, 0);
	free(prompt->jobs);
	prompt_drop_entries(prompt);
	prompt_drop_completion(prompt);
	json_decref(prompt->directories);
	json_decref(prompt->earlier_directories);
	json_decref(prompt->homes);
	editor_free(&prompt->reason);
	free(prompt->last_reason);
	free(prompt->doubted);
	editor_free(&prompt->line);
	recall_free(&prompt->recall);
	strlist_free(&prompt->recalled);
	json_decref(prompt->asked);
	json_decref(prompt->verdict);
}

const struct view_type prompt_view = {
	.title = "Run",
	.needs = PERM_EXEC,
	.state_size = sizeof(struct prompt),
	.open = prompt_open,
	.close = prompt_close,
	.refresh = prompt_refresh,
	.event = prompt_event,
	.draw = prompt_draw,
	.caption = prompt_caption,
	.hint = prompt_hint,
	.key_pressed = prompt_key,
	.accept = prompt_take_reason,
	.reject = prompt_refuse_reason,
};

void prompt_start_typing(struct view *view)
{
	struct prompt *prompt = view->state;

	view->input = prompt->wants_reason ? &prompt->reason : &prompt->line;
	view->contexts = IN_SCROLL | IN_PANES | IN_GLOBAL;
	view->contexts |= prompt->wants_reason ? IN_INPUT : IN_PROMPT;
}

void prompt_stop_typing(struct view *view)
{
	view->input = NULL;
	view->contexts = IN_OUTPUT | IN_PANES | TEXT_CONTEXTS;
}

bool prompt_has_text(struct view *view)
{
	return ((struct prompt *)view->state)->line.text.len;
}

bool prompt_is_empty(struct view *view)
{
	return !prompt_has_text(view);
}

void prompt_offer(struct console *console, const char *vm, const char *command)
{
	struct prompt *prompt = console->panes[PANE_RUN]->state;
	char *targets = vms_targets(console);
	char *line = text_equal(targets, vm) ? xstrdup(command) : xasprintf("@%s %s", vm, command);

	if (prompt->line.text.len)
		recall_add(&prompt->recall, editor_text(&prompt->line));
	editor_set(&prompt->line, line);
	console_focus(console, PANE_RUN);
	free(targets);
	free(line);
}

void prompt_keep_targets(struct console *console, const char *targets)
{
	struct editor *line = &((struct prompt *)console->panes[PANE_RUN]->state)->line;
	char *now = vms_targets(console);

	if (*targets && line->text.len && editor_text(line)[0] != '@' &&
	    !text_equal(now, targets)) {
		char *addressed = xasprintf("@%s %s", targets, editor_text(line));

		editor_set(line, addressed);
		free(addressed);
	}
	free(now);
}

void prompt_note(struct console *console, const char *words)
{
	struct view *view = console->panes[PANE_RUN];
	struct prompt *prompt = view->state;

	/* With output on show, the line would be far from the prompt. */
	if (prompt->job_count)
		console_say(console, FACE_OK, "%s", words);
	else
		rich_paragraph(&view->text, FACE_OK, "%s", words);
}

void prompt_complete(struct view *view)
{
	struct prompt *prompt = view->state;

	if (!prompt_complete_path(view))
		complete_command(view->console, &prompt->line, &prompt->recall.commands);
}

void prompt_older(struct view *view)
{
	struct prompt *prompt = view->state;

	recall_step(&prompt->recall, &prompt->line, 1);
}

void prompt_newer(struct view *view)
{
	struct prompt *prompt = view->state;

	recall_step(&prompt->recall, &prompt->line, -1);
}

void prompt_search(struct view *view)
{
	struct prompt *prompt = view->state;

	recall_search(&prompt->recall, &prompt->line);
}

static struct job *latest_active(const struct prompt *prompt)
{
	for (size_t i = prompt->job_count; i--;)
		if (prompt->jobs[i]->follower.active)
			return prompt->jobs[i];
	return NULL;
}

bool prompt_lacks_reason(struct view *view)
{
	const struct job *job = latest_active(view->state);

	if (prompt_stopped_job(view->state))
		return true;
	if (!job || !job->follower.held || prompt_has_text(view))
		return false;
	return !field_given(job->follower.approval, "justification");
}

void prompt_give_reason(struct view *view)
{
	const struct job *stopped = prompt_stopped_job(view->state);

	if (stopped)
		prompt_ask_about_stop(view, stopped);
	else
		prompt_open_reason(view->console, latest_active(view->state)->follower.approval);
}

bool prompt_is_busy(struct view *view)
{
	const struct prompt *prompt = view->state;

	if (view->input && prompt_has_text(view))
		return false;
	return prompt->entries || latest_active(prompt);
}

void prompt_interrupt(struct view *view)
{
	struct prompt *prompt = view->state;

	if (prompt_is_busy(view) && prompt->entries)
		prompt_give_back(view);
	else if (prompt_is_busy(view))
		calls_interrupt(&view->console->link.calls, latest_active(prompt));
	else if (prompt_is_empty(view))
		hint_add(&view->console->message, view->console,
		         "Nothing is running. {logout} quits.");
	else
		editor_set(&prompt->line, "");
	prompt->recall.back = 0;
}

void prompt_clear_output(struct view *view)
{
	struct prompt *prompt = view->state;

	rich_free(&view->text);
	for (size_t i = prompt->job_count; i--;)
		if (is_finished(prompt->jobs[i]))
			remove_job(prompt, i);
}
