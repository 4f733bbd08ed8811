/* All that a push would publish. Each commit is one parent and its patch, so nothing hides. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "helpers/git/review.h"

/* Without the time that follows the address. */
static void set_person(json_t *commit, const char *key, char *text)
{
	char *end = strrchr(text, '>');

	if (end)
		end[1] = '\0';
	set_text(commit, key, text);
}

/*
 * What a merge takes from the base is not the proposer's work, and what it drops from there is.
 * Only the patch against that side tells them apart.
 */
static void choose_parent(struct review *review, const char *id, const char *other,
                          struct commit_id *parent)
{
	bool is_first = text_equal(parent->text, EMPTY_TREE);
	bool is_base =
		!is_first && is_ancestor(other, BASE_REF) && !is_ancestor(parent->text, BASE_REF);

	if (is_base)
		review_note(review, "commit %.12s merges %s at %.12s, and is shown against that",
		            id, review->job->base, other);
	else if (!is_first)
		review_note(review, "commit %.12s merges %.12s", id, other);
	if (is_first || is_base)
		snprintf(parent->text, sizeof(parent->text), "%s", other);
}

/* fsck has seen to it that tree, parents, author and committer come first, and in that order. */
static void read_header(struct review *review, const char *id, char *line, json_t *commit,
                        struct commit_id *parent)
{
	const char *key = strsep(&line, " ");

	if (line && text_equal(key, "parent"))
		choose_parent(review, id, line, parent);
	else if (line && !text_equal(key, "tree"))
		set_person(commit, key, line);
}

/* From the object itself: git log would convert it, and pass over headers. */
static bool add_commit(struct review *review, const char *id, bool with_patch, json_t *commits)
{
	json_t *commit = json_pack("{ss}", "id", id);
	struct commit_id parent = {EMPTY_TREE};
	struct buf headers = {0};

	json_array_append_new(commits, commit);
	if (!ASK(review, true, "cat-file", "commit", id))
		return false;

	char *rest = review->run.out.data;

	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		if (field_given(commit, "committer"))
			buf_addf(&headers, "%s\n", line);
		else
			read_header(review, id, line, commit, &parent);
	}
	if (headers.len)
		set_bytes(commit, "headers", headers.data, headers.len);
	buf_free(&headers);

	const char *message = rest ? rest : "";
	char *subject = xmemdup(message, strcspn(message, "\n"));

	set_text(commit, "subject", subject);
	set_bytes(commit, "message", message, strlen(message));
	free(subject);
	if (!with_patch)
		return true;
	return add_patch(review, parent.text, id, commit, "patch", &(struct counts){0});
}

static bool list_commits(struct review *review, struct strlist *ids)
{
	const struct git_job *job = review->job;

	if (!ASK(review, false, "rev-list", "--topo-order", "--reverse", job->commit, "--not",
	         BASE_REF, job->previous))
		return false;
	strlist_split(ids, buf_str(&review->run.out), "\n");
	if (!ids->len)
		return failure(
			review->err, REASON_INVALID,
			"There is nothing new: the forge already has %.12s on %s. Commit the "
			"change first.",
			job->commit,
			text_equal(job->commit, job->previous) ? job->branch : job->base);
	if (ids->len > MAX_PROPOSED_COMMITS)
		return failure(review->err, REASON_TOO_LARGE,
		               "%zu commits are not on %s, and at most %d can be shown. Check the "
		               "base, or "
		               "squash them.",
		               ids->len, job->base, MAX_PROPOSED_COMMITS);
	return true;
}

static void set_id(json_t *reply, const char *key, const struct buf *printed)
{
	json_object_set_new(reply, key,
	                    json_stringn(buf_str(printed), strcspn(buf_str(printed), "\n")));
}

static bool find_ends(struct review *review, json_t *reply)
{
	const struct git_job *job = review->job;

	set_text(reply, "commit", job->commit);
	if (!ASK(review, false, "rev-parse", "--verify", BASE_REF))
		return false;
	set_id(reply, "base_commit", &review->run.out);
	if (!ASK(review, false, "merge-base", BASE_REF, job->commit)) {
		if (review->run.status != 1)
			return false;
		return failure(review->err, REASON_INVALID,
		               "%.12s shares no history with %s. Make the change on top of that.",
		               job->commit, job->base);
	}
	set_id(reply, "from", &review->run.out);
	/* An update that merges the base is shown against that, like the merge itself. */
	if (job->previous && is_ancestor(field_text(reply, "from"), job->previous))
		set_text(reply, "from", job->previous);
	return true;
}

static bool add_net_change(struct review *review, json_t *reply)
{
	const char *from = field_text(reply, "from"), *commit = review->job->commit;
	struct counts counts = {0};

	if (!add_patch(review, from, commit, reply, "diff", &counts))
		return false;
	if (!counts.files)
		return failure(review->err, REASON_INVALID,
		               "There is nothing new: taken together, the commits change no file. "
		               "Commit the change first.");
	set_int(reply, "files", counts.files);
	set_int(reply, "insertions", counts.insertions);
	set_int(reply, "deletions", counts.deletions);
	if (!ASK(review, false, DIFF, "-M", "--stat=1000", "--stat-graph-width=20", "--summary",
	         from, commit))
		return false;
	set_text(reply, "stat", buf_str(&review->run.out));
	return true;
}

static bool fetch_change(const struct git_job *job, struct error *err)
{
	struct commit_id tip;
	bool has_base;

	if (!remote_tip(job, &tip, &has_base, err))
		return false;
	if (!remote_check(job, &tip, has_base, err))
		return false;
	return repository_fill(job, err);
}

static bool describe_change(struct review *review, json_t *reply)
{
	const struct strlist *ids = &review->commits;

	if (!find_ends(review, reply))
		return false;
	if (!list_commits(review, &review->commits))
		return false;
	if (!add_net_change(review, reply))
		return false;

	json_t *commits = json_array();

	json_object_set_new(reply, "commits", commits);
	for (size_t i = 0; i < ids->len; i++)
		if (!add_commit(review, ids->items[i], ids->len > 1, commits))
			return false;
	set_list(reply, "notes", &review->notes);
	set_list(reply, "paths", &review->paths);
	set_list(reply, "unshown", &review->unshown);
	return true;
}

bool inspect(const struct git_job *job, json_t *reply, struct error *err)
{
	struct review review = {.job = job, .left = (size_t)job->most_bytes, .err = err};

	if (!fetch_change(job, err))
		return false;

	bool ok = describe_change(&review, reply);

	if (!ok)
		json_object_clear(reply);
	strlist_free(&review.commits);
	strlist_free(&review.notes);
	strlist_free(&review.paths);
	strlist_free(&review.unshown);
	buf_free(&review.run.out);
	return ok;
}
