#include "core/scheduler/attempt.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/inventory/masks.h"
#include "helpers/ssh/margins.h"
#include "helpers/ssh/trailer.h"

enum {
	MOST_PENDING_BYTES = 512 * 1024,
	LARGEST_PIECE = 256 * 1024
};

/* Precedes each stretch of output in the pending buffer. */
struct piece {
	enum output_form form;
	enum stream stream;
	size_t len;
};

struct attempt {
	struct work *work;
	struct ssh_pool *pool;
	struct permit *permit;
	const struct order *order;
	struct feed *feed;
	struct credential credentials[MAX_JUMP_HOSTS + 1];
	struct attempt_hooks hooks;
	int cancel_fd;

	/* The worker's, until the end. */
	bool mask_live_output;
	struct masker *maskers[STREAM_COUNT];
	struct buf masked;
	struct recorder recorders[STREAM_COUNT];
	struct output_digest digest;
	struct output_totals totals;
	struct trailer trailer;
	struct margins margins;
	struct ssh_result result;

	/* Shared. */
	pthread_mutex_t lock;
	pthread_cond_t room;
	struct buf pending;
	size_t last_piece; /* where the newest header is */
	bool relay_posted, tapped, cancelled;

	/* The main thread's. */
	struct buf relayed;
	bool paused;
};

static void relay(struct attempt *attempt)
{
	struct buf emptied = attempt->relayed;
	struct piece piece;

	pthread_mutex_lock(&attempt->lock);
	attempt->relayed = attempt->pending;
	attempt->pending = emptied;
	attempt->relay_posted = false;
	pthread_mutex_unlock(&attempt->lock);
	pthread_cond_signal(&attempt->room);

	for (size_t at = 0; at < attempt->relayed.len; at += piece.len) {
		memcpy(&piece, attempt->relayed.data + at, sizeof(piece));
		at += sizeof(piece);
		attempt->hooks.output(attempt->hooks.context, piece.form, piece.stream,
		                      attempt->relayed.data + at, piece.len);
	}
	buf_truncate(&attempt->relayed, 0);
}

static void relay_unless_paused(void *argument)
{
	struct attempt *attempt = argument;

	if (!attempt->paused)
		relay(attempt);
}

/* With the lock held. Neighbouring stretches of one kind are joined, to need fewer messages. */
static void add_piece(struct attempt *attempt, enum output_form form, enum stream stream,
                      const char *data, size_t len)
{
	struct buf *pending = &attempt->pending;
	struct piece last = {0};

	if (!len)
		return;
	if (pending->len)
		memcpy(&last, pending->data + attempt->last_piece, sizeof(last));
	if (!pending->len || last.form != form || last.stream != stream ||
	    last.len >= LARGEST_PIECE) {
		last = (struct piece){form, stream, 0};
		attempt->last_piece = pending->len;
		buf_add(pending, &last, sizeof(last));
	}
	last.len += len;
	memcpy(pending->data + attempt->last_piece, &last, sizeof(last));
	buf_add(pending, data, len);
}

static size_t stored_limit(const struct order *order, enum stream stream)
{
	return stream == STREAM_ERR ? MAX_STORED_STDERR : order->kind->most_stored;
}

/* Passes on raw bytes, and the masked text, of which the record gains the first kept bytes. */
static void pass_on(struct attempt *attempt, enum stream stream, const char *raw, size_t raw_len,
                    size_t kept)
{
	struct buf *masked = &attempt->masked;

	pthread_mutex_lock(&attempt->lock);
	add_piece(attempt, OUTPUT_STORED, stream, masked->data, kept);
	if (attempt->tapped && attempt->mask_live_output)
		add_piece(attempt, OUTPUT_LIVE, stream, masked->data, masked->len);
	else if (attempt->tapped)
		add_piece(attempt, OUTPUT_LIVE, stream, raw, raw_len);

	bool wake = attempt->pending.len && !attempt->relay_posted;

	attempt->relay_posted |= wake;
	pthread_mutex_unlock(&attempt->lock);
	buf_truncate(masked, 0);
	if (wake)
		work_post(attempt->work, relay_unless_paused, attempt);
}

static void take_output(struct attempt *attempt, enum stream stream, const char *data, size_t len,
                        int64_t deadline_ms)
{
	struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
	int timed_out = 0;
	size_t kept = recorder_feed(&attempt->recorders[stream], data, len, &attempt->masked);

	attempt->totals.bytes[stream] += (int64_t)len;
	output_digest_add(&attempt->digest, stream, data, len);
	pass_on(attempt, stream, data, len, kept);

	pthread_mutex_lock(&attempt->lock);
	while (attempt->pending.len > MOST_PENDING_BYTES && !attempt->cancelled && !timed_out)
		timed_out = pthread_cond_timedwait(&attempt->room, &attempt->lock, &deadline);
	pthread_mutex_unlock(&attempt->lock);
}

static void on_output(void *argument, enum stream stream, const char *data, size_t len,
                      int64_t deadline_ms)
{
	struct attempt *attempt = argument;
	struct buf output = SECRET_BUF;

	if (stream == STREAM_OUT && attempt_terms(attempt)->has_margins)
		len = margins_take(&attempt->margins, attempt->maskers[stream], &data, len);
	if (stream != STREAM_ERR || !attempt->trailer.mark) {
		take_output(attempt, stream, data, len, deadline_ms);
		return;
	}
	trailer_split(&attempt->trailer, data, len, &output);
	take_output(attempt, stream, buf_str(&output), output.len, deadline_ms);
	buf_free(&output);
}

static void finish_trailer(struct attempt *attempt)
{
	struct buf output = {0};

	if (attempt->trailer.mark)
		trailer_finish(&attempt->trailer, &output);
	if (output.len)
		take_output(attempt, STREAM_ERR, output.data, output.len, 0);
	buf_free(&output);
}

static void end(void *argument)
{
	struct attempt *attempt = argument;

	relay(attempt);
	attempt->hooks.ended(attempt->hooks.context, &attempt->result);
	attempt_free(attempt);
}

static void on_finished(void *argument, struct ssh_result *result)
{
	struct attempt *attempt = argument;

	finish_trailer(attempt);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		size_t kept = recorder_finish(&attempt->recorders[stream], &attempt->masked);

		attempt->totals.truncated[stream] =
			recorder_overflowed(&attempt->recorders[stream]);
		attempt->totals.masked += masker_count(attempt->maskers[stream]);
		pass_on(attempt, stream, NULL, 0, kept);
	}
	attempt->result = *result;
	result->missing_tools = (struct strlist){0};
	work_post(attempt->work, end, attempt);
}

static void run_on_worker(void *argument)
{
	struct attempt *attempt = argument;
	struct ssh_job job = {
		.permit = attempt->permit,
		.credentials = attempt->credentials,
		.feed = attempt->feed,
		.cancel_fd = attempt->cancel_fd,
		.output = on_output,
		.finished = on_finished,
		.context = attempt,
	};

	if (!attempt_terms(attempt)->route_len)
		attempt->order->kind->perform(attempt->hooks.context, &job);
	else
		ssh_run(attempt->pool, &job);
}

static void make_maskers(struct attempt *attempt, struct scheduler *scheduler,
                         const struct order *order)
{
	const struct permit_terms *terms = attempt_terms(attempt);
	const struct credential *for_sudo =
		terms->escalates ? &attempt->credentials[terms->route_len - 1] : NULL;
	struct mask_rules *rules =
		inventory_masks(scheduler->inventory, masks_for_run(scheduler->inventory->masks,
	                                                            order, terms->scope, for_sudo));

	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		attempt->maskers[stream] = masker_new(rules);
	if (terms->output_of_command)
		masker_expect_output(attempt->maskers[STREAM_OUT], terms->output_of_command);
	else if (terms->output_of_file)
		masker_expect_file(attempt->maskers[STREAM_OUT], terms->output_of_file);
	mask_rules_release(rules);
}

struct attempt *attempt_new(struct scheduler *scheduler, const struct order *order,
                            struct permit *permit, bool mask_live_output,
                            struct attempt_hooks hooks, struct error *err)
{
	const struct permit_terms *terms = permit_terms(permit);
	struct attempt *attempt = xmalloc(sizeof(*attempt));

	*attempt = (struct attempt){
		.work = scheduler->work,
		.pool = scheduler->pool,
		.permit = permit,
		.hooks = hooks,
		.trailer.mark = terms->trailer_mark[0] ? terms->trailer_mark : NULL,
		.mask_live_output = mask_live_output,
		.cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};

	bool ok = attempt->cancel_fd >= 0 ||
	          failure(err, REASON_BUSY,
	                  "The service can't start another run: %s. Try again shortly.",
	                  strerror(errno));

	pthread_mutex_init(&attempt->lock, NULL);
	steady_condition_init(&attempt->room);

	/* Fetching a host key needs no secret of the target's. */
	size_t logins = terms->route_len - !terms->script;

	for (size_t i = 0; i < terms->route_len; i++) {
		credential_init(&attempt->credentials[i]);
		if (ok && i < logins)
			ok = store_credential_load(scheduler->store, terms->route[i]->id,
			                           &attempt->credentials[i], err);
	}
	if (ok && terms->scope) {
		credential_init(&attempt->credentials[0]);
		ok = store_scope_secret_load(scheduler->store, terms->scope->id,
		                             &attempt->credentials[0].secrets[SECRET_PASSWORD],
		                             err);
	}
	if (!ok) {
		attempt_free(attempt);
		return NULL;
	}
	make_maskers(attempt, scheduler, order);
	return attempt;
}

void attempt_free(struct attempt *attempt)
{
	if (!attempt)
		return;
	for (size_t i = 0; i < ARRAY_LEN(attempt->credentials); i++)
		credential_wipe(&attempt->credentials[i]);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		recorder_clear(&attempt->recorders[stream]);
		masker_free(attempt->maskers[stream]);
	}
	output_digest_clear(&attempt->digest);
	if (attempt->cancel_fd >= 0)
		close(attempt->cancel_fd);
	permit_free(attempt->permit);
	strlist_free(&attempt->result.missing_tools);
	buf_free(&attempt->masked);
	buf_free(&attempt->trailer.text);
	buf_free(&attempt->pending);
	buf_free(&attempt->relayed);
	pthread_cond_destroy(&attempt->room);
	pthread_mutex_destroy(&attempt->lock);
	free(attempt);
}

void attempt_launch(struct attempt *attempt, const struct order *order, struct feed *feed,
                    struct recording recording)
{
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		attempt->recorders[stream] = (struct recorder){
			.masker = attempt->maskers[stream],
			.limit = stored_limit(order, stream),
			.keeps_end = stream == STREAM_ERR || recording.keeps_end_of_stdout,
			.masks_all = attempt->mask_live_output,
		};
	if (recording.sameness)
		output_digest_start(&attempt->digest, recording.sameness);
	attempt->order = order;
	attempt->feed = feed;
	work_start(attempt->work, run_on_worker, NULL, attempt);
}

void attempt_cancel(struct attempt *attempt)
{
	eventfd_write(attempt->cancel_fd, 1);
	pthread_mutex_lock(&attempt->lock);
	attempt->cancelled = true;
	pthread_mutex_unlock(&attempt->lock);
	pthread_cond_signal(&attempt->room);
}

const struct permit_terms *attempt_terms(const struct attempt *attempt)
{
	return permit_terms(attempt->permit);
}

const struct output_totals *attempt_totals(const struct attempt *attempt)
{
	return &attempt->totals;
}

const struct recorder *attempt_recorder(const struct attempt *attempt, enum stream stream)
{
	return &attempt->recorders[stream];
}

const struct output_digest *attempt_digest(const struct attempt *attempt)
{
	return &attempt->digest;
}

const char *attempt_trailer(const struct attempt *attempt)
{
	return attempt->trailer.mark ? buf_str(&attempt->trailer.text) : NULL;
}

void attempt_tap(struct attempt *attempt, bool tapped)
{
	pthread_mutex_lock(&attempt->lock);
	attempt->tapped = tapped;
	pthread_mutex_unlock(&attempt->lock);
}

void attempt_pause(struct attempt *attempt, bool paused)
{
	bool resumed = attempt->paused && !paused;

	attempt->paused = paused;
	if (resumed)
		relay(attempt);
}
