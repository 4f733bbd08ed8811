#include "kinds/workspace/files.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/script.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "core/policy/verdicts.h"
#include "kinds/box/owner.h"
#include "kinds/box/target.h"
#include "kinds/file/comparison.h"
#include "kinds/file/put.h"
#include "protocol/marker.h"

static const char confine_text[] =
#include "remote/workspace/confine.sh.inc"
	;

void workspace_confine(struct buf *script, const char *path)
{
	script_set(script, "root", WORKSPACE_ROOT);
	script_set(script, "home", WORKSPACE_HOME);
	script_set(script, "path", path);
	buf_adds(script, confine_text);
}

/* Each line with a marker, and how often it occurs. */
static json_t *count_marked_lines(const struct buf *content)
{
	json_t *counts = json_object();

	for (size_t at = 0; at < content->len;) {
		size_t len = strcspn(content->data + at, "\n");
		char *line = xmemdup(content->data + at, len);

		if (marker_in(line, len))
			json_object_set_new_nocheck(counts, line,
			                            json_integer(field_int(counts, line, 0) + 1));
		free_wiped(line);
		at += len + 1;
	}
	return counts;
}

/* A line with a marker is real content only if the file has that very line already. */
static void refuse_new_markers(struct buf *script, const struct buf *content)
{
	json_t *counts = count_marked_lines(content), *count;
	const char *line;

	json_object_foreach (counts, line, count) {
		char *times = xasprintf("%lld", json_integer_value(count));

		script_call(script, "require_line", line, times, NULL);
		free(times);
	}
	json_decref(counts);
}

static bool parse_read(struct order *order, const json_t *params, struct error *err)
{
	struct file_order *file = order->own;
	struct buf script = {0};
	struct file_range range;

	if (!file_parse(order, params, &range, err))
		return false;
	workspace_confine(&script, file->path);
	file->has_margins = script_read(&script, NULL, &range);
	order->script = buf_take(&script);
	return true;
}

static bool parse_put(struct order *order, const json_t *params, struct error *err)
{
	const struct file_order *file = order->own;
	struct buf script = SECRET_BUF;
	struct file_range whole;

	if (!file_parse(order, params, &whole, err))
		return false;
	workspace_confine(&script, file->path);
	refuse_new_markers(&script, &order->input);
	script_call(&script, "make_directory", NULL);
	order->script = buf_take(&script);
	return true;
}

static void complete_put(const struct gate_question *question, struct permit_terms *terms)
{
	struct buf script = SECRET_BUF;

	buf_adds(&script, terms->script);
	put_add_script(&script, question);
	free_wiped(terms->script);
	terms->script = buf_take(&script);
	box_complete_terms(question, terms);
}

const struct run_kind workspace_read_kind = {
	.name = "read",
	.own = &file_order_layout,
	.parse = parse_read,
	.may_ask = check_owns_workspace,
	.check_target = check_vm_or_box,
	.decide = decide_by_verdict,
	.judge = file_judge_read,
	.complete_terms = file_complete_read,
	.most_stored = MAX_STORED_STDOUT,
	.explain_exit = file_explain_exit,
};

const struct run_kind workspace_put_kind = {
	.name = "put",
	.own = &file_order_layout,
	.parse = parse_put,
	.may_ask = check_owns_workspace,
	.check_target = check_vm_or_box,
	.decide = decide_by_verdict,
	.judge = put_judge,
	.complete_terms = complete_put,
	.most_stored = MAX_STORED_STDOUT,
	.explain_exit = put_explain_exit,
	.digest = put_digest,
	.digests_later = true,
	.most_digested = MOST_PRINTED_OF_FILE,
};
