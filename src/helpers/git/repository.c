/* A repository that holds the forge's base and a bundle's objects, and none of its references. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "helpers/git/helper.h"

enum {
	MOST_HEADER_BYTES = 64 * 1024,
};

static bool cannot_create(struct error *err)
{
	return failure(err, REASON_FAILED,
	               "No repository can be made to work in: %s. An administrator should check "
	               "the service's disk.",
	               strerror(errno));
}

bool repository_create(struct strlist *writable, struct error *err)
{
	static const char *const directories[] = {"objects", "objects/pack", "refs"};
	FILE *head = fopen("HEAD", "wxe");

	if (!head)
		return cannot_create(err);
	fputs("ref: refs/heads/unborn\n", head);
	if (fclose(head) != 0)
		return cannot_create(err);
	for (size_t i = 0; i < ARRAY_LEN(directories); i++)
		if (mkdir(directories[i], 0700) < 0)
			return cannot_create(err);
	strlist_split(writable, "objects/pack refs", " ");
	return true;
}

static bool says(const struct error *err, const char *pattern)
{
	return text_matches(pattern, err->message, true);
}

static bool remote_failure(const struct git_job *job, const char *doing, struct error *err)
{
	enum reason reason = REASON_FAILED;
	const char *advice = "Look at the repository on the forge, then try again.";

	if (err->reason != REASON_FAILED)
		return false;
	if (says(err, "*could not read Username*"))
		error_set(err, reason, "%s",
		          job->token ? "the token was refused" : "it takes a token");
	if (says(err, "the token was refused") || says(err, "it takes a token") ||
	    says(err, "*Authentication failed*") || says(err, "*returned error: 403*")) {
		reason = REASON_AUTH_FAILED;
		advice = "An administrator should check the forge's credentials and what they may "
			 "do.";
	} else if (says(err, "*without `workflows` permission*")) {
		advice = "The service never asks GitHub for that permission. Take the workflow "
			 "out of every commit, and leave it to a person.";
	} else if (says(err, "*exists; cannot create*")) {
		advice = "One branch's name can't be the directory of another. Rename yours with "
			 "git branch -m, and propose that.";
	} else if (says(err, "*returned error: 30?*")) {
		advice = "Redirects are not followed. If the repository has moved, use its new "
			 "name.";
	} else if (says(err, "*returned error: 429*") || says(err, "*returned error: 5??*")) {
		reason = REASON_BUSY;
		advice = "Try again later.";
	} else if (says(err, "*repository * not found*")) {
		reason = REASON_NOT_FOUND;
		advice = "Check the name, and that the forge's credential may see the repository.";
	} else if (says(err, "*unable to access*") && !says(err, "*returned error*")) {
		reason = REASON_CONNECT_FAILED;
		advice = "Check the service's network, and the forge's url, ca_file and proxy in "
			 "sandboxvm.conf.";
	}
	return failure(err, reason, "git could not %s %s (%s). %s", doing, job->url, err->message,
	               advice);
}

bool remote_run(const struct git_job *job, const char *doing, struct buf *out, struct error *err,
                const char *const *arguments)
{
	struct git_run run = {.online = job};
	bool ok = git_run(&run, arguments, err);

	if (out)
		*out = run.out;
	else
		buf_free(&run.out);
	if (!ok)
		return remote_failure(job, doing, err);
	return true;
}

/* ls-remote's patterns match the end of a name, so the whole line is compared. */
static struct commit_id listed_tip(const struct buf *listing, const char *ref)
{
	char *line_end = xasprintf("\t%s\n", ref);
	const char *at = strstr(buf_str(listing), line_end);
	struct commit_id tip = {""};

	if (at && at - listing->data >= COMMIT_ID_LEN)
		memcpy(tip.text, at - COMMIT_ID_LEN, COMMIT_ID_LEN);
	free(line_end);
	return tip;
}

bool remote_tip(const struct git_job *job, struct commit_id *tip, bool *has_base, struct error *err)
{
	char *base = xasprintf("refs/heads/%s", job->base);
	char *branch = xasprintf("refs/heads/%s", job->branch);
	struct buf listing;
	bool ok = REMOTE(job, "read", &listing, err, "ls-remote", "--heads", "--", job->url, base,
	                 branch);

	*tip = listed_tip(&listing, branch);
	*has_base = listed_tip(&listing, base).text[0] != '\0';
	buf_free(&listing);
	free(base);
	free(branch);
	return ok;
}

bool remote_check(const struct git_job *job, const struct commit_id *tip, bool has_base,
                  struct error *err)
{
	if (!has_base)
		return failure(err, REASON_NOT_FOUND, "%s has no branch %s. Name another base.",
		               job->url, job->base);
	if (text_equal(tip->text, job->previous ? job->previous : "") ||
	    (job->resumed && text_equal(tip->text, job->commit)))
		return true;
	if (!job->previous)
		return failure(
			err, REASON_INVALID,
			"The branch %s already exists on the forge, at %.12s. Choose another "
			"name.",
			job->branch, tip->text);
	if (!*tip->text)
		return failure(err, REASON_INVALID,
		               "The branch %s has been deleted on the forge. Propose a new pull "
		               "request.",
		               job->branch);
	return failure(err, REASON_INVALID,
	               "The branch %s has moved on the forge, from %.12s to %.12s, so nothing was "
	               "pushed. Ask again, on top of what is there now.",
	               job->branch, job->previous, tip->text);
}

static bool fetch(const struct git_job *job, struct error *err)
{
	char *base = xasprintf("refs/heads/%s:refs/" BASE_REF, job->base);
	char *branch = job->previous ? xasprintf("refs/heads/%s:refs/branch", job->branch) : NULL;
	bool ok = REMOTE(job, "fetch from", NULL, err, "fetch", "--quiet", "--no-tags",
	                 "--no-write-fetch-head", "--no-recurse-submodules", "--", job->url, base,
	                 branch);

	free(base);
	free(branch);
	return ok;
}

static bool is_commit(const char *id)
{
	struct git_run run = {0};
	struct error ignored;

	if (!commit_check(id, &ignored))
		return false;

	bool found = GIT(&run, &ignored, "cat-file", "-t", id) &&
	             text_equal(buf_str(&run.out), "commit\n");

	buf_free(&run.out);
	return found;
}

bool is_ancestor(const char *older, const char *newer)
{
	struct git_run run = {0};
	struct error ignored;
	bool found = GIT(&run, &ignored, "merge-base", "--is-ancestor", older, newer);

	buf_free(&run.out);
	return found;
}

/* Leaves the bundle at the start of its pack. */
static bool read_header(int bundle, struct strlist *lines, struct error *err)
{
	char text[MOST_HEADER_BYTES + 1] = "";
	char *end = NULL;

	if (read(bundle, text, MOST_HEADER_BYTES) > 0 &&
	    text_matches("# v? git bundle\n*", text, false))
		end = strstr(text, "\n\nPACK");
	if (!end || lseek(bundle, end + 2 - text, SEEK_SET) < 0)
		return failure(err, REASON_INVALID,
		               "What came from the workspace is not a git bundle. Check its "
		               "repository with git fsck, and propose the change again.");
	*end = '\0';
	strlist_split(lines, text, "\n");
	return true;
}

static bool explain_rejection(const struct git_job *job, const struct strlist *header,
                              struct error *err)
{
	for (size_t i = 0; i < header->len; i++) {
		struct commit_id needed;

		snprintf(needed.text, sizeof(needed.text), "%s", header->items[i] + 1);
		if (*header->items[i] == '-' && !is_commit(needed.text))
			return failure(
				err, REASON_INVALID,
				"The change builds on %.12s, which is not on the forge's %s. "
				"Fetch, rebase onto that, and propose it again.",
				needed.text, job->base);
	}
	return failure(err, REASON_INVALID,
	               "git rejects the change's objects (%s). Make the commits again without that "
	               "fault.",
	               err->message);
}

/* Not `git bundle unbundle`, which doesn't check the objects. */
static bool add_bundle(const struct git_job *job, struct error *err)
{
	struct git_run run = {.input = job->bundle};
	struct strlist header = {0};

	if (!read_header(job->bundle, &header, err))
		return false;

	bool ok = GIT(&run, err, "index-pack", "--stdin", "--fix-thin", "--strict");

	if (!ok)
		explain_rejection(job, &header, err);
	strlist_free(&header);
	buf_free(&run.out);
	return ok;
}

bool repository_fill(const struct git_job *job, struct error *err)
{
	if (!fetch(job, err))
		return false;
	if (!add_bundle(job, err))
		return false;
	if (!is_commit(job->commit))
		return failure(
			err, REASON_INVALID,
			"What came from the workspace doesn't hold the commit %.12s. Propose "
			"the change again.",
			job->commit);
	if (job->previous && !is_ancestor(job->previous, job->commit))
		return failure(
			err, REASON_INVALID,
			"%.12s doesn't build on %.12s, which is already on %s, and pushes are "
			"never "
			"forced. Add commits on top of that, without amending or rebasing it.",
			job->commit, job->previous, job->branch);
	return true;
}
