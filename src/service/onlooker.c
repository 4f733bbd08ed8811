#include "service/onlooker.h"

static void send_backlog(const struct onlooker *onlooker, enum stream stream,
                         const struct backlog *backlog)
{
	struct buf text = {0};

	backlog_write(backlog, &text);
	call_output(onlooker->call, onlooker->run_id, stream, text.data, text.len);
	buf_free(&text);
}

void onlooker_catch_up(struct onlooker *onlooker, const struct run *run, const struct job *job)
{
	onlooker->run_id = run->id;
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		const struct buf *stored = &run->output[stream];

		call_output(onlooker->call, run->id, stream, stored->data, stored->len);
		if (job)
			send_backlog(onlooker, stream, &job->further[stream]);
	}
}

void onlooker_pass_on(struct onlooker *onlooker, const struct run *run, enum output_form form,
                      enum stream stream, const char *data, size_t len)
{
	onlooker->run_id = run->id;
	/* The other forms are bounded by the record. */
	if (form == OUTPUT_FURTHER && call_is_congested(onlooker->call)) {
		backlog_add(&onlooker->unsent[stream], data, len);
		return;
	}
	onlooker_flush(onlooker);
	call_output(onlooker->call, run->id, stream, data, len);
}

void onlooker_flush(struct onlooker *onlooker)
{
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		send_backlog(onlooker, stream, &onlooker->unsent[stream]);
	onlooker_clear(onlooker);
}

void onlooker_clear(struct onlooker *onlooker)
{
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		backlog_clear(&onlooker->unsent[stream]);
}
