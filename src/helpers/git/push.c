#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "helpers/git/helper.h"

/* The lease makes the forge compare and swap. It forces nothing: commit builds on previous. */
static bool send_commit(const struct git_job *job, struct error *err)
{
	char *lease = xasprintf("--force-with-lease=refs/heads/%s:%s", job->branch,
	                        job->previous ? job->previous : "");
	char *refspec = xasprintf("%s:refs/heads/%s", job->commit, job->branch);
	bool ok = REMOTE(job, "push to", NULL, err, "push", "--quiet", "--no-verify", lease, "--",
	                 job->url, refspec);

	free(lease);
	free(refspec);
	return ok;
}

/* A push can arrive although its answer is lost, so only the forge can say what happened. */
static bool look_again(const struct git_job *job, json_t *reply, struct error *err)
{
	struct commit_id tip;
	struct error unseen;
	bool has_base;

	if (!remote_tip(job, &tip, &has_base, &unseen)) {
		json_object_del(reply, "remote");
		return false;
	}
	set_text(reply, "remote", tip.text);
	if (text_equal(tip.text, job->commit))
		return true;
	/* A branch that has moved explains more than git's words do. */
	remote_check(job, &tip, true, err);
	return false;
}

bool push(const struct git_job *job, json_t *reply, struct error *err)
{
	struct commit_id tip;
	bool has_base;

	if (!commit_check(job->base_commit, err))
		return false;
	if (!remote_tip(job, &tip, &has_base, err))
		return false;
	set_text(reply, "remote", tip.text);
	if (text_equal(tip.text, job->commit)) {
		set_bool(reply, "already", true);
		return true;
	}
	if (!remote_check(job, &tip, has_base, err))
		return false;
	if (!repository_fill(job, err))
		return false;
	if (!is_ancestor(job->base_commit, BASE_REF))
		return failure(err, REASON_INVALID,
		               "%s has been rewritten on the forge since this change was shown, so "
		               "nothing "
		               "was pushed. Fetch, rebase onto it, and propose the change again.",
		               job->base);
	set_bool(reply, "tried", true);
	if (!send_commit(job, err))
		return look_again(job, reply, err);
	set_text(reply, "remote", job->commit);
	return true;
}
