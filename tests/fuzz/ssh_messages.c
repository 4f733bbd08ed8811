/* All that the service reads from sandboxvm-ssh. The first byte chooses the job that was sent. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/ssh_job.h"

enum {
	LIMIT = 100
};

static void check(bool holds)
{
	if (!holds)
		abort();
}

static void read_as_answer(const json_t *fields)
{
	struct ssh_greeting greeting;
	struct key_summary key;
	struct ssh_library library;
	struct buf private_key = {0}, public_key = {0};

	if (ssh_greeting_read(fields, &greeting))
		check(greeting.result == HANDSHAKE_DONE ? greeting.host_key.type != NULL
		                                        : greeting.error.reason != REASON_NONE);
	if (ssh_host_key_read(fields, &key))
		check(key.type && strlen(key.fingerprint) == strlen("SHA256:") + 43);
	if (ssh_key_read(fields, &private_key, &public_key))
		check(private_key.len && !strchr(public_key.data, '\n'));
	ssh_library_read(fields, &library);
	buf_free(&private_key);
	buf_free(&public_key);
}

/* What the scheduler relies on. */
static void check_end(const struct ssh_progress *progress, const size_t *stored)
{
	const struct ssh_result *result = &progress->end.result;

	check(result->outcome != SSH_CANCELLED || progress->cancelled);
	check(result->outcome != SSH_FAILED || result->error.reason != REASON_NONE);
	check(result->exit_code >= 0 && result->exit_code <= 255);
	if (result->outcome == SSH_TOOLS_MISSING)
		check(strcmp(result->missing_tools.items[0], "dig") == 0);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		const struct stream_summary *summary = &progress->end.summary.streams[stream];
		size_t kept = summary->cut.length ? summary->record.len
		                                  : stored[stream] + summary->rest.len;

		check(kept <= LIMIT);
		check(summary->cut.offset + summary->cut.tail <= (int64_t)kept);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	char key[SAMENESS_KEY_BYTES] = "", mark[] = "\036mark";
	struct ssh_terms terms = {.streamed = data[0] & 1, .terminal.on = data[0] & 32};
	struct output_plan plan = {
		.limits = {LIMIT, LIMIT},
		.is_live = data[0] & 2,
		.trailer_mark = data[0] & 4 ? mark : NULL,
		.sameness_key = {key, data[0] & 8 ? sizeof(key) : 0},
	};
	struct ssh_progress progress = {.terms = &terms, .plan = &plan, .cancelled = data[0] & 16};
	const char *bytes = (const char *)data;
	size_t stored[STREAM_COUNT] = {0}, len;
	bool sensible = true;

	strlist_add(&terms.tools, "dig");
	for (size_t at = 1; sensible && at < size; at += len) {
		struct message message;

		if (message_decode(bytes + at, size - at, size, &message, &len) != MESSAGE_COMPLETE)
			break;
		read_as_answer(message.fields);
		sensible = ssh_progress_take(&progress, &message);
		if (sensible && (message.type == SSH_STORED_OUT || message.type == SSH_STORED_ERR))
			stored[message.type == SSH_STORED_ERR] += message.len;
		check(stored[STREAM_OUT] <= LIMIT && stored[STREAM_ERR] <= LIMIT);
		json_decref(message.fields);
	}
	if (progress.ended)
		check_end(&progress, stored);
	strlist_free(&progress.end.result.missing_tools);
	output_summary_clear(&progress.end.summary);
	strlist_free(&terms.tools);
	return 0;
}
