/* What a job prints, on its way to its record and its watchers. */
#include "core/scheduler/job.h"
#include "core/scheduler/terminal_log.h"

void job_take_output(void *argument, enum output_form form, enum stream stream, const char *data,
                     size_t len)
{
	struct job *job = argument;
	const struct run_kind *kind = job->batch->order->kind;
	const struct run_listener *listener = &job->scheduler->listener;

	if (form == OUTPUT_TIMED) {
		terminal_log_add_events(job, data, len);
		return;
	}
	if (kind->digest && (stream == STREAM_OUT || form == OUTPUT_LIVE)) {
		size_t room = kind->most_digested - job->printed.len;

		if (stream == STREAM_OUT && form == OUTPUT_LIVE)
			buf_add(&job->printed, data, len < room ? len : room);
		return;
	}
	if (form == OUTPUT_LIVE && stream == STREAM_OUT && kind->sees_output)
		kind->sees_output(job, data, len);
	if (form == OUTPUT_LIVE && job->live) {
		job->live(job, stream, data, len);
		return;
	}
	if (form == OUTPUT_FURTHER)
		backlog_add(&job->further[stream], data, len);
	if (form == OUTPUT_STORED) {
		buf_add(&job->run->output[stream], data, len);
		job->run->output_bytes[stream] += (int64_t)len;
		if (attempt_terms(job->attempt)->terminal.on)
			terminal_log_plan_save(job);
	}
	listener->run_output(listener->context, job->run, form, stream, data, len);
}

void job_digested(struct job *job, const struct ssh_result *result)
{
	const struct run_listener *listener = &job->scheduler->listener;
	struct run *run = job->run;
	const struct buf *output = &run->output[STREAM_OUT];

	run->output_bytes[STREAM_OUT] = (int64_t)output->len;
	run->truncated[STREAM_OUT] = false;
	for (enum output_form form = OUTPUT_LIVE; output->len && form <= OUTPUT_STORED; form++)
		listener->run_output(listener->context, run, form, STREAM_OUT, output->data,
		                     output->len);
	job_conclude(job, result);
}

void job_complete_output(struct job *job, enum stream stream, const struct stream_summary *summary)
{
	const struct run_listener *listener = &job->scheduler->listener;
	const struct buf *rest = &summary->rest;
	const struct cut *cut = &summary->cut;
	struct run *run = job->run;
	struct buf *record = &run->output[stream];

	if (job->batch->order->kind->digest && stream == STREAM_OUT)
		return;
	/* A follow's onlookers have had the rest as it came. */
	if (rest->len && !run->follow)
		listener->run_output(listener->context, run, OUTPUT_STORED, stream, rest->data,
		                     rest->len);
	if (cut->length) {
		buf_truncate(record, 0);
		buf_add(record, summary->record.data, summary->record.len);
		run->cuts[stream] =
			json_pack("{sI sI sI}", "offset", (json_int_t)cut->offset, "length",
		                  (json_int_t)cut->length, "tail", (json_int_t)cut->tail);
	} else if (rest->len) {
		buf_add(record, rest->data, rest->len);
	}
}
