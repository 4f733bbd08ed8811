#include "kinds/pull/clone.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/script.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "core/policy/verdicts.h"
#include "kinds/box/owner.h"
#include "kinds/box/target.h"
#include "kinds/file/file.h"
#include "kinds/workspace/files.h"
#include "protocol/forge.h"

enum {
	READING_SECONDS = 120,
	COMMIT_LINE_BYTES = COMMIT_ID_LEN + 1,
};

/* The scripts' exit codes. */
enum {
	NO_GIT = 70,
	NO_CLONE,
	SEVERAL_CLONES,
	NO_BRANCH,
	NOTHING_NEW,
	DIVERGED,
	TOO_LARGE,
	OUTSIDE = 87,
};

static const char locate_text[] =
#include "remote/pull/locate.sh.inc"
	;

static const char bundle_text[] =
#include "remote/pull/bundle.sh.inc"
	;

#define CLONE_ORDER_FIELDS(X) \
	X(TEXT, path) \
	X(TEXT, branch) /* NULL while the clone is being looked for */

struct clone_order {
	CLONE_ORDER_FIELDS(ORDER_MEMBER)
};

ORDER_LAYOUT(clone_order, CLONE_ORDER_FIELDS);

static void explain(const struct job *job, struct error *why)
{
	const struct clone_order *reading = job->batch->order->own;
	const char *path = reading->path, *branch = reading->branch;
	struct strlist lines = {0};

	strlist_split(&lines, buf_str(&job->run->output[STREAM_ERR]), "\n");

	char *said = strlist_join(&lines, ", ");

	switch (job->run->exit_code) {
	case NO_GIT:
		error_set(why, REASON_TOOL_MISSING,
		          "The workspace has no git. An administrator must add it to the image.");
		break;
	case NO_CLONE:
		error_set(why, REASON_NOT_FOUND,
		          "There is no git repository in %s. Clone one, or give its directory.",
		          clip(path, 200));
		break;
	case SEVERAL_CLONES:
		error_set(why, REASON_INVALID,
		          "The workspace has several repositories: %s. Give directory.",
		          clip(said, 700));
		break;
	case NO_BRANCH:
		error_set(why, REASON_NOT_FOUND,
		          "%s has no branch %s. Create it with git switch -c, and commit.",
		          clip(path, 200), branch);
		break;
	case NOTHING_NEW:
		error_set(why, REASON_INVALID,
		          "The branch %s has nothing new. Commit your change to it first.", branch);
		break;
	case DIVERGED:
		error_set(why, REASON_INVALID,
		          "The branch %s lacks commits that are on the forge, and what was pushed "
		          "is never rewritten. Run git -C %s pull --rebase origin %s, and ask "
		          "again.",
		          branch, clip(path, 200), branch);
		break;
	case TOO_LARGE:
		error_set(why, REASON_TOO_LARGE,
		          "The new commits of %s take more than %d MiB. Take large files out of "
		          "every one of them.",
		          branch, MAX_BUNDLE_BYTES >> 20);
		break;
	case OUTSIDE:
		error_set(why, REASON_FORBIDDEN,
		          "%s leads out of the workspace. Name a directory within " WORKSPACE_ROOT
		          ".",
		          clip(path, 200));
		break;
	default:
		error_set(why, REASON_FAILED,
		          "git could not read %s (exit code %d): %s. Repair the clone.",
		          clip(path, 200), job->run->exit_code, clip(said, 600));
	}
	free(said);
	strlist_free(&lines);
}

/* The record gets none of the output: an origin may hold a password, and a bundle is no text. */
static void digest(struct job *job, const struct buf *printed)
{
	const struct clone_order *reading = job->batch->order->own;
	struct error why;

	if (job->run->exit_code > 0) {
		explain(job, &why);
		job_set_end(job, RUN_FAILED, &why);
	} else if (job->run->exit_code == 0 && reading->branch) {
		buf_addf(&job->run->output[STREAM_OUT], "%zu bytes\n", printed->len);
	}
}

static void judge(struct order *order, enum dialect dialect UNUSED, const struct judge_site *site,
                  struct judgement *judgement)
{
	const struct clone_order *reading = order->own;

	file_judge_reading(order, reading->path, site, judgement);
}

const struct run_kind clone_read_kind = {
	.name = "read",
	.own = &clone_order_layout,
	.may_ask = check_owns_workspace,
	.check_target = check_vm_or_box,
	.decide = decide_by_verdict,
	.judge = judge,
	.complete_terms = box_complete_terms,
	.most_stored = MAX_STORED_STDOUT,
	.digest = digest,
	.most_digested = COMMIT_LINE_BYTES + MAX_BUNDLE_BYTES,
};

/* Takes over text and script. */
static struct order *reading_order(const char *path, const char *branch, char *text,
                                   struct buf *script)
{
	struct order *order = order_new(&clone_read_kind, READING_SECONDS);
	struct clone_order *reading = order->own;

	reading->path = xstrdup(path);
	reading->branch = xstrdup(branch);
	order->text = text;
	order->script = buf_take(script);
	return order;
}

struct order *clone_locate_order(const char *directory)
{
	const char *path = directory ? directory : WORKSPACE_ROOT;
	struct buf script = {0};

	if (directory) {
		workspace_confine(&script, directory);
	} else {
		script_set(&script, "root", WORKSPACE_ROOT);
		script_set(&script, "path", NULL);
	}
	buf_adds(&script, locate_text);
	return reading_order(path, NULL, xasprintf("find the clone in %s", path), &script);
}

static bool succeeded(const struct run *run, struct error *err)
{
	if (run->status != RUN_SUCCEEDED)
		return failure(err, run->reason ? run->reason : REASON_FAILED, "%s",
		               run->message ? run->message
		                            : "The workspace could not be read. Try again.");
	return true;
}

static char *take_line(const char **at)
{
	size_t len = strcspn(*at, "\n");
	char *line = len ? xmemdup(*at, len) : NULL;

	*at += len + ((*at)[len] == '\n');
	return line;
}

bool clone_read(struct clone *clone, const struct job *job, struct error *err)
{
	const char *at = buf_str(&job->printed);

	if (!succeeded(job->run, err))
		return false;
	clone->directory = take_line(&at);
	clone->origin = take_line(&at);
	clone->branch = take_line(&at);
	if (!clone->directory || *at || job->printed.len >= PATH_MAX)
		return failure(
			err, REASON_INVALID,
			"The clone's directory or origin is too long, or has a line break. Change "
			"it.");
	return true;
}

void clone_clear(struct clone *clone)
{
	free(clone->directory);
	free_wiped(clone->origin);
	free(clone->branch);
}

struct order *clone_bundle_order(const struct clone *clone, const struct bundle_range *range)
{
	struct buf script = {0};

	script_set(&script, "path", clone->directory);
	script_set(&script, "branch", range->branch);
	script_set(&script, "base", range->base);
	script_set(&script, "base_tip", range->base_tip);
	script_set(&script, "previous", range->previous);
	script_set_int(&script, "most", MAX_BUNDLE_BYTES);
	buf_adds(&script, bundle_text);
	return reading_order(
		clone->directory, range->branch,
		xasprintf("bundle the branch %s of %s", range->branch, clone->directory), &script);
}

enum bundling clone_take_bundle(struct job *job, char **commit, struct buf *bundle,
                                struct error *err)
{
	int exit_code = job->run->exit_code;
	const char *at = buf_str(&job->printed);

	if (!succeeded(job->run, err))
		return exit_code == NO_BRANCH || exit_code == NOTHING_NEW ? BUNDLE_NOT_NEEDED
		                                                          : BUNDLE_FAILED;
	*commit = take_line(&at);
	if (!commit_check(*commit ? *commit : "", err))
		return BUNDLE_FAILED;
	buf_drop_front(&job->printed, (size_t)(at - job->printed.data));
	*bundle = job->printed;
	job->printed = SECRET_BUF;
	return BUNDLE_MADE;
}
