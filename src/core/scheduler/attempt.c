#include "core/scheduler/attempt.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "core/inventory/masks.h"

enum {
	MOST_PENDING_BYTES = 512 * 1024,
	/* A job that is being stopped can't be slowed down, so its live output is dropped here. */
	MOST_WHILE_STOPPING = 32 * 1024 * 1024,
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
	struct output_plan plan;
	struct output_summary output;
	struct ssh_result result;

	/* Shared. */
	pthread_mutex_t lock;
	pthread_cond_t room;
	struct buf pending;
	size_t last_piece; /* where the newest header is */
	bool relay_posted, cancelled;

	/* The main thread's. */
	struct buf relayed;
	bool tapped, paused;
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

static void on_output(void *argument, enum output_form form, enum stream stream, const char *data,
                      size_t len, int64_t deadline_ms)
{
	struct attempt *attempt = argument;
	struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
	bool is_recorded = form == OUTPUT_STORED || form == OUTPUT_TIMED;
	int timed_out = 0;

	pthread_mutex_lock(&attempt->lock);
	if (is_recorded || attempt->pending.len < MOST_WHILE_STOPPING)
		add_piece(attempt, form, stream, data, len);

	bool wake = attempt->pending.len && !attempt->relay_posted;

	attempt->relay_posted |= wake;
	pthread_mutex_unlock(&attempt->lock);
	if (wake)
		work_post(attempt->work, relay_unless_paused, attempt);

	pthread_mutex_lock(&attempt->lock);
	while (attempt->pending.len > MOST_PENDING_BYTES && !attempt->cancelled && !timed_out)
		timed_out = pthread_cond_timedwait(&attempt->room, &attempt->lock, &deadline);
	pthread_mutex_unlock(&attempt->lock);
}

static void relay_check(void *argument)
{
	struct attempt *attempt = argument;

	attempt->hooks.checked(attempt->hooks.context);
}

static void on_checked(void *argument)
{
	struct attempt *attempt = argument;

	work_post(attempt->work, relay_check, attempt);
}

static void relay_fullness(void *argument)
{
	struct attempt *attempt = argument;

	attempt->hooks.record_is_full(attempt->hooks.context);
}

static void on_record_full(void *argument)
{
	struct attempt *attempt = argument;

	work_post(attempt->work, relay_fullness, attempt);
}

static void end(void *argument)
{
	struct attempt *attempt = argument;

	relay(attempt);
	attempt->hooks.ended(attempt->hooks.context, &attempt->result);
	attempt_free(attempt);
}

static void run_here(void *argument)
{
	struct attempt *attempt = argument;
	int64_t start_ms = clock_steady_ms();
	struct local_work work = {
		.permit = attempt->permit,
		.secret = &attempt->credentials[0].secrets[SECRET_PASSWORD],
		.cancel_fd = attempt->cancel_fd,
		.result.outcome = SSH_EXITED,
		.printed = SECRET_BUF,
	};

	attempt->order->kind->perform(attempt->hooks.context, &work);
	credential_wipe(&attempt->credentials[0]);
	attempt->result = work.result;
	attempt->result.duration_ms = clock_steady_ms() - start_ms;
	on_output(attempt, OUTPUT_LIVE, STREAM_OUT, work.printed.data, work.printed.len, 0);
	buf_free(&work.printed);
}

static void run_on_vm(void *argument)
{
	struct attempt *attempt = argument;
	struct ssh_job job = {
		.permit = attempt->permit,
		.credentials = attempt->credentials,
		.feed = attempt->feed,
		.cancel_fd = attempt->cancel_fd,
		.plan = &attempt->plan,
		.output = on_output,
		.checked = on_checked,
		.record_is_full = on_record_full,
		.context = attempt,
	};

	ssh_run(attempt->pool, &job, &attempt->result, &attempt->output);
}

static bool unseal(struct attempt *attempt, struct store *store, struct error *err)
{
	const struct permit_terms *terms = attempt_terms(attempt);
	struct credential *credentials = attempt->credentials;

	if (terms->scope)
		return store_scope_secret_load(store, terms->scope->id,
		                               &credentials[0].secrets[SECRET_PASSWORD], err);
	for (size_t i = 0; i < terms->route_len; i++) {
		/* Fetching a host key needs no secret of the target's. */
		if (i + 1 == terms->route_len && !terms_log_in(terms))
			break;
		if (!store_credential_load(store, terms->route[i]->id, &credentials[i], err))
			return false;
	}
	return true;
}

static void plan_masking(struct attempt *attempt, struct masks *masks, const struct order *order)
{
	const struct permit_terms *terms = attempt_terms(attempt);
	const struct credential *for_sudo =
		terms->escalates ? &attempt->credentials[terms->route_len - 1] : NULL;
	struct output_plan *plan = &attempt->plan;

	plan->site_masks = mask_spec_hold(masks_site(masks));
	plan->run_masks = masks_for_run(masks, order, NULL, for_sudo);
	plan->command = terms->output_of_command;
	plan->path = terms->output_of_file;
	plan->has_margins = terms->has_margins;
	plan->checks_first = terms->checks_first;
	if (terms->trailer_mark[0])
		plan->trailer_mark = (char *)terms->trailer_mark;
}

struct attempt *attempt_new(struct scheduler *scheduler, const struct order *order,
                            struct permit *permit, bool mask_live_output,
                            struct attempt_hooks hooks, struct error *err)
{
	struct attempt *attempt = xmalloc(sizeof(*attempt));

	*attempt = (struct attempt){
		.work = scheduler->work,
		.pool = scheduler->pool,
		.permit = permit,
		.hooks = hooks,
		.plan = {.masks_live = mask_live_output, .sameness_key = SECRET_BUF},
	};
	pthread_mutex_init(&attempt->lock, NULL);
	steady_condition_init(&attempt->room);
	for (size_t i = 0; i < ARRAY_LEN(attempt->credentials); i++)
		credential_init(&attempt->credentials[i]);
	attempt->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (attempt->cancel_fd < 0) {
		error_set(err, REASON_BUSY,
		          "The service can't start another run: %s. Try again shortly.",
		          strerror(errno));
		goto fail;
	}
	if (!unseal(attempt, scheduler->store, err))
		goto fail;
	if (attempt_terms(attempt)->route_len)
		plan_masking(attempt, scheduler->inventory->masks, order);
	return attempt;
fail:
	attempt_free(attempt);
	return NULL;
}

void attempt_free(struct attempt *attempt)
{
	if (!attempt)
		return;
	for (size_t i = 0; i < ARRAY_LEN(attempt->credentials); i++)
		credential_wipe(&attempt->credentials[i]);
	mask_spec_release(attempt->plan.site_masks);
	mask_spec_release(attempt->plan.run_masks);
	buf_free(&attempt->plan.sameness_key);
	output_summary_clear(&attempt->output);
	if (attempt->cancel_fd >= 0)
		close(attempt->cancel_fd);
	permit_free(attempt->permit);
	strlist_free(&attempt->result.missing_tools);
	buf_free(&attempt->pending);
	buf_free(&attempt->relayed);
	pthread_cond_destroy(&attempt->room);
	pthread_mutex_destroy(&attempt->lock);
	free(attempt);
}

void attempt_launch(struct attempt *attempt, const struct order *order, struct feed *feed,
                    struct recording recording)
{
	struct output_plan *plan = &attempt->plan;

	plan->limits[STREAM_OUT] = order->kind->most_stored;
	plan->limits[STREAM_ERR] = MAX_STORED_STDERR;
	plan->keeps_end_of_stdout = recording.keeps_end_of_stdout;
	plan->sends_further = recording.sends_further;
	plan->is_live = attempt->tapped;
	if (recording.sameness)
		sameness_key(recording.sameness, &plan->sameness_key);
	attempt->order = order;
	attempt->feed = feed;
	work_start(attempt->work, attempt_terms(attempt)->route_len ? run_on_vm : run_here, end,
	           attempt);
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

const struct output_summary *attempt_output(const struct attempt *attempt)
{
	return &attempt->output;
}

void attempt_tap(struct attempt *attempt, bool tapped)
{
	attempt->tapped = tapped;
}

void attempt_pause(struct attempt *attempt, bool paused)
{
	bool resumed = attempt->paused && !paused;

	attempt->paused = paused;
	if (resumed)
		relay(attempt);
}
