#include "protocol/ssh_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/wire.h"

/* So that sums of them can't overflow. */
#define MAX_COUNT (INT64_MAX / 8)

/* What SSH_RUN's data holds, in this order. */
#define JOB_MEMBERS(NUMBER, BYTES, TEXT) \
	TEXT(terms->script) \
	NUMBER(terms->dialect) \
	BYTES(terms->input) \
	NUMBER(terms->streamed) \
	TEXT(terms->resize_script) \
	TEXT(terms->stop_script) \
	TEXT(terms->pty_type) \
	NUMBER(terms->timeout_seconds) \
	NUMBER(terms->escalates) \
	BYTES(terms->sudo_password) \
	NUMBER(terms->guarded) \
	NUMBER(terms->proves_guard) \
	NUMBER(terms->terminal.on) \
	NUMBER(terms->terminal.rows) \
	NUMBER(terms->terminal.columns) \
	NUMBER(plan->limits[STREAM_OUT]) \
	NUMBER(plan->limits[STREAM_ERR]) \
	NUMBER(plan->keeps_end_of_stdout) \
	NUMBER(plan->is_live) \
	NUMBER(plan->masks_live) \
	NUMBER(plan->sends_further) \
	NUMBER(plan->has_margins) \
	NUMBER(plan->checks_first) \
	TEXT(plan->trailer_mark) \
	TEXT(plan->command) \
	TEXT(plan->path) \
	BYTES(plan->sameness_key)

#define PUT_NUMBER(member) wire_put_u64(data, (uint64_t)(member));
#define PUT_BYTES(member) wire_put_bytes(data, &(member));
#define PUT_TEXT(member) put_optional(data, member);
#define TAKE_NUMBER(member) (member) = (__typeof__(member))wire_u64(&data);
#define TAKE_BYTES(member) wire_bytes(&data, &(member));
#define TAKE_TEXT(member) (member) = wire_u32(&data) ? wire_text(&data) : NULL;

static void put_optional(struct buf *data, const char *text)
{
	wire_put_u32(data, text != NULL);
	if (text)
		wire_put_text(data, text);
}

json_t *ssh_job_write(const struct ssh_terms *terms, const struct output_plan *plan,
                      struct buf *data)
{
	JOB_MEMBERS(PUT_NUMBER, PUT_BYTES, PUT_TEXT)
	wire_put_names(data, &terms->tools);
	if (!plan->site_masks && !plan->run_masks)
		return NULL;
	return json_pack("{so* so*}", "site_masks", mask_spec_to_json(plan->site_masks),
	                 "run_masks", mask_spec_to_json(plan->run_masks));
}

static bool take_masks(const json_t *fields, const char *key, struct mask_spec **spec)
{
	const json_t *given = json_object_get(fields, key);

	if (!given)
		return true;
	*spec = mask_spec_from_json(given);
	return *spec != NULL;
}

bool ssh_job_read(const struct message *message, struct ssh_terms *terms, struct output_plan *plan)
{
	struct wire data = wire_of(message->data, message->len);

	*terms = (struct ssh_terms){.input = SECRET_BUF, .sudo_password = SECRET_BUF};
	*plan = (struct output_plan){.sameness_key = SECRET_BUF};
	JOB_MEMBERS(TAKE_NUMBER, TAKE_BYTES, TAKE_TEXT)
	wire_names(&data, &terms->tools);
	if (data.bad)
		return false;
	if (!take_masks(message->fields, "site_masks", &plan->site_masks))
		return false;
	return take_masks(message->fields, "run_masks", &plan->run_masks);
}

void ssh_job_clear(struct ssh_terms *terms, struct output_plan *plan)
{
	free_wiped(terms->script);
	buf_free(&terms->input);
	free_wiped(terms->resize_script);
	free_wiped(terms->stop_script);
	free(terms->pty_type);
	buf_free(&terms->sudo_password);
	strlist_free(&terms->tools);
	free(plan->trailer_mark);
	free_wiped(plan->command);
	free(plan->path);
	buf_free(&plan->sameness_key);
	mask_spec_release(plan->site_masks);
	mask_spec_release(plan->run_masks);
}

json_t *ssh_input_write(const struct ssh_input *input)
{
	return json_pack("{si si si}", "news", input->news, "rows", input->rows, "columns",
	                 input->columns);
}

struct ssh_input ssh_input_read(const json_t *fields)
{
	return (struct ssh_input){
		.news = (enum input_news)field_int(fields, "news", 0),
		.rows = (unsigned)field_int(fields, "rows", 0),
		.columns = (unsigned)field_int(fields, "columns", 0),
	};
}

void output_summary_clear(struct output_summary *summary)
{
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		buf_free(&summary->streams[stream].rest);
		buf_free(&summary->streams[stream].record);
		buf_free(&summary->streams[stream].tag);
	}
	buf_free(&summary->trailer);
	*summary = (struct output_summary){0};
}

static void write_stream(const struct stream_summary *summary, struct buf *data)
{
	wire_put_u64(data, (uint64_t)summary->bytes);
	wire_put_u32(data, summary->truncated);
	wire_put_u64(data, (uint64_t)summary->cut.offset);
	wire_put_u64(data, (uint64_t)summary->cut.length);
	wire_put_u64(data, (uint64_t)summary->cut.tail);
	wire_put_bytes(data, &summary->rest);
	wire_put_bytes(data, &summary->record);
	wire_put_bytes(data, &summary->tag);
}

static int64_t take_count(struct wire *data)
{
	uint64_t count = wire_u64(data);

	if (count <= MAX_COUNT)
		return (int64_t)count;
	data->bad = true;
	return 0;
}

static void read_stream(struct wire *data, struct stream_summary *summary)
{
	summary->bytes = take_count(data);
	summary->truncated = wire_u32(data);
	summary->cut.offset = take_count(data);
	summary->cut.length = take_count(data);
	summary->cut.tail = take_count(data);
	wire_bytes(data, &summary->rest);
	wire_bytes(data, &summary->record);
	wire_bytes(data, &summary->tag);
}

void ssh_end_write(const struct ssh_end *end, struct buf *data)
{
	const struct ssh_result *result = &end->result;

	wire_put_u32(data, result->outcome);
	wire_put_u32(data, (uint32_t)result->exit_code);
	wire_put_text(data, result->signal);
	wire_put_u32(data, result->may_be_running);
	wire_put_u32(data, result->left_background);
	wire_put_u32(data, result->ended_background);
	wire_put_u32(data, result->error.reason);
	wire_put_text(data, result->error.message);
	wire_put_text(data, result->hint);
	wire_put_names(data, &result->missing_tools);
	wire_put_u32(data, result->guard_proven);
	wire_put_u32(data, result->guard.action);
	wire_put_text(data, result->guard.text);
	wire_put_u32(data, result->guard.is_passing);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		write_stream(&end->summary.streams[stream], data);
	wire_put_u64(data, (uint64_t)end->summary.masked);
	wire_put_bytes(data, &end->summary.trailer);
	wire_put_u32(data, end->reusable);
}

/* What doesn't fit is cut off, and bytes that are no UTF-8 are replaced. */
static void take_words(struct wire *data, char *words, size_t size)
{
	struct wire given = wire_string(data);
	struct buf text = {0};

	utf8_repair(&text, (const char *)given.data, given.len < size ? given.len : size);
	snprintf(words, size, "%.*s", (int)utf8_prefix(buf_str(&text), text.len, size - 1),
	         buf_str(&text));
	buf_free(&text);
}

static void read_end(struct wire *data, struct ssh_end *end)
{
	struct ssh_result *result = &end->result;

	result->outcome = (enum ssh_outcome)wire_u32(data);
	result->exit_code = (int)wire_u32(data);
	take_words(data, result->signal, sizeof(result->signal));
	result->may_be_running = wire_u32(data);
	result->left_background = wire_u32(data);
	result->ended_background = wire_u32(data);
	result->error.reason = (enum reason)wire_u32(data);
	take_words(data, result->error.message, sizeof(result->error.message));
	take_words(data, result->hint, sizeof(result->hint));
	wire_names(data, &result->missing_tools);
	result->guard_proven = wire_u32(data);
	result->guard.action = (enum effect_action)wire_u32(data);
	take_words(data, result->guard.text, sizeof(result->guard.text));
	result->guard.is_passing = wire_u32(data);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		read_stream(data, &end->summary.streams[stream]);
	end->summary.masked = take_count(data);
	wire_bytes(data, &end->summary.trailer);
	end->reusable = wire_u32(data);
}

static bool stream_fits(const struct ssh_progress *progress, enum stream stream,
                        const struct stream_summary *summary)
{
	size_t limit = progress->plan->limits[stream];
	size_t tag_len = progress->plan->sameness_key.len ? SAMENESS_TAG_BYTES : 0;
	const struct cut *cut = &summary->cut;

	if (summary->tag.len != tag_len || cut->offset + cut->tail > (int64_t)summary->record.len)
		return false;
	if (!cut->length)
		return !summary->record.len &&
		       summary->rest.len <= limit - progress->stored[stream];
	return summary->truncated && summary->record.len <= limit &&
	       summary->rest.len <= limit + CUT_NOTE_ROOM;
}

static bool summary_fits(const struct ssh_progress *progress, const struct output_summary *summary)
{
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		if (!stream_fits(progress, stream, &summary->streams[stream]))
			return false;
	return summary->trailer.len <= (progress->plan->trailer_mark ? MAX_TRAILER_BYTES : 0);
}

static bool guard_fits(const struct ssh_terms *terms, const struct ssh_result *result)
{
	if ((unsigned)result->guard.action >= EFFECT_ACTION_COUNT)
		return false;
	if (result->guard_proven && !terms->proves_guard)
		return false;
	if (result->ended_background && (!terms->guarded || result->outcome != SSH_EXITED))
		return false;
	return !result->guard.text[0] || terms->guarded || terms->proves_guard;
}

static bool result_fits(const struct ssh_progress *progress, const struct ssh_result *result)
{
	const struct strlist *missing = &result->missing_tools;
	enum reason reason = result->error.reason;

	if (result->outcome != SSH_FAILED && reason != REASON_NONE)
		return false;
	if (result->outcome != SSH_EXITED &&
	    (result->exit_code || result->signal[0] || result->left_background))
		return false;
	if (!guard_fits(progress->terms, result))
		return false;
	for (size_t i = 0; i < missing->len; i++)
		if (!strlist_has(&progress->terms->tools, missing->items[i]))
			return false;
	switch (result->outcome) {
	case SSH_EXITED:
		return result->exit_code >= 0 && result->exit_code <= UINT8_MAX &&
		       (!result->may_be_running || progress->terms->pty_type);
	case SSH_TOOLS_MISSING:
		return missing->len > 0;
	case SSH_TIMED_OUT:
		return true;
	case SSH_CANCELLED:
		return progress->cancelled;
	case SSH_GUARD_STOPPED:
	case SSH_GUARD_UNABLE:
		return progress->terms->guarded && result->guard.text[0];
	case SSH_FAILED:
		if (reason == REASON_NOT_FOUND)
			return progress->terms->pty_type != NULL;
		return reason == REASON_CONNECTION_LOST || reason == REASON_FAILED;
	default:
		return false;
	}
}

static bool take_end(struct ssh_progress *progress, const struct message *message)
{
	struct wire data = wire_of(message->data, message->len);
	struct ssh_end end = {0};

	read_end(&data, &end);
	if (data.bad || data.len || !result_fits(progress, &end.result) ||
	    !summary_fits(progress, &end.summary)) {
		strlist_free(&end.result.missing_tools);
		output_summary_clear(&end.summary);
		return false;
	}
	progress->end = end;
	progress->ended = true;
	return true;
}

static bool take_stored(struct ssh_progress *progress, enum stream stream, size_t len)
{
	if (len > progress->plan->limits[stream] - progress->stored[stream])
		return false;
	progress->stored[stream] += len;
	return true;
}

static bool take_timed(struct ssh_progress *progress, const struct message *message)
{
	struct wire data = wire_of(message->data, message->len);
	struct terminal_event event;

	if (!progress->terms->terminal.on || progress->timed_bytes >= MAX_RECORDING_BYTES)
		return false;
	if (!terminal_event_read(&data, &event) || data.len)
		return false;
	if (event.at_ms < progress->timed_to_ms || (!progress->timed_bytes && !event.rows))
		return false;
	progress->timed_bytes += message->len;
	progress->timed_to_ms = event.at_ms;
	return true;
}

bool ssh_progress_take(struct ssh_progress *progress, const struct message *message)
{
	if (progress->ended)
		return false;
	switch (message->type) {
	case SSH_LIVE_OUT:
	case SSH_LIVE_ERR:
		return progress->plan->is_live;
	case SSH_FURTHER_OUT:
	case SSH_FURTHER_ERR:
		return progress->plan->sends_further;
	case SSH_STORED_OUT:
		return take_stored(progress, STREAM_OUT, message->len);
	case SSH_STORED_ERR:
		return take_stored(progress, STREAM_ERR, message->len);
	case SSH_TIMED:
		return take_timed(progress, message);
	case SSH_RECORD_FULL:
		if (progress->is_full || !progress->terms->terminal.on)
			return false;
		progress->is_full = true;
		return true;
	case SSH_TAKE_INPUT:
		return progress->terms->streamed;
	case SSH_CHECKED:
		if (progress->checked || !progress->plan->checks_first)
			return false;
		progress->checked = true;
		return true;
	case SSH_STOPPING:
		if (progress->stopping)
			return false;
		progress->stopping = true;
		return true;
	case SSH_ENDED:
		return take_end(progress, message);
	default:
		return false;
	}
}
