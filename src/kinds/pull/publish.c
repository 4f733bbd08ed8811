#include "kinds/pull/publish.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "core/scheduler/job.h"
#include "kinds/common/state.h"
#include "kinds/pull/forge_session.h"
#include "kinds/pull/kind.h"
#include "kinds/pull/pulls.h"
#include "kinds/pull/spool.h"
#include "kinds/pull/terms.h"

/* The worker's between prepare and digest. */
struct delivery {
	struct pulls *pulls;
	const json_t *terms;
	struct forge_login login;
	struct pull *pull;
	json_t *change;   /* this run's, among the pull's */
	bool sent_before; /* an earlier run may have pushed this very commit */
	bool done_before; /* a twin of this proposal has opened it since */

	bool arrived, may_have_arrived;
	struct forge_pull news; /* of our own pull request only */
	struct error unrevoked;
};

static const char *term(const struct delivery *delivery, const char *key)
{
	return field_text(delivery->terms, key);
}

/* Forges ignore the case of a repository's name. */
static bool is_same_branch(const struct delivery *delivery, const json_t *terms)
{
	return field_is(terms, "forge_url", term(delivery, "forge_url")) &&
	       field_is(terms, "branch", term(delivery, "branch")) &&
	       strcasecmp(field_text_or(terms, "repository", ""), term(delivery, "repository")) ==
	               0;
}

static bool is_alone_on_branch(const struct delivery *delivery, const struct job *job,
                               struct error *why)
{
	const struct job *other;

	TAILQ_FOREACH (other, &job->scheduler->jobs, link) {
		if (other != job && other->attempt &&
		    is_same_branch(delivery, pull_order_terms(other->batch->order)))
			return failure(
				why, REASON_BUSY,
				"Run %lld is at work on the branch %s, so nothing was sent. Ask "
				"again when it is over.",
				(long long)other->run->id, term(delivery, "branch"));
	}
	return true;
}

static bool is_in_spool(const struct delivery *delivery, struct error *why)
{
	json_t *whole = terms_present(delivery->terms, delivery->pulls->spool, why);

	json_decref(whole);
	return whole != NULL;
}

static bool log_in(struct delivery *delivery, const struct job *job, struct error *why)
{
	const struct forge *forge =
		forges_by_name(config_forges(job->scheduler->config), term(delivery, "forge"), why);

	if (!forge || !text_equal(forge->url, term(delivery, "forge_url")))
		return failure(why, REASON_VM_CHANGED,
		               "The forge %s is no longer %s, so nothing was sent. Ask again.",
		               term(delivery, "forge"), term(delivery, "forge_url"));
	return login_load(&delivery->login, delivery->pulls, &job->batch->actor, forge,
	                  term(delivery, "repository"), why);
}

static struct pull *new_record(const struct delivery *delivery, const struct run *run)
{
	struct pull *pull = xmalloc(sizeof(*pull));

	*pull = (struct pull){
		.forge = xstrdup(term(delivery, "forge")),
		.forge_url = xstrdup(term(delivery, "forge_url")),
		.repository = xstrdup(term(delivery, "repository")),
		.branch = xstrdup(term(delivery, "branch")),
		.base = xstrdup(term(delivery, "base")),
		.title = masks_apply_or_withhold(delivery->pulls->inventory->masks,
	                                         term(delivery, "title")),
		.draft = field_bool(delivery->terms, "draft"),
		.token = random_hex(8),
		.user = xstrdup(run->user),
		.on_behalf_of = xstrdup(run->on_behalf_of),
		.trigger = xstrdup(run->trigger),
		.chat = xstrdup(run->chat),
		.target = run->target,
	};
	return pull;
}

/* Other proposals may have been approved while this one waited. */
static bool find_record(struct delivery *delivery, const struct job *job, struct error *why)
{
	const json_t *terms = delivery->terms;
	struct pull_filter filter = {.forge_url = term(delivery, "forge_url"),
	                             .repository = term(delivery, "repository"),
	                             .branch = term(delivery, "branch"),
	                             .number = field_int(terms, "number", 0)};

	if (!store_pull_find(job->scheduler->store, &filter, &delivery->pull, why))
		return false;
	if (!terms_are_update(terms) &&
	    (!delivery->pull || delivery->pull->id == field_int(terms, "replaces", 0))) {
		pull_free(delivery->pull);
		delivery->pull = new_record(delivery, job->run);
	}

	const struct pull *pull = delivery->pull;

	if (!pull || !pull_is_own(pull, &job->batch->actor))
		return branch_is_foreign(filter.repository, filter.branch, why);
	if (terms_are_update(terms))
		return true;
	delivery->done_before = pull->number != 0;
	if (!text_equal(pull->base, term(delivery, "base")) ||
	    (pull->number && !text_equal(pull->head, term(delivery, "commit"))))
		return failure(why, REASON_INVALID,
		               "Another proposal of the branch %s went first, so nothing was sent. "
		               "Use pr_update for %s.",
		               pull->branch, pull->url ? pull->url : "that one");
	return true;
}

static void add_fixes(struct delivery *delivery)
{
	struct strlist fixes = {0};

	field_list(delivery->terms, "fixes", &fixes);
	for (size_t i = 0; i < fixes.len; i++)
		strlist_add_once(&delivery->pull->fixes, fixes.items[i]);
	strlist_free(&fixes);
}

/* Who approved which commit. Its run and status stay null if the service dies meanwhile. */
static void add_change(struct delivery *delivery, const struct run *run)
{
	struct pull *pull = delivery->pull;
	json_t *change = json_object();

	set_text(change, "approval", run->approval);
	set_list(change, "approved_by", &run->approved_by);
	set_time(change, "time", clock_wall_ms());
	set_text(change, "commit", term(delivery, "commit"));
	set_text(change, "run", NULL);
	set_text(change, "status", NULL);
	if (!pull->changes)
		pull->changes = json_array();
	json_array_append_new(pull->changes, change);
	delivery->change = change;
}

/* This is durable before the push, so that a later run can tell our branch from a stranger's. */
static bool record_intent(struct delivery *delivery, const struct job *job, struct error *why)
{
	struct pull *pull = delivery->pull;
	const char *commit = term(delivery, "commit");

	delivery->sent_before = commit && strlist_has(&pull->sent, commit);
	if (commit)
		strlist_add_once(&pull->sent, commit);
	if (!pull->number)
		add_fixes(delivery);
	strlist_add_once(&pull->approvals, job->run->approval);
	add_change(delivery, job->run);
	return store_pull_save(job->scheduler->store, pull, why);
}

bool publish_prepare(struct job *job, struct error *why)
{
	struct delivery *delivery = job->state = xmalloc(sizeof(*delivery));

	*delivery = (struct delivery){.pulls = job_kind_state(job)->pulls,
	                              .terms = pull_order_terms(job->batch->order)};
	if (!is_alone_on_branch(delivery, job, why))
		return false;
	if (!is_in_spool(delivery, why))
		return false;
	if (!log_in(delivery, job, why))
		return false;
	if (!find_record(delivery, job, why))
		return false;
	return record_intent(delivery, job, why);
}

static bool push(struct delivery *delivery, struct forge_session *session, struct error *err)
{
	struct path bundle = spool_bundle(delivery->pulls->spool, term(delivery, "review"));
	struct git_change change = {.bundle = bundle.text,
	                            .commit = term(delivery, "commit"),
	                            .base = term(delivery, "base"),
	                            .branch = term(delivery, "branch"),
	                            .previous = term(delivery, "previous"),
	                            .resumed = delivery->sent_before};
	struct git_pushed pushed = {0};
	bool ok = git_push(session, &delivery->pulls->place, &change, term(delivery, "base_commit"),
	                   &pushed, err);
	bool is_foreign = pushed.known && pushed.remote[0] &&
	                  !strlist_has(&delivery->pull->sent, pushed.remote);

	/* Even one that is at our commit, unless we may have put it there. */
	if (pushed.already)
		is_foreign = !delivery->sent_before;
	if (!change.previous && is_foreign)
		return branch_is_foreign(session->repository, change.branch, err);
	delivery->arrived = ok;
	delivery->may_have_arrived = ok || (!pushed.known && !pushed.untried) ||
	                             text_equal(pushed.remote, change.commit);
	return ok;
}

static struct pull_text text_of(const struct delivery *delivery, struct buf *body)
{
	const json_t *terms = delivery->terms;
	struct pull_text text = {.title = term(delivery, "title"), .draft = DRAFT_KEEP};

	if (field_bytes(terms, "description", body))
		description_sign(body, delivery->pull->token);
	if (field_given(terms, "draft"))
		text.draft = field_bool(terms, "draft") ? DRAFT_YES : DRAFT_NO;
	text.body = body->data;
	return text;
}

/* What the forge has stays known even if this fails. */
static bool edit(struct delivery *delivery, struct forge_session *session,
                 const struct pull_text *text, struct error *err)
{
	struct forge_pull edited = {0};

	if (!forge_pull_update(session, delivery->news.number, text, &edited, err))
		return false;
	forge_pull_clear(&delivery->news);
	delivery->news = edited;
	return true;
}

static bool open_pull(struct delivery *delivery, struct forge_session *session,
                      const struct pull_text *text, struct error *err)
{
	struct forge_pull found = {0};

	if (!push(delivery, session, err))
		return false;
	if (!forge_pull_open(session, term(delivery, "branch"), term(delivery, "base"),
	                     delivery->pull->token, text, &found, err))
		return false;
	if (!description_is_signed(found.body, delivery->pull->token)) {
		error_set(err, REASON_FORBIDDEN,
		          "The branch was pushed, but someone else has opened %s for it, so no "
		          "other was opened.",
		          found.url);
		forge_pull_clear(&found);
		return false;
	}
	delivery->news = found;

	/* An interrupted run may have opened it in other words. */
	bool differs = !text_equal(found.title, text->title) ||
	               !text_equal(found.body, text->body) ||
	               found.draft != (text->draft == DRAFT_YES);

	if (found.state != PULL_OPEN || !differs)
		return true;
	return edit(delivery, session, text, err);
}

/* The approver saw what each change replaces. */
static bool replaces_what_was_shown(const struct delivery *delivery, const char *key,
                                    const char *now, struct error *err)
{
	const json_t *terms = delivery->terms;

	if (!field_given(terms, key) || field_is(terms, key, now) ||
	    field_is(json_object_get(terms, "old"), key, now))
		return true;
	return failure(err, REASON_VM_CHANGED,
	               "Someone changed the %s of %s while this waited, so nothing was sent. Read "
	               "it, and ask again.",
	               key, delivery->news.url);
}

static bool update_pull(struct delivery *delivery, struct forge_session *session,
                        const struct pull_text *text, struct error *err)
{
	const struct forge_pull *news = &delivery->news;

	if (!forge_pull_get(session, delivery->pull->number, &delivery->news, err))
		return false;
	if (news->state != PULL_OPEN)
		return pull_is_not_open(news, err);
	if (!text_equal(news->base, term(delivery, "base")))
		return failure(err, REASON_VM_CHANGED,
		               "Someone changed the base of %s from %s to %s while this waited, so "
		               "nothing was sent. Look at it, and ask again.",
		               news->url, term(delivery, "base"), news->base);
	if (!replaces_what_was_shown(delivery, "title", news->title, err))
		return false;

	char *description = description_unsigned(news->body, delivery->pull->token);
	bool as_shown = replaces_what_was_shown(delivery, "description", description, err);

	free(description);
	if (!as_shown)
		return false;
	if (term(delivery, "commit") && !push(delivery, session, err))
		return false;
	if (!text->title && !text->body && text->draft == DRAFT_KEEP)
		return true;
	return edit(delivery, session, text, err);
}

static enum forge_access access_needed(const struct delivery *delivery)
{
	if (delivery->done_before)
		return FORGE_READ;
	return term(delivery, "commit") || field_given(delivery->terms, "draft") ? FORGE_WRITE
	                                                                         : FORGE_EDIT;
}

void publish_perform(const struct job *job, struct local_work *work)
{
	struct delivery *delivery = job->state;
	struct error *err = &work->result.error;
	struct forge_session session;
	struct buf body = SECRET_BUF;
	struct pull_text text = text_of(delivery, &body);
	bool ok = login_open(&delivery->login, access_needed(delivery), work->cancel_fd, &session,
	                     err);

	if (ok && delivery->done_before)
		ok = forge_pull_get(&session, delivery->pull->number, &delivery->news, err);
	else if (ok && terms_are_update(delivery->terms))
		ok = update_pull(delivery, &session, &text, err);
	else if (ok)
		ok = open_pull(delivery, &session, &text, err);
	forge_close(&session, &delivery->unrevoked);
	login_clear(&delivery->login);
	buf_free(&body);
	if (!ok)
		work->result.outcome = err->reason == REASON_CANCELLED ? SSH_CANCELLED : SSH_FAILED;
}

static bool record_outcome(struct delivery *delivery, const struct run *run, struct error *err)
{
	struct store *store = delivery->pulls->store;
	struct pull *pull = delivery->pull;
	const char *commit = term(delivery, "commit");

	set_int(delivery->change, "run", run->id);
	set_text(delivery->change, "status", run_status_names[run->status]);
	if (delivery->arrived)
		replace_string(&pull->head, commit);
	if (commit && !delivery->may_have_arrived && !delivery->sent_before) {
		free(pull->sent.items[--pull->sent.len]);
		pull->sent.items[pull->sent.len] = NULL;
	}
	if (run->status == RUN_SUCCEEDED &&
	    text_equal(term(delivery, "title"), delivery->news.title))
		pull->redacted = false;
	if (delivery->news.number)
		pull_take_news(pull, delivery->pulls, &delivery->news);
	if (run->status == RUN_SUCCEEDED && !delivery->done_before)
		add_fixes(delivery);
	if (!pull->sent.len)
		return store_pull_delete(store, pull->id, err);
	return store_pull_save(store, pull, err);
}

static void tell_success(const struct delivery *delivery, struct buf *message)
{
	const struct pull *pull = delivery->pull;

	if (delivery->done_before ||
	    (!terms_are_update(delivery->terms) && pull->state != STANDING_OPEN))
		buf_addf(message, "It was opened before, and is %s: %s",
		         pull_standing_names[pull->state], pull->url);
	else
		buf_addf(message, "%s %s", terms_are_update(delivery->terms) ? "Updated" : "Opened",
		         pull->url);
}

void publish_digest(struct job *job, const struct buf *printed UNUSED)
{
	struct delivery *delivery = job->state;
	struct run *run = job->run;
	bool succeeded = run->status == RUN_SUCCEEDED;
	struct buf message = {0};
	struct error unsaved, end;
	bool saved = record_outcome(delivery, run, &unsaved);

	run->exit_code = -1;
	if (succeeded) {
		tell_success(delivery, &message);
		buf_addf(&run->output[STREAM_OUT], "%s\n", delivery->pull->url);
	} else {
		buf_addf(&message, "%s", clip(run->message, 600));
	}
	if (!succeeded && delivery->may_have_arrived && run->reason != REASON_FORBIDDEN)
		buf_addf(&message,
		         " The commit %s pushed. Asking again finishes this, and makes no second "
		         "pull request.",
		         delivery->arrived ? "was" : "may have been");
	if (!saved)
		buf_addf(&message, " (This is not recorded yet, so ask again later: %s)",
		         clip(unsaved.message, 150));
	if (delivery->unrevoked.reason)
		buf_addf(&message, " (Its token was not revoked, and lasts an hour: %s)",
		         clip(delivery->unrevoked.message, 150));
	error_set(&end, run->reason, "%s", message.data);
	job_set_end(job, run->status, &end);
	buf_free(&message);
}

void publish_free_state(void *state)
{
	struct delivery *delivery = state;

	login_clear(&delivery->login);
	pull_free(delivery->pull);
	forge_pull_clear(&delivery->news);
	free(delivery);
}
