#include "protocol/ssh_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* So that sums of them can't overflow. */
#define MAX_COUNT (INT64_MAX / 8)

static const char *const stream_keys[STREAM_COUNT] = {"out", "err"};

/* What is absent, false or 0 is left out, since most jobs are short and need few of the fields. */
static void put_number(json_t *fields, const char *key, int64_t number)
{
	if (number)
		set_int(fields, key, number);
}

static void put_flag(json_t *fields, const char *key, bool flag)
{
	if (flag)
		set_bool(fields, key, flag);
}

static void put_bytes(json_t *fields, const char *key, const struct buf *bytes)
{
	if (bytes->len)
		set_bytes(fields, key, bytes->data, bytes->len);
}

/* A script or a path need not be UTF-8. */
static void put_string(json_t *fields, const char *key, const char *text)
{
	if (text)
		set_bytes(fields, key, text, strlen(text));
}

static char *take_string(const json_t *fields, const char *key)
{
	struct buf text = SECRET_BUF;

	if (field_bytes(fields, key, &text))
		return buf_take(&text);
	buf_free(&text);
	return NULL;
}

json_t *ssh_job_write(const struct ssh_terms *terms, const struct output_plan *plan)
{
	json_t *fields = json_object();

	put_string(fields, "script", terms->script);
	put_number(fields, "dialect", terms->dialect);
	put_bytes(fields, "input", &terms->input);
	put_flag(fields, "streamed", terms->streamed);
	put_string(fields, "resize_script", terms->resize_script);
	put_string(fields, "stop_script", terms->stop_script);
	put_number(fields, "timeout", terms->timeout_seconds);
	put_flag(fields, "escalates", terms->escalates);
	put_bytes(fields, "sudo_password", &terms->sudo_password);
	if (terms->tools.len)
		set_list(fields, "tools", &terms->tools);

	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		put_number(fields, stream_keys[stream], (int64_t)plan->limits[stream]);
	put_flag(fields, "keeps_end", plan->keeps_end_of_stdout);
	put_flag(fields, "live", plan->is_live);
	put_flag(fields, "masks_live", plan->masks_live);
	put_flag(fields, "margins", plan->has_margins);
	put_string(fields, "trailer_mark", plan->trailer_mark);
	put_string(fields, "command", plan->command);
	put_string(fields, "path", plan->path);
	put_bytes(fields, "sameness_key", &plan->sameness_key);
	json_object_set_new(fields, "site_masks", mask_spec_to_json(plan->site_masks));
	json_object_set_new(fields, "run_masks", mask_spec_to_json(plan->run_masks));
	return fields;
}

static bool take_masks(const json_t *fields, const char *key, struct mask_spec **spec)
{
	const json_t *given = json_object_get(fields, key);

	*spec = given ? mask_spec_from_json(given) : NULL;
	return *spec || !given;
}

bool ssh_job_read(const json_t *fields, struct ssh_terms *terms, struct output_plan *plan)
{
	*terms = (struct ssh_terms){
		.script = take_string(fields, "script"),
		.dialect = (enum dialect)field_int(fields, "dialect", 0),
		.input = SECRET_BUF,
		.streamed = field_bool(fields, "streamed"),
		.resize_script = take_string(fields, "resize_script"),
		.stop_script = take_string(fields, "stop_script"),
		.timeout_seconds = (int)field_int(fields, "timeout", 0),
		.escalates = field_bool(fields, "escalates"),
		.sudo_password = SECRET_BUF,
	};
	field_bytes(fields, "input", &terms->input);
	field_bytes(fields, "sudo_password", &terms->sudo_password);
	field_list(fields, "tools", &terms->tools);

	*plan = (struct output_plan){
		.keeps_end_of_stdout = field_bool(fields, "keeps_end"),
		.is_live = field_bool(fields, "live"),
		.masks_live = field_bool(fields, "masks_live"),
		.has_margins = field_bool(fields, "margins"),
		.trailer_mark = take_string(fields, "trailer_mark"),
		.command = take_string(fields, "command"),
		.path = take_string(fields, "path"),
		.sameness_key = SECRET_BUF,
	};
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		plan->limits[stream] = (size_t)field_int(fields, stream_keys[stream], 0);
	field_bytes(fields, "sameness_key", &plan->sameness_key);
	if (!take_masks(fields, "site_masks", &plan->site_masks))
		return false;
	return take_masks(fields, "run_masks", &plan->run_masks);
}

void ssh_job_clear(struct ssh_terms *terms, struct output_plan *plan)
{
	free_wiped(terms->script);
	buf_free(&terms->input);
	free_wiped(terms->resize_script);
	free_wiped(terms->stop_script);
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
	json_t *fields = json_object();

	put_number(fields, "news", input->news);
	put_number(fields, "rows", input->rows);
	put_number(fields, "columns", input->columns);
	return fields;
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

/* Bytes go into the message's data, in the order of writing, and a field gives their length. */
static void put_part(json_t *fields, const char *key, const struct buf *part, struct buf *data)
{
	put_number(fields, key, (int64_t)part->len);
	buf_add(data, buf_str(part), part->len);
}

static json_t *write_stream(const struct stream_summary *summary, struct buf *data)
{
	json_t *fields = json_object();

	put_number(fields, "bytes", summary->bytes);
	put_flag(fields, "truncated", summary->truncated);
	put_number(fields, "cut_offset", summary->cut.offset);
	put_number(fields, "cut_length", summary->cut.length);
	put_number(fields, "cut_tail", summary->cut.tail);
	put_part(fields, "rest", &summary->rest, data);
	put_part(fields, "record", &summary->record, data);
	put_part(fields, "tag", &summary->tag, data);
	return fields;
}

json_t *ssh_end_write(const struct ssh_result *result, const struct output_summary *summary,
                      bool reusable, struct buf *data)
{
	json_t *fields = json_object();

	set_int(fields, "outcome", result->outcome);
	set_int(fields, "exit_code", result->exit_code);
	if (result->signal[0])
		set_text(fields, "signal", result->signal);
	put_flag(fields, "may_be_running", result->may_be_running);
	put_flag(fields, "left_background", result->left_background);
	if (result->outcome == SSH_FAILED)
		json_object_set_new(fields, "error", error_to_json(&result->error));
	if (result->hint[0])
		set_text(fields, "hint", result->hint);
	if (result->missing_tools.len)
		set_list(fields, "missing_tools", &result->missing_tools);
	put_flag(fields, "reusable", reusable);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		json_object_set_new(fields, stream_keys[stream],
		                    write_stream(&summary->streams[stream], data));
	put_number(fields, "masked", summary->masked);
	put_part(fields, "trailer", &summary->trailer, data);
	return fields;
}

/* What is left of a message's data. Once a field is out of bounds it is bad for good. */
struct reader {
	const char *data;
	size_t len;
	bool bad;
};

static int64_t take_number(struct reader *reader, const json_t *fields, const char *key,
                           int64_t most)
{
	int64_t number;

	if (!json_object_get(fields, key))
		return 0;
	if (ssh_number_read(fields, key, most, &number))
		return number;
	reader->bad = true;
	return 0;
}

static void take_part(struct reader *reader, const json_t *fields, const char *key, size_t most,
                      struct buf *part)
{
	size_t room = most < reader->len ? most : reader->len;
	size_t len = (size_t)take_number(reader, fields, key, (int64_t)room);

	if (!len)
		return;
	buf_add(part, reader->data, len);
	reader->data += len;
	reader->len -= len;
}

static void read_stream(struct reader *reader, const json_t *fields,
                        const struct ssh_progress *progress, enum stream stream,
                        struct stream_summary *summary)
{
	size_t limit = progress->plan->limits[stream];
	size_t tag_len = progress->plan->sameness_key.len ? SAMENESS_TAG_BYTES : 0;
	struct cut *cut = &summary->cut;

	summary->bytes = take_number(reader, fields, "bytes", MAX_COUNT);
	summary->truncated = field_bool(fields, "truncated");
	cut->length = take_number(reader, fields, "cut_length", MAX_COUNT);
	if (cut->length) {
		take_part(reader, fields, "rest", limit + CUT_NOTE_ROOM, &summary->rest);
		take_part(reader, fields, "record", limit, &summary->record);
	} else {
		take_part(reader, fields, "rest", limit - progress->stored[stream], &summary->rest);
	}
	take_part(reader, fields, "tag", tag_len, &summary->tag);
	cut->offset = take_number(reader, fields, "cut_offset", (int64_t)summary->record.len);
	cut->tail =
		take_number(reader, fields, "cut_tail", (int64_t)summary->record.len - cut->offset);
	reader->bad |= summary->tag.len != tag_len || (cut->length && !summary->truncated);
}

static bool read_missing_tools(const json_t *fields, const struct ssh_terms *terms,
                               struct strlist *missing)
{
	field_list(fields, "missing_tools", missing);
	for (size_t i = 0; i < missing->len; i++)
		if (!strlist_has(&terms->tools, missing->items[i]))
			return false;
	return missing->len > 0;
}

static bool read_result(const json_t *fields, const struct ssh_progress *progress,
                        struct ssh_result *result)
{
	int64_t outcome, code;

	if (!ssh_number_read(fields, "outcome", SSH_FAILED, &outcome))
		return false;
	if (!ssh_number_read(fields, "exit_code", UINT8_MAX, &code))
		return false;
	result->outcome = (enum ssh_outcome)outcome;
	result->may_be_running = field_bool(fields, "may_be_running");
	switch (result->outcome) {
	case SSH_EXITED:
		result->exit_code = (int)code;
		result->left_background = field_bool(fields, "left_background");
		snprintf(result->signal, sizeof(result->signal), "%s",
		         field_text_or(fields, "signal", ""));
		snprintf(result->hint, sizeof(result->hint), "%s",
		         field_text_or(fields, "hint", ""));
		return !result->may_be_running;
	case SSH_TOOLS_MISSING:
		return read_missing_tools(fields, progress->terms, &result->missing_tools);
	case SSH_TIMED_OUT:
		return true;
	case SSH_CANCELLED:
		return progress->cancelled;
	case SSH_FAILED:
		error_from_json(&result->error, json_object_get(fields, "error"));
		return result->error.reason == REASON_CONNECTION_LOST ||
		       result->error.reason == REASON_FAILED;
	case SSH_KEY_FETCHED:
		break;
	}
	return false;
}

static bool take_end(struct ssh_progress *progress, const struct message *message)
{
	const json_t *fields = message->fields;
	struct reader reader = {message->data, message->len, false};
	struct ssh_result result = {0};
	struct output_summary summary = {0};

	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		read_stream(&reader, json_object_get(fields, stream_keys[stream]), progress, stream,
		            &summary.streams[stream]);
	summary.masked = take_number(&reader, fields, "masked", MAX_COUNT);
	take_part(&reader, fields, "trailer", progress->plan->trailer_mark ? MAX_TRAILER_BYTES : 0,
	          &summary.trailer);
	if (reader.bad || reader.len || !read_result(fields, progress, &result)) {
		strlist_free(&result.missing_tools);
		output_summary_clear(&summary);
		return false;
	}
	progress->result = result;
	progress->summary = summary;
	progress->reusable = field_bool(fields, "reusable");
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

bool ssh_progress_take(struct ssh_progress *progress, const struct message *message)
{
	if (progress->ended)
		return false;
	switch (message->type) {
	case SSH_LIVE_OUT:
	case SSH_LIVE_ERR:
		return progress->plan->is_live;
	case SSH_STORED_OUT:
		return take_stored(progress, STREAM_OUT, message->len);
	case SSH_STORED_ERR:
		return take_stored(progress, STREAM_ERR, message->len);
	case SSH_TAKE_INPUT:
		return progress->terms->streamed;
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
