#include "kinds/file/diff.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "core/policy/order_stored.h"
#include "core/policy/verdicts.h"
#include "kinds/file/comparison.h"
#include "kinds/file/file.h"

enum {
	READING_SECONDS = 120, /* a large file has to be hashed */
	/* A fleet may have another file on each VM. Past this, they get no more diffs. */
	MOST_KEPT_BYTES = 256 * 1024,
};

#define WANTED "file"

void diff_note_wanted(json_t *findings)
{
	json_object_update_missing_new(findings, json_pack("{sb s{} s{} s{}}", WANTED, true,
	                                                   "found", "problems", "texts"));
}

static const json_t *found_on(const json_t *findings, const char *target)
{
	return json_object_get(json_object_get(findings, "found"), target);
}

static const json_t *text_for(const json_t *findings, const char *target)
{
	const char *version = field_text(found_on(findings, target), "version");

	return version ? json_object_get(json_object_get(findings, "texts"), version) : NULL;
}

bool diff_is_unseen(const json_t *findings, const char *target)
{
	return field_given(findings, WANTED) && !found_on(findings, target);
}

const char *diff_expected(const json_t *findings, const char *target)
{
	if (diff_is_unseen(findings, target))
		return EXPECTS_NO_FILE;
	return field_text(found_on(findings, target), "expected");
}

const char *diff_leads_to(const json_t *findings, const char *target)
{
	return field_text(found_on(findings, target), "leads_to");
}

/* That of the first version which has one, or NULL. */
static const char *find_obstacle(const json_t *findings)
{
	json_t *texts = json_object_get(findings, "texts");
	const char *version;
	const json_t *text;

	json_object_foreach (texts, version, text)
		if (field_given(text, "obstacle"))
			return field_text(text, "obstacle");
	return NULL;
}

static bool is_whole(const json_t *findings)
{
	json_t *found = json_object_get(findings, "found");
	const char *target;
	const json_t *item;

	json_object_foreach (found, target, item)
		if (!field_bool(text_for(findings, target), "is_whole"))
			return false;
	return !json_object_size(json_object_get(findings, "problems"));
}

void diff_describe(struct kind_state *state UNUSED, const struct order *order, json_t *request)
{
	bool has_diff = field_given(request, "diff");

	set_bool(request, "diff_is_whole", has_diff && is_whole(order->findings));
	set_bool(request, "diff_pending", !has_diff && field_given(order->findings, WANTED));
}

json_t *diff_for_requester(const struct approval *approval)
{
	const json_t *findings = json_object_get(approval->exact, STORED_FINDINGS);

	if (!approval->diff)
		return NULL;
	return json_pack("{so sb ss?}", "diff", json_text(approval->diff), "diff_is_whole",
	                 is_whole(findings), "obstacle", find_obstacle(findings));
}

static bool lacks(const json_t *findings, const char *target)
{
	return !found_on(findings, target);
}

/* It has the put's file and content, and nothing else that the put asks for. */
static struct order *reading_order(const struct approval *approval)
{
	struct order *put = order_load(&diff_kind, approval->exact);
	struct order *order = order_new(&diff_kind, READING_SECONDS);
	const struct file_order *asked = put->own;
	struct file_order *file = order->own;

	file->path = xstrdup(asked->path);
	file->sudo = asked->sudo;
	file->expected = xstrdup(asked->expected);
	buf_add(&order->input, put->input.data, put->input.len);
	order->spooled_bytes = put->spooled_bytes;
	order->spooled_sha256 = xstrdup(put->spooled_sha256);
	order->text = xasprintf("(the service reads the file of %s) %s", approval->id, put->text);
	order->justification = xasprintf("Request %s replaces it.", approval->id);
	order->read_only = true;
	order_free(put);
	return order;
}

static size_t count_kept_bytes(json_t *texts)
{
	const char *version;
	const json_t *text;
	size_t bytes = 0;

	json_object_foreach (texts, version, text)
		bytes += json_string_length(json_object_get(text, "diff"));
	return bytes;
}

static json_t *take_found(const struct job *job, json_t *texts, struct error *why)
{
	const struct comparison *result = job->state;

	if (!result) {
		error_set(why, REASON_FAILED, "%s",
		          job->run->message
		                  ? job->run->message
		                  : "The file was being written, or the VM lacks od, tr or head.");
		return NULL;
	}
	if (!field_given(texts, result->version) && count_kept_bytes(texts) < MOST_KEPT_BYTES)
		json_object_set_new(texts, result->version,
		                    json_pack("{so sb ss*}", "diff", json_text(result->diff.data),
		                              "is_whole", result->is_whole, "obstacle",
		                              result->obstacle));
	return json_pack("{ss ss ss}", "expected", result->expected, "leads_to", result->leads_to,
	                 "version", result->version);
}

static char *compare(const json_t *findings, const char *target, const json_t *found)
{
	const json_t *then = found_on(findings, target);

	if (!then || json_equal(then, found))
		return NULL;
	return xasprintf("The file on %s has changed, and the same write was asked for again.",
	                 target);
}

static void add_part(struct buf *out, const json_t *findings, const char *target)
{
	const char *problem = field_text(json_object_get(findings, "problems"), target);

	if (found_on(findings, target)) {
		buf_adds(out, field_text_or(text_for(findings, target), "diff",
		                            "# There is no room for another diff.\n"));
		return;
	}
	buf_adds(out, "# There is no diff, since the file could not be read: ");
	text_escape(out, problem, strlen(problem), 0);
	buf_adds(out,
	         "\n# It replaces no file there but one that the requester named by its hash.\n");
}

/* By version or by problem, the targets that have it. NULL while one is yet to tell. */
static json_t *group_targets(const struct approval *approval, const json_t *findings)
{
	json_t *groups = json_object();
	const json_t *target;
	size_t i;

	json_array_foreach (approval->targets, i, target) {
		const char *name = field_text(target, "name");
		const char *key =
			field_text_or(found_on(findings, name), "version",
		                      field_text(json_object_get(findings, "problems"), name));

		if (!key) {
			json_decref(groups);
			return NULL;
		}
		if (!field_given(groups, key))
			json_object_set_new(groups, key, json_array());
		json_array_append_new(json_object_get(groups, key), json_string(name));
	}
	return groups;
}

static void publish(struct approval *approval, const json_t *findings)
{
	json_t *groups = group_targets(approval, findings), *group;
	struct buf diff = {0};
	const char *key;

	if (!groups)
		return;
	json_object_foreach (groups, key, group) {
		struct strlist names = {0};

		json_read_list(group, &names);

		char *joined = strlist_join(&names, ", ");

		if (json_array_size(approval->targets) > 1)
			buf_addf(&diff, "# On %s:\n", joined);
		add_part(&diff, findings, names.items[0]);
		free(joined);
		strlist_free(&names);
	}
	free(approval->diff);
	approval->diff = buf_take(&diff);
	json_decref(groups);
}

/* A file that changes makes its run fail, so it is read again only for an order that could join. */
const struct reader diff_reader = {
	.key = WANTED,
	.subject = "file",
	.repeats_from = READ_BEFORE_JOINING,
	.lacks = lacks,
	.order = reading_order,
	.found = take_found,
	.compare = compare,
	.publish = publish,
};

static void judge(struct order *order, enum dialect dialect, const struct judge_site *site,
                  struct judgement *judgement)
{
	file_judge_read(order, dialect, site, judgement);
	file_note_rule_on_reading(order, judgement);
}

static void complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct file_order *file = question->order->own;
	struct buf body = {0};

	script_look(&body, comparison_most_bytes(question));
	free_wiped(terms->script);
	terms->script = script_for_path(file->path, file->sudo, &body);
	/* Nothing of the new content goes to the VM before it is approved. */
	buf_free(&terms->input);
	file_complete_terms(question, terms);
	buf_free(&body);
}

static void keep(struct job *job, struct comparison *result)
{
	job->state = result;
}

static void digest(struct job *job, const struct buf *printed UNUSED)
{
	comparison_start(job, keep);
}

const struct run_kind diff_kind = {
	.name = "diff",
	.own = &file_order_layout,
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide_to_run,
	.judge = judge,
	.complete_terms = complete_terms,
	.most_stored = MAX_STORED_STDOUT,
	.free_state = comparison_free,
	.digest = digest,
	.digests_later = true,
	.most_digested = MOST_PRINTED_OF_FILE,
};
