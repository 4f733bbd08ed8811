#include "kinds/file/comparison.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/helpers/judge.h"
#include "core/inventory/masks.h"
#include "core/policy/sha256.h"
#include "kinds/file/file.h"
#include "kinds/script/found.h"

struct comparing {
	struct job *job;
	void (*take)(struct job *job, struct comparison *result);
	const struct order *order;
	struct mask_spec *masks;
	bool is_withheld;
	struct found_script found;
	struct found_place place;
	struct comparison *result;
};

size_t comparison_most_bytes(const struct gate_question *question)
{
	const struct file_order *file = question->order->own;

	if (file->rule_on_reading >= SITE_HOLD || question->among_workspaces)
		return 0;
	return MOST_COMPARED_BYTES;
}

void comparison_free(void *argument)
{
	struct comparison *comparison = argument;

	if (!comparison)
		return;
	free(comparison->expected);
	free(comparison->leads_to);
	free(comparison->version);
	buf_free(&comparison->diff);
	free(comparison);
}

static bool has_text(const struct found_script *found)
{
	return found->state == FOUND_FILE && found->text.len == (size_t)found->size;
}

/* Of the very text that is shown, whatever the file held a moment earlier. The caller frees it. */
static char *hash_of(const struct found_script *found)
{
	if (has_text(found))
		return sha256_hex(&found->text);
	return xstrdup(found->digest[0] ? found->digest : "unknown");
}

static void describe_old(struct buf *out, const struct comparing *comparing, const char *hash)
{
	static const char *const absences[] = {
		[FOUND_MISSING] = "no such file",
		[FOUND_SPECIAL] = "not a regular file",
		[FOUND_UNREADABLE] = "a file that the account can't read",
	};
	const struct found_script *found = &comparing->found;

	/* A read may have put this text on record, and the hash would confirm a guess at its
	 * secrets. */
	if (has_text(found) && !memchr(buf_str(&found->text), '\0', found->text.len))
		buf_addf(out, "# Before: %lld bytes\n", found->size);
	else if (found->state == FOUND_FILE)
		buf_addf(out, "# Before: %lld bytes, SHA-256 %s\n", found->size, hash);
	else if (found->state == FOUND_MISSING && comparing->place.exit_code)
		buf_adds(out, "# Before: no file that the account can see\n");
	else
		buf_addf(out, "# Before: %s\n", absences[found->state]);
}

static void describe_new(struct buf *out, const struct order *order)
{
	char *hash =
		order->spooled_sha256 ? xstrdup(order->spooled_sha256) : sha256_hex(&order->input);

	buf_addf(out, "# After: %" PRId64 " bytes, SHA-256 %s\n", order_input_bytes(order), hash);
	free(hash);
}

/* Returns why there is no diff, or NULL. */
static const char *ask_judge(const struct comparing *comparing, struct file_diff *diff)
{
	const struct found_script *found = &comparing->found;
	const struct order *order = comparing->order;
	struct error failed;

	if (found->state == FOUND_SPECIAL || found->state == FOUND_UNREADABLE)
		return "the file can't be read";
	if (order->spooled_bytes || (found->state == FOUND_FILE && !has_text(found)))
		return "the file is too large";
	if (!judge_diff(comparing->masks, buf_str(&found->path),
	                has_text(found) ? &found->text : NULL, &order->input, diff, &failed))
		return "the judge failed";
	return diff->is_binary ? "the file is binary" : NULL;
}

static const char *find_obstacle(const struct comparing *comparing)
{
	const struct file_order *file = comparing->order->own;

	if (file->expected && !text_equal(file->expected, comparing->result->expected))
		return "it has changed since it was opened.";
	return script_failure_text(comparing->place.exit_code);
}

static void describe_link(struct buf *out, const struct comparing *comparing)
{
	char *masked = NULL;
	struct error failed;

	if (!comparing->place.link.len)
		return;
	buf_adds(out, "# It is a link to ");
	if (judge_mask_line(comparing->masks, comparing->place.link.data, &masked, &failed))
		text_escape(out, masked, strlen(masked), 0);
	else
		buf_adds(out, "another file");
	buf_addc(out, '\n');
	free(masked);
}

static void write_diff(const struct comparing *comparing, const char *hash)
{
	const struct found_script *found = &comparing->found;
	const struct order *order = comparing->order;
	struct comparison *result = comparing->result;
	struct file_diff diff = {0};
	const char *lack = ask_judge(comparing, &diff);

	result->obstacle = find_obstacle(comparing);
	if (result->obstacle)
		buf_addf(&result->diff, "# As things stand, the write will fail: %s\n",
		         result->obstacle);
	describe_link(&result->diff, comparing);
	if (lack)
		buf_addf(&result->diff, "# There is no diff, since %s.\n", lack);
	if (lack || found->state == FOUND_MISSING) {
		describe_old(&result->diff, comparing, hash);
		describe_new(&result->diff, order);
	} else if (buf_equal(&found->text, &order->input)) {
		buf_adds(&result->diff, "# The content is the same.\n");
	}
	buf_add(&result->diff, buf_str(&diff.text), diff.text.len);
	result->is_whole = diff.is_whole;
	buf_free(&diff.text);
}

static void compare(void *argument)
{
	struct comparing *comparing = argument;
	const struct found_script *found = &comparing->found;
	struct comparison *result = comparing->result;
	const char *state = found_state_names[found->state];
	char *hash = hash_of(found);
	struct buf version = {0};

	result->expected = xasprintf("%s %s", state, found->digest[0] ? hash : "-");
	result->leads_to = xstrdup(comparing->place.leads_to);
	if (comparing->is_withheld) {
		buf_adds(&version, "withheld");
		buf_adds(&result->diff, "# There is no diff, since reading the file needs approval "
		                        "or is forbidden.\n");
		describe_new(&result->diff, comparing->order);
	} else {
		buf_addf(&version, "%s %lld %s %d %s ", state, found->size, hash,
		         comparing->place.exit_code, result->leads_to);
		text_escape(&version, buf_str(&found->path), found->path.len, 0);
		write_diff(comparing, hash);
	}
	if (found->state == FOUND_FILE && !found->digest[0])
		buf_adds(&result->diff,
		         "# The VM has no sha256sum, so a late change would go unnoticed.\n");
	result->version = buf_take(&version);
	free(hash);
}

static void conclude(struct comparing *comparing)
{
	struct job *job = comparing->job;

	comparing->take(job, comparing->result);
	found_clear(&comparing->found);
	found_clear_place(&comparing->place);
	mask_spec_release(comparing->masks);
	free(comparing);
	job_digested(job, NULL);
}

static void on_compared(void *argument)
{
	struct comparing *comparing = argument;

	comparing->job->run->status = RUN_SUCCEEDED;
	conclude(comparing);
}

static bool read_printed(struct comparing *comparing, size_t most)
{
	const char *printed = buf_str(&comparing->job->printed);

	if (!found_read(&printed, most, &comparing->found))
		return false;
	return found_read_place(printed, &comparing->place);
}

void comparison_start(struct job *job, void (*take)(struct job *job, struct comparison *result))
{
	struct gate_question question = job_question(job);
	size_t most = comparison_most_bytes(&question);
	struct comparing *comparing = xmalloc(sizeof(*comparing));

	*comparing = (struct comparing){
		.job = job,
		.take = take,
		.order = job->batch->order,
		.masks = mask_spec_hold(masks_site(job->scheduler->inventory->masks)),
		.is_withheld = !most,
	};
	if (job->run->status != RUN_SUCCEEDED || !read_printed(comparing, most)) {
		conclude(comparing);
		return;
	}
	comparing->result = xcalloc(1, sizeof(*comparing->result));
	/* Nobody is to see it end without its diff. */
	job->run->status = RUN_RUNNING;
	work_start(job->scheduler->work, compare, on_compared, comparing);
}
