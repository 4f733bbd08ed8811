#include "service/upload_call.h"

#include <stdlib.h>

#include "core/inventory/question.h"
#include "core/policy/order_directory.h"
#include "core/policy/sha256.h"
#include "kinds/common/state.h"
#include "kinds/file/uploads.h"
#include "protocol/marker.h"
#include "service/judging.h"
#include "service/session.h"

enum {
	WINDOW_BYTES = 2 * 1024 * 1024,
	SEAM_BYTES = 64, /* more than the longest marker */
};

struct receipt {
	LIST_ENTRY(receipt) link;
	struct call *call;
	struct order *order;
	struct strlist targets;
	struct upload *upload;
	struct buf arrived;
	size_t allowed; /* granted, and not received yet */
	int64_t received;
	bool has_ended, is_aborted, is_writing;

	/* The worker's, while it writes. */
	struct cipher_file *spool;
	EVP_MD_CTX *hash;
	struct buf piece, seam; /* seam is the end of the piece before */
	bool is_last, ok;
	struct error error, marker; /* marker has a reason once one was found */
};

static LIST_HEAD(, receipt) receipts;

/* The second time, the order has its verdict already. It waits its turn, and may join a request. */
struct submitting {
	struct judging judging;
	struct upload *upload;
};

static void look_for_marker(struct receipt *receipt)
{
	const char *data = buf_str(&receipt->piece);
	size_t len = receipt->piece.len, edge = len < SEAM_BYTES ? len : SEAM_BYTES;
	struct buf *seam = &receipt->seam;

	if (receipt->order->allow_markers || receipt->marker.reason)
		return;
	buf_add(seam, data, edge);
	if (!marker_check_input(seam->data, seam->len, &receipt->marker))
		return;
	marker_check_input(data, len, &receipt->marker);
	if (len < SEAM_BYTES)
		return;
	buf_truncate(seam, 0);
	buf_add(seam, data + len - edge, edge);
}

static void write_piece(void *argument)
{
	struct receipt *receipt = argument;

	look_for_marker(receipt);
	EVP_DigestUpdate(receipt->hash, buf_str(&receipt->piece), receipt->piece.len);
	receipt->ok = cipher_file_write(receipt->spool, &receipt->piece, &receipt->error);
	if (receipt->ok && receipt->is_last)
		receipt->ok = cipher_file_sync(receipt->spool, &receipt->error);
	buf_truncate(&receipt->piece, 0);
}

static void release_upload(struct judging *judging)
{
	upload_release(((struct submitting *)judging)->upload);
}

static void submit_received(struct receipt *receipt)
{
	static const struct judging_type type = {
		.may_join = true, .judged = judging_submit, .clear = release_upload};
	struct submitting *submitting = xmalloc(sizeof(*submitting));
	struct order *order = receipt->order;

	order->spooled_sha256 = sha256_finish(receipt->hash);
	if (receipt->marker.reason)
		order_set_refusal(order, &receipt->marker);
	submitting->upload = receipt->upload;
	judging_start(&submitting->judging, &type, receipt->call, order, &receipt->targets);
}

/* err is NULL if all of the file is there. */
static void end(struct receipt *receipt, const struct error *err)
{
	struct call *call = receipt->call;

	LIST_REMOVE(receipt, link);
	call->data = NULL;
	call->on_abort = NULL;
	call->on_input = NULL;
	if (err) {
		upload_release(receipt->upload);
		order_free(receipt->order);
		call_fail(call, err);
	} else {
		submit_received(receipt);
	}
	cipher_file_close(receipt->spool);
	EVP_MD_CTX_free(receipt->hash);
	strlist_free(&receipt->targets);
	buf_free(&receipt->arrived);
	buf_free(&receipt->piece);
	buf_free(&receipt->seam);
	free(receipt);
}

static void give_up(struct receipt *receipt, enum reason reason, const char *cause)
{
	struct error err;

	error_set(&err, reason, "%s before all of the file had arrived, so nothing was written.",
	          cause);
	end(receipt, &err);
}

static void end_aborted(struct receipt *receipt)
{
	if (receipt->call->service->scheduler->stopping)
		give_up(receipt, REASON_SERVICE_UNAVAILABLE, "The service stopped");
	else
		give_up(receipt, REASON_CANCELLED, "It was interrupted");
}

static void grant(struct receipt *receipt)
{
	size_t more = WINDOW_BYTES - receipt->arrived.len - receipt->allowed;

	if (receipt->has_ended || more < WINDOW_BYTES / 2)
		return;
	receipt->allowed += more;
	call_item(receipt->call, json_pack("{ss sI}", "event", "input", "bytes", (json_int_t)more));
}

static void on_written(void *argument);

static void write_what_arrived(struct receipt *receipt)
{
	struct buf emptied = receipt->piece;

	if (receipt->is_writing)
		return;
	if (receipt->arrived.len < WINDOW_BYTES / 2 && !receipt->has_ended)
		return;
	receipt->piece = receipt->arrived;
	receipt->arrived = emptied;
	receipt->is_last = receipt->has_ended;
	receipt->is_writing = true;
	work_start(receipt->call->service->work, write_piece, on_written, receipt);
	grant(receipt);
}

static void on_written(void *argument)
{
	struct receipt *receipt = argument;

	receipt->is_writing = false;
	if (receipt->is_aborted)
		end_aborted(receipt);
	else if (!receipt->ok)
		end(receipt, &receipt->error);
	else if (!receipt->is_last)
		write_what_arrived(receipt);
	else if (receipt->received < receipt->order->spooled_bytes)
		give_up(receipt, REASON_INVALID, "The input ended");
	else
		end(receipt, NULL);
}

static bool on_input(struct call *call, enum input_kind kind, const char *data, size_t len)
{
	struct receipt *receipt = call->data;

	if (receipt->has_ended)
		return false;
	if (kind == INPUT_END) {
		receipt->has_ended = true;
	} else {
		receipt->received += (int64_t)len;
		if (kind != INPUT_DATA || len > receipt->allowed ||
		    receipt->received > receipt->order->spooled_bytes)
			return false;
		receipt->allowed -= len;
		buf_add(&receipt->arrived, data, len);
	}
	write_what_arrived(receipt);
	return true;
}

static void on_abort(struct call *call, bool interrupt UNUSED)
{
	struct receipt *receipt = call->data;

	receipt->is_aborted = true;
	if (!receipt->is_writing)
		end_aborted(receipt);
}

void upload_calls_stop_all(void)
{
	for (struct receipt *receipt = LIST_FIRST(&receipts), *next; receipt; receipt = next) {
		next = LIST_NEXT(receipt, link);
		on_abort(receipt->call, true);
	}
}

static bool is_refused_everywhere(const struct judging *judging)
{
	const struct call *call = judging->call;

	for (size_t i = 0; i < judging->targets.len; i++) {
		struct gate_question question =
			inventory_question(call->service->inventory, &call->session->actor,
		                           judging->order, judging->targets.items[i]);
		struct error why;

		if (gate_decide(&question, &why) != GATE_REFUSE)
			return false;
	}
	return true;
}

static void receive(struct judging *judging)
{
	struct call *call = judging->call;
	struct cipher_file *spool;
	struct error err;

	if (call_is_abandoned(call)) {
		call_reply(call, NULL);
		return;
	}
	/* The refusal is recorded, and nothing has to be sent for it. */
	if (is_refused_everywhere(judging)) {
		judging_submit(judging);
		return;
	}

	struct upload *upload = upload_create(call->service->kinds->uploads, call_user(call),
	                                      judging->order, &spool, &err);

	if (!upload) {
		call_fail(call, &err);
		return;
	}

	struct receipt *receipt = xmalloc(sizeof(*receipt));

	*receipt = (struct receipt){
		.call = call,
		.order = judging->order,
		.targets = strlist_copy(&judging->targets),
		.upload = upload,
		.spool = spool,
		.hash = sha256_begin(),
		.arrived = SECRET_BUF,
		.piece = SECRET_BUF,
		.seam = SECRET_BUF,
	};
	judging->order = NULL;
	LIST_INSERT_HEAD(&receipts, receipt, link);
	call->data = receipt;
	call->on_abort = on_abort;
	call->on_input = on_input;
	grant(receipt);
}

static bool check_size(const struct call *call, int64_t bytes, struct error *err)
{
	if (bytes <= MAX_INPUT_BYTES)
		return failure(err, REASON_INVALID,
		               "Give a file of up to 256 KiB as input, so that it can be shown.");
	return upload_size_is_allowed(call->service->config, bytes, err);
}

void call_submit_upload(struct call *call, struct order *order, const struct strlist *targets)
{
	static const struct judging_type type = {.judged = receive};
	struct rights rights = call_rights(call);
	struct error err;

	if (!(rights_anywhere(&rights) & PERM_EXEC)) {
		call_submit(call, order, targets);
	} else if (check_size(call, order->spooled_bytes, &err)) {
		order_settle_directories(order, targets);
		judging_start(NULL, &type, call, order, targets);
	} else {
		order_free(order);
		call_fail(call, &err);
	}
}
