#include "kinds/file/put.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "kinds/common/state.h"
#include "kinds/file/comparison.h"
#include "kinds/file/diff.h"
#include "kinds/file/sender.h"
#include "kinds/file/uploads.h"
#include "kinds/script/found.h"

enum {
	SLOWEST_BYTES_PER_SECOND = 256 * 1024
};

static bool parse_replaced(struct file_order *file, const json_t *params, struct error *err)
{
	const char *hash = field_text(params, "replaces");

	if (!hash)
		return true;
	if (text_equal(hash, "nothing"))
		file->expected = xstrdup(EXPECTS_NO_FILE);
	else if (strlen(hash) == SHA256_HEX_LEN && !hash[strspn(hash, "0123456789abcdef")])
		file->expected = xasprintf("%s %s", found_state_names[FOUND_FILE], hash);
	else
		return failure(err, REASON_INVALID,
		               "What it replaces must be a SHA-256 in lower case, or `nothing`.");
	return true;
}

static bool parse(struct order *order, const json_t *params, struct error *err)
{
	struct file_range whole;

	if (field_given(params, "size") == field_given(params, "input"))
		return failure(err, REASON_INVALID,
		               "Give either input, or the size of what will follow.");
	if (!order_parse_count(params, "size", 0, INT64_C(1) << 48, &order->spooled_bytes, err))
		return false;
	if (!order->timeout_asked)
		order->timeout_seconds += (int)(order->spooled_bytes / SLOWEST_BYTES_PER_SECOND);
	if (!parse_replaced(order->own, params, err))
		return false;
	return file_parse(order, params, &whole, err);
}

struct order *put_order_for_box(const struct config *config, const json_t *params,
                                struct error *err)
{
	struct order *order = file_transfer_order(config, &put_kind, params, err);

	if (!order || order->has_input)
		return order;

	struct file_order *file = order->own;
	char *text = xasprintf("%s (%" PRId64 " bytes)", order->text, order->spooled_bytes);

	free(order->text);
	order->text = text;
	order->streamed = true;
	file->streamed_bytes = order->spooled_bytes;
	order->spooled_bytes = 0;
	return order;
}

void put_judge(struct order *order, enum dialect dialect, const struct judge_site *site,
               struct judgement *judgement)
{
	const struct file_order *file = order->own;
	struct judgement of_reading = {0};

	file_judge_writing(order, file->path, file->sudo, site, judgement);
	/* Its diff shows the file, so the rules on reading that bear on it too. */
	file_judge_read(order, dialect, site, &of_reading);
	file_note_rule_on_reading(order, &of_reading);
	judgement_free(&of_reading);
}

static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	if (!check_input_markers(question, why))
		return GATE_REFUSE;

	enum gate_action action = decide_by_verdict(question, why);

	if (action != GATE_HOLD || !question->order->streamed)
		return action;
	/* What is approved must be what runs, and a stream's content is not known yet. */
	error_set(why, REASON_TOO_LARGE,
	          "This needs approval: %s. An approver must see the content or its hash, so send "
	          "at most 256 KiB, or use `sandboxvm put %s`.",
	          why->message, question->target);
	return GATE_REFUSE;
}

static void note_target(const struct gate_question *question, json_t *findings)
{
	diff_note_wanted(findings);
	upload_note(question->order, findings);
}

static const char *expected_on(const struct gate_question *question)
{
	const struct file_order *file = question->order->own;

	if (file->expected || !question->approved)
		return file->expected;
	return diff_expected(question->order->findings, question->target);
}

void put_add_script(struct buf *script, const struct gate_question *question)
{
	const struct order *order = question->order;
	const struct file_order *file = order->own;
	struct put_checks checks = {
		.sha256 = order->spooled_sha256,
		.expected = expected_on(question),
		.most_printed = comparison_most_bytes(question),
	};

	if (question->approved)
		checks.leads_to = diff_leads_to(order->findings, question->target);
	if (order->streamed)
		script_put(script, (size_t)file->streamed_bytes, NULL);
	else
		script_put(script, (size_t)order_input_bytes(order), &checks);
}

static void complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct order *order = question->order;
	const struct file_order *file = order->own;
	struct buf body = {0};

	put_add_script(&body, question);
	free_wiped(terms->script);
	terms->script = script_for_path(file->path, file->sudo, &body);
	terms->streamed |= order->spooled_bytes > 0;
	file_complete_terms(question, terms);
	buf_free(&body);
}

static bool prepare(struct job *job, struct error *why)
{
	const struct order *order = job->batch->order;

	if (!order->spooled_bytes)
		return true;

	struct cipher_file *spool = upload_open(job_kind_state(job)->uploads, order, why);

	if (!spool)
		return false;
	job->state = sender_start(job, spool, why);
	return job->state != NULL;
}

static bool met_unseen_file(const struct gate_question *question, const struct error *why)
{
	const struct file_order *file = question->order->own;

	if (why->reason != REASON_CONFLICT || file->expected)
		return false;
	return diff_is_unseen(question->order->findings, question->target);
}

void put_explain_exit(const struct job *job, int exit_code, struct error *why)
{
	const struct file_order *file = job->batch->order->own;
	struct gate_question question = job_question(job);
	const struct buf *said = &job->run->output[STREAM_ERR];

	file_explain_exit(job, script_put_code(exit_code, expected_on(&question)), why);
	if (exit_code && met_unseen_file(&question, why))
		error_set(
			why, REASON_CONFLICT,
			"%s on %s: it could not be read for the approver, so it was not replaced. "
			"Ask again, or name it by its hash with --replaces.",
			clip(file->path, 600), question.target);
	/* With a digest, none of its output reaches the caller live. This is masked. */
	if (!exit_code || !said->len)
		return;

	const char *start = clip(said->data, 200);

	error_set(why, why->reason, "%s The VM said: %.*s", why->message, (int)strcspn(start, "\n"),
	          start);
}

static void record_diff(struct job *job, struct comparison *result)
{
	struct run *run = job->run;
	const char *lack = job->batch->order->streamed ? "is too large" : "could not be read";

	if (result)
		run->diff = buf_take(&result->diff);
	else if (run->status == RUN_SUCCEEDED)
		run->diff = xasprintf("# There is no diff, since the file %s.\n"
		                      "# After: %" PRId64 " bytes, SHA-256 %s\n",
		                      lack, run->input_bytes, run->input_sha256);
	comparison_free(result);
}

void put_digest(struct job *job, const struct buf *printed UNUSED)
{
	comparison_start(job, record_diff);
}

static void tidy(struct kind_state *state)
{
	if (state->uploads)
		uploads_tidy(state->uploads);
}

const struct run_kind put_kind = {
	.name = "put",
	.own = &file_order_layout,
	.parse = parse,
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide,
	.judge = put_judge,
	.waits = true,
	.note_target = note_target,
	.describe = diff_describe,
	.complete_terms = complete_terms,
	.most_stored = MAX_STORED_STDOUT,
	.prepare = prepare,
	.free_state = sender_free,
	.explain_exit = put_explain_exit,
	.digest = put_digest,
	.digests_later = true,
	.most_digested = MOST_PRINTED_OF_FILE,
	.tidy = tidy,
};
