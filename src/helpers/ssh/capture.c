#include "helpers/ssh/capture.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "helpers/common/start.h"
#include "helpers/ssh/guard_words.h"

enum {
	/* From this size on, a write of its own costs less than a copy. */
	LARGE_PIECE = 16 * 1024,
	NONCE_BYTES = 12,
};

static const unsigned live_types[STREAM_COUNT] = {SSH_LIVE_OUT, SSH_LIVE_ERR};
static const unsigned stored_types[STREAM_COUNT] = {SSH_STORED_OUT, SSH_STORED_ERR};
static const unsigned further_types[STREAM_COUNT] = {SSH_FURTHER_OUT, SSH_FURTHER_ERR};

/* With AES-GCM available, as it must be for the store to open, only memory can run out. */
static void must(int succeeded)
{
	if (succeeded != 1)
		abort();
}

/* GMAC is several times faster than SHA-256. A fixed nonce is safe while no caller sees a tag. */
static EVP_CIPHER_CTX *digest_new(const struct buf *key)
{
	static const unsigned char nonce[NONCE_BYTES];

	if (key->len != SAMENESS_KEY_BYTES)
		return NULL;

	EVP_CIPHER_CTX *digest = EVP_CIPHER_CTX_new();

	must(digest != NULL);
	must(EVP_EncryptInit_ex(digest, EVP_aes_256_gcm(), NULL, (const unsigned char *)key->data,
	                        nonce));
	return digest;
}

static void digest_add(EVP_CIPHER_CTX *digest, const char *data, size_t len)
{
	int written;

	if (digest && len)
		must(EVP_EncryptUpdate(digest, NULL, &written, (const unsigned char *)data,
		                       (int)len));
}

static void digest_end(EVP_CIPHER_CTX *digest, struct buf *out)
{
	unsigned char tag[SAMENESS_TAG_BYTES];
	int written;

	if (!digest)
		return;
	must(EVP_EncryptFinal_ex(digest, tag, &written));
	must(EVP_CIPHER_CTX_ctrl(digest, EVP_CTRL_GCM_GET_TAG, sizeof(tag), tag));
	buf_add(out, tag, sizeof(tag));
	EVP_CIPHER_CTX_free(digest);
}

void capture_start(struct capture *capture, struct message_socket *service,
                   const struct output_plan *plan, struct mask_rules *site)
{
	struct mask_rules *rules = plan->run_masks ? mask_rules_from_spec(plan->run_masks, site)
	                                           : mask_rules_hold(site);

	*capture = (struct capture){.service = service,
	                            .plan = plan,
	                            .rules = rules,
	                            .trailer.mark = plan->trailer_mark,
	                            .trailer.awaits_check = plan->checks_first};
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		capture->streams[stream].recorder = (struct recorder){
			.masker = masker_new(rules),
			.limit = plan->limits[stream],
			.keeps_end = stream == STREAM_ERR || plan->keeps_end_of_stdout,
			.masks_all = plan->masks_live || plan->sends_further,
		};
		capture->streams[stream].digest = digest_new(&plan->sameness_key);
	}

	struct masker *masker = capture->streams[STREAM_OUT].recorder.masker;

	if (plan->command)
		masker_expect_output(masker, plan->command);
	else if (plan->path)
		masker_expect_file(masker, plan->path);
}

static void send_outbox(struct capture *capture)
{
	struct buf *outbox = &capture->outbox;

	if (outbox->len && !write_all(capture->service->fd, outbox->data, outbox->len))
		_exit(EXIT_DONE);
	buf_truncate(outbox, 0);
}

static void send_piece(struct capture *capture, unsigned type, const char *data, size_t len)
{
	struct message piece = {type, NULL, data, len};

	if (len >= LARGE_PIECE) {
		send_outbox(capture);
		helper_send(capture->service, &piece);
	} else if (len) {
		message_encode(&capture->outbox, &piece);
	}
}

static void send_transcript(void *capture, const char *text, size_t len)
{
	send_piece(capture, SSH_STORED_OUT, text, len);
}

static void send_event(void *capture, const char *event, size_t len)
{
	send_piece(capture, SSH_TIMED, event, len);
}

static int64_t terminal_time(const struct capture *capture)
{
	return clock_steady_ms() - capture->started_ms;
}

void capture_start_terminal(struct capture *capture, const struct terminal_terms *terminal)
{
	struct recording_sink sink = {send_transcript, send_event, capture,
	                              capture->plan->limits[STREAM_OUT]};

	capture->started_ms = clock_steady_ms();
	capture->recording = recording_new(capture->rules, terminal->rows, terminal->columns, sink);
}

void capture_resize(struct capture *capture, unsigned rows, unsigned columns)
{
	if (capture->recording)
		recording_resize(capture->recording, terminal_time(capture), (int)rows,
		                 (int)columns);
}

bool capture_is_full(const struct capture *capture)
{
	return capture->recording && recording_is_full(capture->recording);
}

bool capture_admit_keys(struct capture *capture, const char *keys, size_t len)
{
	if (!capture->recording)
		return true;
	if (len)
		recording_note_keys(capture->recording, terminal_time(capture), keys, len);
	return !recording_is_full(capture->recording);
}

void capture_flush(struct capture *capture)
{
	if (capture->recording) {
		int64_t due_ms = recording_release(capture->recording, terminal_time(capture));

		capture->flush_at_ms = due_ms < 0 ? 0 : capture->started_ms + due_ms;
		if (recording_is_full(capture->recording) && !capture->told_full) {
			message_encode(&capture->outbox,
			               &(struct message){.type = SSH_RECORD_FULL});
			capture->told_full = true;
		}
	}
	send_outbox(capture);
}

/* The person at the terminal doesn't wait for the masking. */
static void record_terminal(struct capture *capture, const char *data, size_t len)
{
	if (capture_is_full(capture))
		return;
	if (capture->plan->is_live && !capture->plan->masks_live) {
		send_piece(capture, SSH_LIVE_OUT, data, len);
		send_outbox(capture);
	}
	recording_write(capture->recording, terminal_time(capture), data, len);
}

static void end_terminal(struct capture *capture, struct output_summary *summary)
{
	struct recording_totals totals = recording_end(capture->recording, terminal_time(capture));

	capture->recording = NULL;
	summary->streams[STREAM_OUT].bytes = (int64_t)totals.text_bytes;
	summary->streams[STREAM_OUT].truncated = totals.was_cut;
	summary->masked += totals.secrets;
}

/* Passes on raw bytes, and the masked text, of which the record gains the first kept bytes. */
static void pass_on(struct capture *capture, enum stream stream, const char *raw, size_t raw_len,
                    size_t kept)
{
	const struct output_plan *plan = capture->plan;
	struct buf *masked = &capture->masked;

	buf_add(&capture->streams[stream].start, buf_str(masked), kept);
	send_piece(capture, stored_types[stream], masked->data, kept);
	if (plan->sends_further)
		send_piece(capture, further_types[stream], buf_str(masked) + kept,
		           masked->len - kept);
	if (plan->is_live && plan->masks_live)
		send_piece(capture, live_types[stream], masked->data, masked->len);
	else if (plan->is_live)
		send_piece(capture, live_types[stream], raw, raw_len);
	buf_truncate(masked, 0);
}

static void record(struct capture *capture, enum stream stream, const char *data, size_t len)
{
	size_t kept =
		recorder_feed(&capture->streams[stream].recorder, data, len, &capture->masked);

	digest_add(capture->streams[stream].digest, data, len);
	pass_on(capture, stream, data, len, kept);
}

void capture_take(struct capture *capture, enum stream stream, const char *data, size_t len)
{
	struct buf output = SECRET_BUF;

	if (stream == STREAM_OUT && capture->recording) {
		record_terminal(capture, data, len);
		return;
	}
	if (stream == STREAM_OUT && capture->plan->has_margins)
		len = margins_take(&capture->margins, capture->streams[stream].recorder.masker,
		                   &data, len);
	if (stream != STREAM_ERR || !capture->trailer.mark) {
		record(capture, stream, data, len);
		return;
	}

	bool awaited_check = capture->trailer.awaits_check;

	trailer_split(&capture->trailer, data, len, &output);
	if (awaited_check && !capture->trailer.awaits_check)
		message_encode(&capture->outbox, &(struct message){.type = SSH_CHECKED});
	record(capture, stream, buf_str(&output), output.len);
	buf_free(&output);
}

static void end_trailer(struct capture *capture, struct output_summary *summary)
{
	struct buf output = {0};

	if (capture->trailer.mark)
		trailer_finish(&capture->trailer, &output);
	if (output.len)
		record(capture, STREAM_ERR, output.data, output.len);
	buf_free(&output);
	summary->trailer = capture->trailer.text;
}

static void end_stream(struct capture *capture, enum stream stream, struct output_summary *whole)
{
	struct stream_summary *summary = &whole->streams[stream];
	struct recorder *recorder = &capture->streams[stream].recorder;
	struct buf *start = &capture->streams[stream].start;

	pass_on(capture, stream, NULL, 0, recorder_finish(recorder, &capture->masked));
	summary->bytes = recorder->raw_bytes;
	summary->truncated = recorder_overflowed(recorder);
	recorder_catch_up(recorder, &summary->rest);
	summary->cut = recorder_complete(recorder, start);
	if (summary->cut.length)
		summary->record = *start;
	else
		buf_free(start);
	digest_end(capture->streams[stream].digest, &summary->tag);
	whole->masked += masker_count(recorder->masker);
	masker_free(recorder->masker);
	recorder_clear(recorder);
}

static void mask_report(struct capture *capture, struct guard_report *report)
{
	struct buf masked = {0};

	if (report->text[0] &&
	    mask_text(capture->rules, report->text, strlen(report->text), &masked))
		guard_set_text(report, &masked);
	buf_free(&masked);
}

void capture_end(struct capture *capture, const struct ssh_result *result, bool reusable)
{
	struct ssh_end end = {.result = *result, .reusable = reusable};
	struct buf data = {0};

	end_trailer(capture, &end.summary);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		end_stream(capture, stream, &end.summary);
	if (capture->recording)
		end_terminal(capture, &end.summary);
	mask_report(capture, &end.result.guard);
	ssh_end_write(&end, &data);
	send_piece(capture, SSH_ENDED, data.data, data.len);
	capture_flush(capture);
	buf_free(&data);
	output_summary_clear(&end.summary);
	buf_free(&capture->masked);
	buf_free(&capture->outbox);
	mask_rules_release(capture->rules);
}
