#include "kinds/preview/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "core/helpers/judge.h"
#include "core/inventory/masks.h"
#include "kinds/preview/preview.h"
#include "protocol/directory.h"

struct reporting {
	struct job *job;
	enum run_status status; /* how the run ended, before its report */
	struct mask_spec *masks;
	char *command; /* with its directory */
	struct preview_request request;
	json_t *report; /* NULL if the judge failed */
	int64_t masked;
	struct error error;
};

void preview_take_output(struct job *job, const struct buf *output)
{
	struct preview_state *state = job->state;

	buf_add(&state->output, buf_str(output), output->len);
}

void preview_free_state(void *argument)
{
	struct preview_state *state = argument;

	buf_free(&state->output);
	json_decref(state->report);
	free(state);
}

static void make_report(void *argument)
{
	struct reporting *reporting = argument;

	reporting->report =
		judge_preview(&reporting->request, &reporting->masked, &reporting->error);
}

static void record_report(struct run *run, const struct preview_state *state)
{
	json_t *kept = json_copy(state->report);

	if (state->is_private) {
		json_object_set_new(kept, "effects", json_array());
		json_object_set_new(kept, "unlisted", json_array());
		json_object_set_new(kept, "gaps", json_array());
		set_text(kept, "output", "");
		set_bool(kept, "withheld", true);
	}
	json_append(&run->output[STREAM_OUT], kept);
	buf_addc(&run->output[STREAM_OUT], '\n');
	json_decref(kept);
}

static void on_reported(void *argument)
{
	struct reporting *reporting = argument;
	struct job *job = reporting->job;
	struct preview_state *state = job->state;
	struct run *run = job->run;

	run->status = reporting->status;
	run->masked += reporting->masked;
	state->report = reporting->report;
	if (state->report)
		record_report(run, state);
	else
		job_set_end(job, RUN_FAILED, &reporting->error);
	/* The rehearsal succeeded, however the command ended in it. */
	if (field_given(state->report, "command_exit_code") && run->exit_code >= 0) {
		run->exit_code = 0;
		replace_string(&run->signal, NULL);
		job_set_end(job, RUN_SUCCEEDED, &(struct error){0});
	}
	strlist_free(&reporting->request.gaps);
	mask_spec_release(reporting->masks);
	free_wiped(reporting->command);
	free(reporting);
	job_digested(job, NULL);
}

static struct strlist known_gaps(const struct job *job)
{
	const struct preview_state *state = job->state;
	const struct run *run = job->run;
	struct strlist gaps = {0};

	if (state->escalates)
		strlist_add(&gaps, "The command uses sudo or the like, and a preview gains no "
		                   "privileges. What it would do with them is not shown.");
	if (state->has_check)
		strlist_add(&gaps, "The request also has a check, which is not rehearsed.");
	if (run->status == RUN_TIMEOUT) {
		char *gap = xasprintf("The time limit of %d s ended the rehearsal.",
		                      run->timeout_seconds);

		strlist_add(&gaps, gap);
		free(gap);
	} else if (run->exit_code < 0 && run->message) {
		strlist_add(&gaps, run->message);
	}
	return gaps;
}

/* A secret that was cut in two would not be recognised, so the last line goes. */
static bool trim_if_cut(struct buf *output)
{
	if (output->len < MAX_TRAILER_BYTES)
		return false;

	const char *last_newline = memrchr(output->data, '\n', output->len);

	buf_truncate(output, last_newline ? (size_t)(last_newline - output->data) : 0);
	return true;
}

void preview_digest(struct job *job, const struct buf *printed)
{
	struct preview_state *state = job->state;
	struct run *run = job->run;

	if (run->never_started) {
		job_digested(job, NULL);
		return;
	}

	struct reporting *reporting = xmalloc(sizeof(*reporting));

	*reporting = (struct reporting){
		.job = job,
		.status = run->status,
		.command = directory_before_line(order_cwd(job->batch->order, run->vm),
	                                         job->batch->order->text),
		.masks = mask_spec_hold(masks_site(job->scheduler->inventory->masks)),
	};
	reporting->request = (struct preview_request){
		.site = reporting->masks,
		.command = reporting->command,
		.printed = printed,
		.output = &state->output,
		.output_is_cut = trim_if_cut(&state->output),
		.gaps = known_gaps(job),
	};
	/* Nobody is to see it end without its report. */
	run->status = RUN_RUNNING;
	work_start(job->scheduler->work, make_report, on_reported, reporting);
}

json_t *preview_result(const struct job *job)
{
	const struct preview_state *state = job->state;
	json_t *result = run_to_json(job->run, false);

	set_bool(result, "complete", false);
	json_object_set_new(result, "effects", json_array());
	if (state && state->report)
		json_object_update(result, state->report);
	return result;
}

json_t *preview_summary(const struct run *run)
{
	const struct buf *output = &run->output[STREAM_OUT];
	json_t *report = json_loadb(buf_str(output), output->len, 0, NULL);

	if (!report)
		return NULL;

	json_t *summary = json_object();

	set_int(summary, "run", run->id);
	set_text(summary, "vm", run->vm);
	set_text(summary, "user", run->user);
	set_time(summary, "finished_at", run->finished_at);
	set_bool(summary, "complete", field_bool(report, "complete"));
	json_object_set(summary, "totals", json_object_get(report, "totals"));
	json_object_set(summary, "command_exit_code", json_object_get(report, "command_exit_code"));
	json_decref(report);
	return summary;
}
