/*
 * The steps, each of which may end it:
 *
 *     in the workspace  find the clone, and with it the repository and branch
 *     on a worker       ask the forge about the base, the branch and any pull request
 *     in the workspace  bundle what the forge lacks
 *     on a worker       have the helper work out commits and diff, and spool them
 */
#include "kinds/pull/proposal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/text.h"
#include "core/approvals/submit.h"
#include "core/inventory/question.h"
#include "core/policy/order_parse.h"
#include "kinds/pull/checks.h"
#include "kinds/pull/kind.h"
#include "kinds/pull/references.h"
#include "kinds/pull/terms.h"
#include "kinds/pull/warnings.h"

enum {
	MOST_AT_ONCE = 4, /* for one account and person: each holds a bundle in memory */
	PARKED_SECONDS = 600,
	/* Six times this, as JSON may make it, still fits in an answer. */
	MOST_REVIEWED_BYTES = 1024 * 1024,
};

static void proposal_free(struct proposal *proposal)
{
	LIST_REMOVE(proposal, link);
	if (proposal->cancel_fd >= 0)
		close(proposal->cancel_fd);
	event_free(proposal->timer);
	actor_clear(&proposal->actor);
	json_decref(proposal->proposer.params);
	free(proposal->workspace);
	json_decref(proposal->terms);
	strlist_free(&proposal->fixes);
	clone_clear(&proposal->clone);
	login_clear(&proposal->login);
	pull_free(proposal->pull);
	forge_pull_clear(&proposal->news);
	buf_free(&proposal->bundle);
	parcel_discard(&proposal->parcel);
	mask_spec_release(proposal->masks);
	free(proposal);
}

static struct order *make_order(const struct proposal *proposal)
{
	struct order *order = pull_order_new(proposal->terms);
	struct error checked_before;

	note_parse(proposal->proposer.params, "why", &order->justification, &checked_before);
	return order;
}

/* What is wrong with the proposal goes on the record as a blocked run; a mishap does not. */
static bool is_rejection(const struct error *err)
{
	return err->reason == REASON_NOT_FOUND || reason_exit_code(err->reason) == EXIT_USAGE ||
	       reason_exit_code(err->reason) == EXIT_REFUSED;
}

static void hand_over(struct proposal *proposal)
{
	struct error *err = &proposal->error;

	if (!err->reason && term(proposal, "commit") &&
	    parcel_deliver(&proposal->parcel, proposal->pulls->spool, err))
		set_text(proposal->terms, "review", proposal->parcel.name);

	struct order *order = !err->reason || is_rejection(err) ? make_order(proposal) : NULL;

	if (order && err->reason)
		order_set_refusal(order, err);
	proposal->proposer.done(proposal->proposer.context, proposal->workspace, order, err);
	pulls_tidy(proposal->pulls);
}

static void finish(struct proposal *proposal)
{
	if (!proposal->proposer.done && !proposal->cancelled) {
		proposal->parked = true;
		evtimer_add(proposal->timer, &(struct timeval){.tv_sec = PARKED_SECONDS});
		return;
	}
	if (proposal->proposer.done)
		hand_over(proposal);
	proposal_free(proposal);
}

/* Fetching a large repository can take longer than an agent's client waits for a call. */
static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct proposal *proposal = argument;
	struct error err;

	if (proposal->parked) {
		proposal_free(proposal);
		return;
	}
	error_set(&err, REASON_BUSY,
	          "It is still being prepared, as a large repository takes a while. Call again "
	          "with the same arguments: that goes on from here.");
	proposal->proposer.done(proposal->proposer.context, proposal->workspace, NULL, &err);
	proposal->proposer.done = NULL;
}

/* Goes on from a step that is over. */
static void proceed(void *argument)
{
	struct proposal *proposal = argument;

	if (proposal->cancelled)
		error_set(&proposal->error, REASON_CANCELLED,
		          "Interrupted, and nothing was proposed. Ask again.");
	if (!proposal->error.reason)
		proposal->next(proposal);
	else
		finish(proposal);
}

static void proceed_soon(struct proposal *proposal, void (*next)(struct proposal *proposal))
{
	proposal->next = next;
	work_post(proposal->pulls->work, proceed, proposal);
}

static void on_worker(struct proposal *proposal, void (*task)(void *proposal),
                      void (*next)(struct proposal *proposal))
{
	proposal->next = next;
	work_start(proposal->pulls->work, task, proceed, proposal);
}

struct reading {
	struct proposal *proposal;
	void (*over)(struct job *job, const struct ssh_result *result);
};

static void on_recorded(void *argument, const struct submission *submission,
                        const struct approval *approval UNUSED)
{
	const struct reading *reading = argument;
	struct job *job = reading->proposal->job = submission->jobs[0];

	job->over = reading->over;
	job->context = reading->proposal;
}

static void in_workspace(struct proposal *proposal, struct order *order,
                         void (*over)(struct job *job, const struct ssh_result *result))
{
	if (!submit_one(proposal->pulls->approvals, proposal->proposer.actor, order,
	                proposal->workspace, on_recorded, &(struct reading){proposal, over},
	                &proposal->error))
		finish(proposal);
}

static bool changes_text(const json_t *object)
{
	return field_given(object, "title") || field_given(object, "description") ||
	       field_given(object, "draft");
}

/* An update of the words can do without commits, unless it insists on them. */
static bool commits_are_optional(const struct proposal *proposal)
{
	return proposal->proposer.is_update && !field_bool(proposal->proposer.params, "push") &&
	       (changes_text(proposal->terms) || changes_text(proposal->proposer.params));
}

/* On a worker. */
static bool annotate(struct proposal *proposal, const json_t *review)
{
	json_t *warnings =
		warnings_find(proposal->masks, proposal->terms, review, &proposal->error);
	struct references references = {0};
	const json_t *commit;
	size_t i;

	if (!warnings)
		return false;
	references_find(&references, term(proposal, "title"));
	references_find(&references, term(proposal, "description"));
	json_array_foreach (json_object_get(review, "commits"), i, commit) {
		struct buf message = {0};

		field_bytes(commit, "message", &message);
		references_find(&references, message.data);
		buf_free(&message);
	}
	set_list(proposal->terms, "closes", &references.closes);
	set_list(proposal->terms, "mentions", &references.mentions);
	json_object_set_new(proposal->terms, "warnings", warnings);
	references_clear(&references);
	return true;
}

/* Our own record must say so: a branch is not ours for being at our commit. */
static bool was_pushed_by_us(const struct proposal *proposal)
{
	return field_is(proposal->terms, "commit", proposal->tip) && proposal->pull &&
	       strlist_has(&proposal->pull->sent, proposal->tip);
}

static void inspect(void *argument)
{
	struct proposal *proposal = argument;
	const struct pulls *pulls = proposal->pulls;
	struct error *err = &proposal->error, unrevoked; /* that token can only read */
	struct git_change change = {.bundle = proposal->parcel.bundle.text,
	                            .commit = term(proposal, "commit"),
	                            .base = term(proposal, "base"),
	                            .branch = term(proposal, "branch"),
	                            .previous = term(proposal, "previous"),
	                            .resumed = was_pushed_by_us(proposal)};
	struct forge_session session;
	json_t *review = NULL;

	if (!parcel_add_bundle(&proposal->parcel, pulls->spool, proposal->bundle.data,
	                       proposal->bundle.len, err))
		return;
	buf_free(&proposal->bundle);
	if (login_open(&proposal->login, FORGE_READ, proposal->cancel_fd, &session, err))
		review = git_inspect(&session, &pulls->place, &change, MOST_REVIEWED_BYTES, err);
	forge_close(&session, &unrevoked);
	if (review && parcel_add_review(&proposal->parcel, pulls->spool, review, err)) {
		set_text(proposal->terms, "base_commit", field_text(review, "base_commit"));
		if (annotate(proposal, review))
			err->reason = REASON_NONE;
	}
	json_decref(review);
}

static void start_inspecting(struct proposal *proposal)
{
	on_worker(proposal, inspect, finish);
}

static void annotate_text(void *proposal)
{
	annotate(proposal, NULL);
}

static void finish_without_commits(struct proposal *proposal)
{
	json_object_del(proposal->terms, "previous");
	if (changes_text(proposal->terms)) {
		on_worker(proposal, annotate_text, finish);
		return;
	}
	error_set(&proposal->error, REASON_INVALID,
	          "%s is like that already, so there is nothing new. Give another title, "
	          "description or draft, or push a commit.",
	          term(proposal, "url"));
	finish(proposal);
}

static void on_bundled(struct job *job, const struct ssh_result *result UNUSED)
{
	struct proposal *proposal = job->context;
	struct error *err = &proposal->error;
	char *commit = NULL;
	enum bundling outcome = clone_take_bundle(job, &commit, &proposal->bundle, err);

	proposal->job = NULL;
	if (outcome == BUNDLE_MADE)
		set_text(proposal->terms, "commit", commit);
	if (outcome == BUNDLE_MADE && field_is(proposal->terms, "previous", commit))
		json_object_del(proposal->terms, "previous");
	if (outcome == BUNDLE_NOT_NEEDED && commits_are_optional(proposal))
		err->reason = REASON_NONE;
	if (outcome == BUNDLE_FAILED && commits_are_optional(proposal))
		error_set(err, err->reason, "%s With push false, only the words change.",
		          err->message);
	free(commit);
	proceed_soon(proposal, outcome == BUNDLE_MADE ? start_inspecting : finish_without_commits);
}

static void start_bundling(struct proposal *proposal)
{
	/* What an interrupted proposal pushed is bundled again, since it may be all there is. */
	struct bundle_range range = {.branch = term(proposal, "branch"),
	                             .base = term(proposal, "base"),
	                             .base_tip = proposal->base_tip,
	                             .previous =
	                                     proposal->proposer.is_update ? proposal->tip : NULL};

	if (proposal->tip[0])
		set_text(proposal->terms, "previous", proposal->tip);
	in_workspace(proposal, clone_bundle_order(&proposal->clone, &range), on_bundled);
}

static bool wants_commits(const struct proposal *proposal)
{
	return !json_is_false(json_object_get(proposal->proposer.params, "push"));
}

static void judge_branch(struct proposal *proposal)
{
	if (!check_branch(proposal))
		finish(proposal);
	else if (proposal->clone.directory && wants_commits(proposal))
		start_bundling(proposal);
	else
		finish_without_commits(proposal);
}

static bool find_base(struct proposal *proposal, struct forge_session *session, struct error *err)
{
	char *base = xstrdup(proposal->proposer.is_update ? proposal->news.base
	                                                  : term(proposal, "base"));
	bool ok = false;

	if (!base)
		base = forge_default_branch(session, err);
	if (!base)
		return false;
	if (!forge_branch_tip(session, base, proposal->base_tip, err))
		goto out;
	if (!proposal->base_tip[0]) {
		error_set(err, REASON_NOT_FOUND,
		          "%s has no branch %s to be the base. Give one that it has.",
		          session->repository, base);
		goto out;
	}
	set_text(proposal->terms, "base", base);
	ok = true;
out:
	free(base);
	return ok;
}

static void ask_forge(void *argument)
{
	struct proposal *proposal = argument;
	struct error *err = &proposal->error, unrevoked; /* that token can only read */
	int64_t number = proposal->pull ? proposal->pull->number : 0;
	struct forge_session session;

	if (!login_open(&proposal->login, FORGE_READ, proposal->cancel_fd, &session, err))
		goto out;
	if (number && !forge_pull_get(&session, number, &proposal->news, err))
		goto out;
	if (!find_base(proposal, &session, err))
		goto out;
	if (forge_branch_tip(&session, term(proposal, "branch"), proposal->tip, err))
		err->reason = REASON_NONE;
out:
	forge_close(&session, &unrevoked);
}

static void choose(struct proposal *proposal)
{
	if (check_destination(proposal))
		on_worker(proposal, ask_forge, judge_branch);
	else
		finish(proposal);
}

static bool names_its_pull_request(const struct proposal *proposal)
{
	return proposal->proposer.is_update && param(proposal, "repository") &&
	       (param(proposal, "branch") || field_given(proposal->terms, "number"));
}

static void on_located(struct job *job, const struct ssh_result *result UNUSED)
{
	struct proposal *proposal = job->context;
	struct error *err = &proposal->error;

	proposal->job = NULL;
	if (!clone_read(&proposal->clone, job, err) && err->reason == REASON_NOT_FOUND &&
	    names_its_pull_request(proposal) && !param(proposal, "directory") &&
	    !field_bool(proposal->proposer.params, "push"))
		err->reason = REASON_NONE;
	proceed_soon(proposal, choose);
}

static void locate(struct proposal *proposal)
{
	if (names_its_pull_request(proposal) && !wants_commits(proposal))
		choose(proposal);
	else
		in_workspace(proposal, clone_locate_order(param(proposal, "directory")),
		             on_located);
}

/* Asked now, so that a caller whom the gate will refuse sets nothing in motion. */
static bool gate_would_hold(struct proposal *proposal)
{
	struct order *order = make_order(proposal);
	struct gate_question question = inventory_question(
		proposal->pulls->inventory, proposal->proposer.actor, order, proposal->workspace);
	struct error why;
	bool held = gate_decide(&question, &why) == GATE_HOLD;

	if (!held)
		proposal->error = why;
	order_free(order);
	return held;
}

static bool has_room(const struct pulls *pulls, const struct actor *actor, struct error *err)
{
	const struct proposal *other;
	int count = 0;

	LIST_FOREACH (other, &pulls->proposals, link)
		count += text_equal(other->proposer.actor->user, actor->user) &&
		         text_equal(other->proposer.actor->on_behalf_of, actor->on_behalf_of);
	if (count >= MOST_AT_ONCE)
		return failure(err, REASON_BUSY,
		               "%d of your proposals are being prepared, which is the limit. Wait "
		               "for one.",
		               MOST_AT_ONCE);
	return true;
}

static struct proposal *proposal_new(struct pulls *pulls, const struct proposer *proposer,
                                     const struct visibility *visibility)
{
	struct proposal *proposal = xmalloc(sizeof(*proposal));

	*proposal = (struct proposal){
		.pulls = pulls,
		.proposer = {.actor = &proposal->actor,
	                     .params = json_incref(proposer->params),
	                     .is_update = proposer->is_update},
		.actor = actor_copy(proposer->actor),
		.workspace = xstrdup(proposer->workspace),
		.timer = evtimer_new(pulls->base, on_timer, proposal),
		.terms = json_pack("{ss}", "action", proposer->is_update ? "update" : "propose"),
		.masks = mask_spec_hold(masks_site(pulls->inventory->masks)),
		.cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	LIST_INSERT_HEAD(&pulls->proposals, proposal, link);
	if (proposal->cancel_fd < 0)
		error_set(&proposal->error, REASON_BUSY,
		          "The service can't start more work: %s. Try again shortly.",
		          strerror(errno));
	else if (gate_would_hold(proposal))
		check_request(proposal, visibility);
	proceed_soon(proposal, locate);
	return proposal;
}

static struct proposal *find_uncollected(const struct pulls *pulls, const struct proposer *proposer)
{
	struct proposal *other;

	LIST_FOREACH (other, &pulls->proposals, link)
		if (!other->proposer.done && !other->cancelled &&
		    other->proposer.is_update == proposer->is_update &&
		    text_equal(other->workspace, proposer->workspace) &&
		    json_equal(other->proposer.params, proposer->params))
			break;
	return other;
}

static void unpark(struct proposal *proposal)
{
	evtimer_del(proposal->timer);
	proposal->parked = false;
	proceed_soon(proposal, finish);
}

struct proposal *proposal_start(struct pulls *pulls, const struct proposer *proposer,
                                const struct visibility *visibility, struct error *err)
{
	struct proposal *proposal = find_uncollected(pulls, proposer);
	int64_t ms = field_int(proposer->params, "patience_ms", 0);

	if (!proposal && !has_room(pulls, proposer->actor, err))
		return NULL;
	if (!proposal)
		proposal = proposal_new(pulls, proposer, visibility);
	proposal->proposer.done = proposer->done;
	proposal->proposer.context = proposer->context;
	if (proposal->parked)
		unpark(proposal);
	else if (ms > 0 && ms < INT32_MAX)
		evtimer_add(proposal->timer, (&(struct timeval){ms / 1000, ms % 1000 * 1000}));
	return proposal;
}

void proposal_cancel(struct proposal *proposal)
{
	struct error why;

	proposal->cancelled = true;
	eventfd_write(proposal->cancel_fd, 1);
	error_set(&why, REASON_CANCELLED, "Cancelled with its proposal.");
	if (proposal->job)
		job_stop(proposal->job, &why);
	if (proposal->parked)
		unpark(proposal);
}

void proposals_cancel_all(struct pulls *pulls)
{
	struct proposal *proposal;

	LIST_FOREACH (proposal, &pulls->proposals, link)
		proposal_cancel(proposal);
}
