#include "kinds/file/file.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/quote.h"
#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/sha256.h"
#include "core/policy/verdicts.h"
#include "core/scheduler/job.h"
#include "kinds/box/target.h"

ORDER_LAYOUT(file_order, FILE_ORDER_FIELDS);

static bool parse_range(const json_t *params, struct file_range *range, struct buf *text,
                        struct error *err)
{
	const struct {
		const char *key, *option;
		int64_t *value;
	} parts[] = {
		{"offset", "--offset", &range->offset},
		{"length", "--length", &range->length},
		{"tail_bytes", "--tail-bytes", &range->tail_bytes},
		{"tail_lines", "--tail", &range->tail_lines},
	};

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		int64_t *value = parts[i].value;

		*value = -1;
		if (!order_parse_count(params, parts[i].key, 0, INT64_C(1) << 53, value, err))
			return false;
		if (*value >= 0)
			buf_addf(text, " %s %" PRId64, parts[i].option, *value);
	}
	if ((range->offset >= 0) + (range->tail_bytes >= 0) + (range->tail_lines >= 0) > 1)
		return failure(err, REASON_INVALID,
		               "Give either an offset or one kind of tail, not several.");
	return true;
}

void file_add_title(struct buf *text, const struct order *order)
{
	const struct file_order *file = order->own;

	buf_addf(text, "%s %s", order->kind->name, file->sudo ? "--sudo " : "");
	shell_quote(text, file->path);
}

bool file_parse(struct order *order, const json_t *params, struct file_range *range,
                struct error *err)
{
	struct file_order *file = order->own;
	struct buf text = {0};

	if (!order_parse_text(params, "path", PATH_MAX - 1, &file->path, err))
		return false;
	file->sudo = field_bool(params, "sudo");
	file_add_title(&text, order);

	bool ok = parse_range(params, range, &text, err);

	order->text = buf_take(&text);
	return ok;
}

static bool parse_read(struct order *order, const json_t *params, struct error *err)
{
	struct file_order *file = order->own;
	struct file_range range;
	struct buf script = {0};

	if (!file_parse(order, params, &range, err))
		return false;
	file->is_download = field_bool(params, "download");
	file->has_margins = script_read(&script, NULL, &range);
	order->script = script_for_path(file->path, file->sudo, &script);
	buf_free(&script);
	return true;
}

struct order *file_transfer_order(const struct config *config, const struct run_kind *kind,
                                  const json_t *params, struct error *err)
{
	struct order *order = order_parse(config, kind, params, err);

	if (order && !order->timeout_asked)
		order->timeout_seconds = (int)config_int(config, SETTING_COMMAND_TIMEOUT_MAX);
	return order;
}

void file_judge_as(struct order *order, const char *program, const char *path, bool sudo,
                   const struct judge_site *site, struct judgement *judgement)
{
	struct buf line = {0};

	buf_addf(&line, "%s%s %s", sudo ? "sudo " : "", program, path[0] == '-' ? "./" : "");
	shell_quote(&line, path);
	order_classify(order, line.data, NULL, DIALECT_SH, site, judgement);
	buf_free(&line);
	judgement->mark_count = 0;
	judgement->escalates = sudo;
}

static void judge_as_cat(struct order *order, const char *path, bool sudo,
                         const struct judge_site *site, struct judgement *judgement)
{
	file_judge_as(order, "cat", path, sudo, site, judgement);
	judgement_overrule(judgement, VERDICT_READ_ONLY, xstrdup("it only reads a file"));
}

void file_judge_reading(struct order *order, const char *path, const struct judge_site *site,
                        struct judgement *judgement)
{
	judge_as_cat(order, path, false, site, judgement);
}

void file_judge_read(struct order *order, enum dialect dialect UNUSED,
                     const struct judge_site *site, struct judgement *judgement)
{
	const struct file_order *file = order->own;

	judge_as_cat(order, file->path, file->sudo, site, judgement);
}

void file_judge_writing(struct order *order, const char *path, bool sudo,
                        const struct judge_site *site, struct judgement *judgement)
{
	char *why;

	if (order->streamed)
		why = xstrdup("it replaces the file with content that is too large to show");
	else
		why = xasprintf("it replaces the file with %" PRId64 " bytes",
		                order_input_bytes(order));
	file_judge_as(order, "tee", path, sudo, site, judgement);
	judgement_overrule(judgement, VERDICT_DESTRUCTIVE, why);
}

void file_note_rule_on_reading(struct order *order, const struct judgement *of_reading)
{
	struct file_order *file = order->own;

	if ((int)of_reading->site > file->rule_on_reading)
		file->rule_on_reading = (int)of_reading->site;
}

void file_complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct file_order *file = question->order->own;

	/* The VM's sudo password is no business of a sandbox. */
	terms->escalates = file->sudo && !question->box_target.host;
	box_complete_terms(question, terms);
}

void file_complete_read(const struct gate_question *question, struct permit_terms *terms)
{
	const struct file_order *file = question->order->own;

	terms->output_of_file = xstrdup(file->path);
	terms->has_margins = file->has_margins;
	file_complete_terms(question, terms);
}

void file_explain_exit(const struct job *job, int exit_code, struct error *why)
{
	const struct file_order *file = job->batch->order->own;

	/* What sudo complained of has been put into words already. */
	if (exit_code == 1 && why->message[0])
		why->reason = REASON_FAILED;
	else if (exit_code)
		script_file_failure(exit_code, job->run->vm, file->path, why);
}

static bool prepare_read(struct job *job, struct error *why UNUSED)
{
	const struct file_order *file = job->batch->order->own;

	if (file->is_download)
		job->state = sha256_begin();
	return true;
}

static void free_hash(void *hash)
{
	EVP_MD_CTX_free(hash);
}

static void hash_download(struct job *job, const char *data, size_t len)
{
	struct run *run = job->run;

	if (!job->state)
		return;
	if (data) {
		EVP_DigestUpdate(job->state, data, len);
		return;
	}
	/* If nobody asked for the bytes, they never came this way. */
	if (run->status != RUN_SUCCEEDED || !job->tapped)
		return;

	char *hash = sha256_finish(job->state);

	snprintf(run->sent_sha256, sizeof(run->sent_sha256), "%s", hash);
	/* With all the rest on record, the hash would confirm a guess at what is masked. */
	if (!run->masked || run->truncated[STREAM_OUT])
		run->stdout_sha256 = xstrdup(hash);
	free(hash);
}

const struct run_kind read_kind = {
	.name = "read",
	.own = &file_order_layout,
	.parse = parse_read,
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide_by_verdict,
	.judge = file_judge_read,
	.waits = true,
	.repeats = true,
	.complete_terms = file_complete_read,
	.most_stored = MAX_STORED_STDOUT,
	.prepare = prepare_read,
	.free_state = free_hash,
	.sees_output = hash_download,
	.explain_exit = file_explain_exit,
};
