#include "ui/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/ending.h"
#include "client/present/format.h"
#include "client/present/rollout.h"
#include "client/present/run.h"
#include "ui/app.h"
#include "ui/feed.h"

enum {
	KEPT_OUTPUT_BYTES = 384 * 1024,
	/* Past this, each further kind of result in a fleet keeps only its ends. */
	FLEET_BYTES = 384 * 1024,
	FLEET_EXCERPT_BYTES = 640,
	LONGEST_LIVE_LINE = 16 * 1024,
	FAILED_CHECKS_BYTES = 64 * 1024,
};

#define FLEET_FIELDS \
	"id vm status reason message exit_code signal may_be_running stdout stderr stdout_bytes " \
	"stderr_bytes stdout_truncated stderr_truncated stdout_cut stderr_cut stdout_lossy " \
	"stderr_lossy output_set output_group never_started approval masked guarded"

static void add_explanation(struct rich *out, const json_t *run)
{
	char *explanation = format_text(format_explanation, run, NULL);

	if (*explanation)
		rich_addf(out, FACE_TEXT, " %s %s", SYMBOL_DOT, explanation);
	free(explanation);
	if (field_bool(run, "may_be_running"))
		rich_addf(out, FACE_ERROR, " %s",
		          remark_words(TOPIC_MAY_BE_RUNNING, FOR_CONSOLE, run));
}

void render_verdict_line(struct rich *out, const json_t *run)
{
	render_outcome(out, run, "status");
	if (field_given(run, "duration_ms") && field_given(run, "started_at")) {
		rich_adds(out, FACE_MUTED, " in ");
		render_duration(out, run, "duration_ms");
	}
	rich_addf(out, FACE_MUTED, " %s run %lld", SYMBOL_DOT, (long long)field_int(run, "id", 0));
	if (json_array_size(json_object_get(run, "approved_by"))) {
		rich_addf(out, FACE_MUTED, " %s approved by ", SYMBOL_DOT);
		render_muted(out, run, "approved_by");
	}
	if (field_bool(run, "repeat"))
		rich_addf(out, FACE_MUTED, " %s repeat", SYMBOL_DOT);
	if (field_bool(run, "guarded"))
		rich_addf(out, FACE_MUTED, " %s guarded", SYMBOL_DOT);
	if (field_bool(run, "break_glass"))
		rich_addf(out, FACE_ERROR, " %s break-glass", SYMBOL_DOT);
	add_explanation(out, run);
}

static struct rich *begin_footer(struct job *job)
{
	rich_free(&job->footer);
	rich_adds(&job->footer, FACE_MUTED, symbol("└ ", "` "));
	rich_hang(&job->footer, true);
	return &job->footer;
}

static void add_remark(struct job *job, enum face face, enum topic topic)
{
	char *text = remark_on_follower(topic, FOR_CONSOLE, &job->follower);

	rich_adds(&job->footer, face, text);
	free(text);
}

static void add_tally(struct rich *out, const struct fold *fold)
{
	size_t distinct = 0, unstarted = 0;

	for (size_t i = 0; i < fold->len; i++) {
		if (field_bool(fold->groups[i].run, "never_started"))
			unstarted += fold->groups[i].vms.len;
		else
			distinct++;
	}
	if (distinct)
		rich_addf(out, FACE_MUTED, " %s %zu distinct result%s", SYMBOL_DOT, distinct,
		          plural((int64_t)distinct));
	if (unstarted)
		rich_addf(out, FACE_WARNING, " %s %zu never started", SYMBOL_DOT, unstarted);
}

/* Their lines were shown as they came, and nothing has compared them. */
static void add_live_tally(struct rich *out, const struct job *job)
{
	if (job->succeeded)
		rich_addf(out, FACE_MUTED, " %s %zu succeeded", SYMBOL_DOT, job->succeeded);
	if (job->cancelled)
		rich_addf(out, FACE_MUTED, " %s %zu cancelled", SYMBOL_DOT, job->cancelled);
}

static void add_hindrance(struct rich *out, const json_t *run)
{
	const char *words = remark_words(TOPIC_HINDERED, FOR_CONSOLE, run);

	if (*words)
		rich_addf(out, FACE_MUTED, " %s %s", SYMBOL_DOT, words);
}

static void add_rollout(struct rich *out, const struct run_follower *follower)
{
	if (!follower->active || !follower->rollout)
		return;

	char *text = format_text(format_rollout, follower->rollout, NULL);

	rich_addf(out, rollout_is_paused(follower->rollout) ? FACE_WARNING : FACE_TEXT, " %s %s",
	          SYMBOL_DOT, text);
	free(text);
}

static void show_progress(struct job *job, const json_t *run)
{
	const struct run_follower *follower = &job->follower;
	struct rich *footer = begin_footer(job);

	if (job->stopped_run) {
		rich_adds(footer, FACE_WARNING, "stopped, and nobody is asked yet");
		rich_addf(footer, FACE_TEXT, ": %s", job->stopped_because);
	} else if (follower->held) {
		add_remark(job, FACE_WARNING, TOPIC_WAITING);
		rich_addf(footer, FACE_TEXT, ": %s", field_text_or(follower->approval, "why", ""));
	} else if (job->lines.count && follower->results < follower->targets) {
		rich_addf(footer, FACE_ACCENT, "following %zu of %zu VMs",
		          follower->targets - follower->results, follower->targets);
	} else if (job->is_fleet) {
		rich_addf(footer, follower->active ? FACE_ACCENT : FACE_MUTED, "%zu of %zu done",
		          follower->results, follower->targets);
		if (job->lines.count)
			add_live_tally(footer, job);
		else
			add_tally(footer, &job->fold);
	} else if (run) {
		if (job->names_its_vm)
			rich_addf(footer, FACE_ACCENT, "%s ", field_text_or(run, "vm", ""));
		render_verdict_line(footer, run);
		add_hindrance(footer, run);
	} else {
		rich_adds(footer, FACE_ACCENT, "starting");
	}
	/* A paused run says so itself. */
	if (job->is_fleet || !field_given(run, "message"))
		add_rollout(footer, follower);
	rich_newline(footer);
}

static void write_head(struct job *job)
{
	rich_free(&job->head);
	if (job->title.bytes.len)
		rich_append(&job->head, &job->title);
	rich_end_line(&job->head);
	if (job->output.dropped)
		rich_paragraph(&job->head, FACE_WARNING,
		               "[earlier output is not kept here; History has its beginning]");
}

static void end_output(struct job *job)
{
	for (size_t i = 0; i < STREAM_COUNT; i++)
		rich_end_output(&job->output, &job->streams[i]);
}

static void limit_output(struct job *job)
{
	if (job->output.bytes.len <= KEPT_OUTPUT_BYTES + KEPT_OUTPUT_BYTES / 8)
		return;
	rich_trim(&job->output, KEPT_OUTPUT_BYTES);
	job->outdated = true;
}

static void take_line(void *context, const struct live_line *line)
{
	struct job *job = context;
	struct output_stream *stream = &job->streams[line->stream];
	int padding = (int)(job->lines.widest_name - strlen(line->vm));

	rich_addf(&job->output, FACE_ACCENT, "%s:%*s ", line->vm, padding, "");
	rich_hang(&job->output, false);
	rich_add_output(&job->output, stream, line->text, line->len);
	rich_end_output(&job->output, stream);
	limit_output(job);
}

static void take_output(struct job *job, const struct run_event *event)
{
	enum {
		SLICE = 8192 /* escaping makes text several times longer */
	};

	for (size_t at = 0; at < event->len; at += SLICE) {
		rich_add_output(&job->output, &job->streams[event->stream], event->text + at,
		                event->len - at < SLICE ? event->len - at : SLICE);
		limit_output(job);
	}
}

static void take_fleet_result(struct job *job, const json_t *whole)
{
	json_t *run = record_slimmed(whole, FLEET_FIELDS, SIZE_MAX);
	size_t groups = job->fold.len;
	size_t len = json_string_length(json_object_get(run, "stdout"));

	fold_add(&job->fold, run);
	job->outdated = true;
	if (job->fold.len > groups && (job->fold_bytes += len) > FLEET_BYTES &&
	    len > FLEET_EXCERPT_BYTES) {
		fold_shorten(&job->fold.groups[groups], FLEET_EXCERPT_BYTES);
		set_bool(run, "stdout_truncated", false);
		set_bool(run, "excerpt", true);
	}
	json_decref(run);
}

static void take_live_result(struct job *job, const json_t *run)
{
	line_splitter_end(&job->lines, field_int(run, "id", 0));
	if (field_is(run, "status", "succeeded"))
		job->succeeded++;
	else if (run_is_stopped_follow(run))
		job->cancelled++;
	else
		fold_add_ending(&job->fold, run);
	job->outdated = true;
}

static void take_check(struct job *job, const json_t *run)
{
	struct rich *out = &job->failed_checks;

	if (field_is(run, "status", "succeeded"))
		return;
	rich_adds(out, FACE_MUTED, symbol("├ ", "+ "));
	rich_hang(out, true);
	rich_addf(out, FACE_ERROR, "check on %s ", field_text_or(run, "vm", ""));
	render_verdict_line(out, run);
	rich_newline(out);
	if (out->bytes.len < FAILED_CHECKS_BYTES)
		render_output(out, run);
}

static void show_failure(struct job *job)
{
	const struct run_follower *follower = &job->follower;
	struct rich *footer = begin_footer(job);

	end_output(job);
	rich_adds(footer, FACE_ERROR, follower->failure.message);
	if (follower->run_id) {
		rich_adds(footer, FACE_TEXT, " ");
		add_remark(job, FACE_TEXT, TOPIC_LOST);
	}
	rich_newline(footer);
}

static void mark_restart(struct job *job, const json_t *run)
{
	end_output(job);
	rich_end_line(&job->output);
	rich_paragraph(&job->output, FACE_MUTED, "%s",
	               remark_words(TOPIC_RESTART, FOR_CONSOLE, run));
}

static void take_message(void *owner, const struct message *message)
{
	struct job *job = owner;
	struct run_event event = run_follower_take(&job->follower, message);

	if (event.restarts && !field_bool(event.run, "never_started"))
		mark_restart(job, event.run);
	if (job->follower.held || job->follower.results == job->follower.targets ||
	    !job->follower.active)
		job->stopped_run = 0;
	switch (event.type) {
	case RUN_EVENT_ASK_WHY:
		job->stopped_run = event.run_id;
		job->is_newly_stopped = true;
		replace_string(&job->stopped_because, event.text);
		end_output(job);
		show_progress(job, NULL);
		return;
	case RUN_EVENT_OUTPUT:
		if (job->is_fleet)
			line_splitter_feed(&job->lines, message->run_id, event.stream, event.text,
			                   event.len);
		else
			take_output(job, &event);
		return;
	case RUN_EVENT_STATUS:
		if (job->has_live_fleet || (job->is_fleet && field_bool(event.run, "follow")))
			line_splitter_add(&job->lines, event.run);
		break;
	case RUN_EVENT_CHECK:
		take_check(job, event.run);
		return;
	case RUN_EVENT_FAILED:
		show_failure(job);
		return;
	case RUN_EVENT_NOTICE:
		if (!job->is_fleet) {
			rich_end_line(&job->output);
			rich_paragraph(&job->output, FACE_MUTED, "%s", event.text);
		}
		return;
	case RUN_EVENT_REQUEST:
		if (event.newly_held && !job->is_fleet)
			end_output(job);
		break;
	case RUN_EVENT_RESULT:
		if (line_splitter_has(&job->lines, field_int(event.run, "id", 0)))
			take_live_result(job, event.run);
		else if (job->is_fleet)
			take_fleet_result(job, event.run);
		else
			end_output(job);
		break;
	default:
		break;
	}
	if (event.run || job->follower.held || job->is_fleet)
		show_progress(job, event.run);
	else if (job->follower.rollout)
		show_progress(job, job->follower.run);
}

static struct job *job_new(struct view *view)
{
	struct job *job = xcalloc(1, sizeof(*job));

	job->view = view;
	job->streams[STREAM_ERR].style.face = FACE_STDERR;
	job->lines = (struct line_splitter){
		.take = take_line, .context = job, .longest = LONGEST_LIVE_LINE};
	pager_add(&view->pager, &job->head);
	pager_add(&view->pager, &job->output);
	pager_add(&view->pager, &job->groups);
	pager_add(&view->pager, &job->failed_checks);
	pager_add(&view->pager, &job->footer);
	return job;
}

static void start(struct job *job, const char *method, json_t *params)
{
	calls_start(&job->view->console->link.calls, method, params, take_message, job);
	show_progress(job, NULL);
}

static void write_title(struct job *job, const char *label, const char *command)
{
	rich_adds(&job->title, FACE_ACCENT, label);
	rich_hang(&job->title, false);
	rich_adds(&job->title, FACE_COMMAND, command);
	write_head(job);
}

void job_warn(struct job *job, const char *warning)
{
	rich_end_line(&job->title);
	rich_paragraph(&job->title, FACE_WARNING, "%s", warning);
	write_head(job);
}

struct rich *job_restate(struct job *job)
{
	return begin_footer(job);
}

void job_restate_held(struct job *job, const json_t *request)
{
	struct rich *footer = begin_footer(job);

	rich_addf(footer, FACE_WARNING, "held for approval as %s",
	          field_text_or(request, "id", ""));
	rich_addf(footer, FACE_TEXT, ": %s", field_text_or(request, "why", ""));
}

struct job *job_note(struct view *view, const char *label, const char *command, const char *problem)
{
	struct job *job = job_new(view);

	write_title(job, label, command);
	if (problem) {
		rich_adds(begin_footer(job), FACE_ERROR, problem);
		rich_newline(&job->footer);
	}
	return job;
}

struct job *job_request(struct view *view, const char *method, json_t *params, const char *label,
                        const char *command)
{
	struct job *job = job_new(view);
	const char *targets = field_text_or(params, "targets", "");

	job->is_fleet = strpbrk(targets, ",@");
	write_title(job, label, command);
	set_bool(params, "wait", true);
	set_bool(params, "stream_follows", true);
	job->has_live_fleet = job->is_fleet && field_bool(params, "follow");
	run_follower_begin(&job->follower, params,
	                   job->is_fleet && !job->has_live_fleet ? RUN_OUTPUT_STORED
	                                                         : RUN_OUTPUT_LIVE);
	start(job, method, params);
	return job;
}

struct job *job_run(struct view *view, json_t *params, const char *label, const char *command)
{
	set_bytes(params, "command", command, strlen(command));
	return job_request(view, "exec", params, label, command);
}

struct job *job_follow(struct view *view, int64_t run_id)
{
	struct job *job = job_new(view);

	start(job, RUN_FOLLOW_METHOD, run_follower_join(&job->follower, run_id));
	return job;
}

void job_resume(struct job *job)
{
	struct run_follower *follower = &job->follower;

	if (job->is_fleet || !run_follower_can_resume(follower))
		return;
	/* What it printed under the guard comes again. */
	rich_free(&job->output);
	start(job, RUN_FOLLOW_METHOD, run_follower_join(follower, follower->run_id));
}

static void render_group(struct rich *out, const struct fold *fold, size_t index)
{
	const struct fold_group *group = &fold->groups[index];
	char *difference = fold_explain(fold, index);
	char *names = strlist_join(&group->vms, ", ");
	const json_t *run = group->run;

	rich_adds(out, FACE_MUTED, symbol("├ ", "+ "));
	rich_hang(out, true);
	rich_adds(out, FACE_ACCENT, names);
	if (group->vms.len > 1)
		rich_addf(out, FACE_MUTED, " (%zu VMs)", group->vms.len);
	rich_addf(out, FACE_MUTED, " %s ", SYMBOL_DOT);
	render_outcome(out, run, "status");
	if (field_bool(run, "guarded"))
		rich_addf(out, FACE_MUTED, " %s guarded", SYMBOL_DOT);
	add_explanation(out, run);
	rich_newline(out);
	render_output(out, run);
	render_remark(out, TOPIC_MASKED, run);
	if (field_bool(run, "excerpt"))
		rich_paragraph(out, FACE_WARNING, "[run %lld in History has more]",
		               (long long)field_int(run, "id", 0));
	if (difference)
		rich_paragraph(out, FACE_WARNING, "[%s]", difference);
	free(difference);
	free(names);
}

void job_render(struct job *job)
{
	if (!job->outdated)
		return;
	job->outdated = false;
	write_head(job);
	if (!job->is_fleet)
		return;
	rich_free(&job->groups);
	fold_sort(&job->fold);
	for (size_t i = 0; i < job->fold.len; i++)
		render_group(&job->groups, &job->fold, i);
}

size_t job_size(const struct job *job)
{
	return job->head.bytes.len * 2 + job->output.bytes.len + job->groups.bytes.len +
	       job->failed_checks.bytes.len + job->fold_bytes + job->fold.len * 2048;
}

void job_free(struct job *job)
{
	if (!job)
		return;

	struct rich *parts[] = {&job->head,          &job->output, &job->groups,
	                        &job->failed_checks, &job->footer, &job->title};

	calls_forget(&job->view->console->link.calls, job);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		pager_remove(&job->view->pager, parts[i]);
		rich_free(parts[i]);
	}
	free(job->stopped_because);
	fold_free(&job->fold);
	line_splitter_clear(&job->lines);
	run_follower_clear(&job->follower);
	free(job);
}
