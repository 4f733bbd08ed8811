/* Requests about pull requests, and what other answers say of them. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "kinds/pull/fixes.h"
#include "kinds/pull/proposal.h"
#include "service/handlers.h"
#include "service/judging.h"
#include "service/pull_refresh.h"
#include "service/session.h"
#include "service/watch.h"

enum {
	MOST_LISTED_WITH_A_RUN = 100
};

struct pull_judging {
	struct judging judging;
	struct pulls *pulls;
	struct spool_hold hold;
};

static void release_commits(struct judging *judging)
{
	struct pull_judging *pull = (struct pull_judging *)judging;

	pulls_release(pull->pulls, &pull->hold);
}

static void submit_proposal(struct call *call, struct order *order, const char *workspace)
{
	static const struct judging_type type = {.judged = judging_submit,
	                                         .clear = release_commits};
	struct pull_judging *pull = xmalloc(sizeof(*pull));
	struct strlist targets = {0};

	pull->pulls = call->service->pulls;
	pulls_hold(pull->pulls, &pull->hold, order);
	strlist_add(&targets, workspace);
	judging_start(&pull->judging, &type, call, order, &targets);
	strlist_free(&targets);
}

static void on_prepared(void *argument, const char *workspace, struct order *order,
                        const struct error *err)
{
	struct call *call = argument;

	call->data = NULL;
	call->on_abort = NULL;
	if (order)
		submit_proposal(call, order, workspace);
	else
		call_fail(call, err);
}

/* Without the id of its run, nobody would be left to follow the request. */
static void on_abort(struct call *call, bool interrupt UNUSED)
{
	proposal_cancel(call->data);
}

static void start_proposal(struct call *call, struct box *box, bool is_update)
{
	char *workspace = xasprintf(BOX_PREFIX "%s", box->name);
	struct proposer proposer = {.actor = &call->session->actor,
	                            .params = call->params,
	                            .workspace = workspace,
	                            .is_update = is_update,
	                            .done = on_prepared,
	                            .context = call};
	struct visibility visibility;
	struct error err;

	call_visibility(call, &visibility);
	call->data = proposal_start(call->service->pulls, &proposer, &visibility, &err);
	if (call->data)
		call->on_abort = on_abort;
	else
		call_fail(call, &err);
	visibility_clear(&visibility);
	free(workspace);
}

static void propose(struct call *call, struct box *box)
{
	if (!call_fail_if_workspace_lost(call, box))
		start_proposal(call, box, false);
}

/* An update may change only the words, and need no commits. */
static void update(struct call *call, struct box *box)
{
	start_proposal(call, box, true);
}

void handle_pulls_propose(struct call *call)
{
	call_in_workspace(call, propose);
}

void handle_pulls_update(struct call *call)
{
	call_in_workspace(call, update);
}

static bool find_visible(const struct call *call, struct pull_filter filter, size_t limit,
                         struct pull_list *list, struct error *err)
{
	struct visibility visibility;

	call_visibility(call, &visibility);
	filter.visibility = &visibility;

	bool ok = store_pulls_list(call->service->store, &filter, limit, list, err);

	visibility_clear(&visibility);
	return ok;
}

static void send_list(struct call *call, json_t *pulls, json_t *reply)
{
	json_t *warnings = json_array(), *pull;
	struct strlist causes = {0};
	size_t i;

	json_array_foreach (pulls, i, pull) {
		call_item(call, json_incref(pull));
		if (field_bool(pull, "stale"))
			strlist_add_once(&causes, field_text(pull, "stale_why"));
	}
	for (i = 0; i < causes.len; i++)
		json_array_append_new(
			warnings, json_sprintf("A stale state is the last one that was seen. %s",
		                               causes.items[i]));
	strlist_free(&causes);
	json_object_set_new(reply, "warnings", warnings);
	call_reply(call, json_incref(reply));
}

/* The caller frees *fix either way. */
static bool read_list_params(const json_t *params, char **fix, struct error *err)
{
	const char *repository = field_text(params, "repository");

	if (field_given(params, "fixes")) {
		*fix = fix_parse(field_text(params, "fixes"), err);
		if (!*fix)
			return false;
	}
	if (field_int(params, "limit", 0) < 0)
		return failure(err, REASON_INVALID, "limit can't be negative.");
	if (!repository)
		return true;
	return repository_check(repository, err);
}

void handle_pulls_list(struct call *call)
{
	int64_t asked = field_int(call->params, "limit", 0);
	size_t limit = asked > 0 && asked < INT32_MAX ? (size_t)asked : INT32_MAX;
	struct pull_list list = {0};
	struct error err;
	char *fix = NULL;
	bool ok = read_list_params(call->params, &fix, &err);
	struct pull_filter filter = {.repository = field_text(call->params, "repository"),
	                             .fixes = fix};

	if (ok)
		ok = find_visible(call, filter, limit + 1, &list, &err);
	free(fix);
	if (!ok) {
		pull_list_free(&list);
		call_fail(call, &err);
		return;
	}

	bool more = list.len > limit;

	if (more)
		pull_free(list.items[--list.len]);
	pulls_refresh(call, list, json_pack("{sb}", "more", more), send_list);
}

static bool check_single(const struct pull_list *list, const char *name, struct error *err)
{
	if (!list->len)
		return failure(err, REASON_NOT_FOUND,
		               "There is no pull request %s that you may see. `sandboxvm pr list` "
		               "shows their names.",
		               clip(name, 200));

	const struct pull *first = list->items[0], *last = list->items[list->len - 1];

	if (text_equal(first->forge, last->forge))
		return true;
	return failure(err, REASON_INVALID, "Several forges have %s. Give its link: %s or %s",
	               clip(name, 200), first->url ? first->url : "none yet",
	               last->url ? last->url : "none yet");
}

static void send_first(struct call *call, json_t *pulls, json_t *context UNUSED)
{
	call_reply(call, json_incref(json_array_get(pulls, 0)));
}

void handle_pulls_get(struct call *call)
{
	const char *name = field_text(call->params, "name");
	struct pull_list list = {0};
	struct error err;

	if (!find_visible(call, (struct pull_filter){.name = name}, 2, &list, &err) ||
	    !check_single(&list, name, &err)) {
		pull_list_free(&list);
		call_fail(call, &err);
		return;
	}
	if (list.len > 1)
		pull_free(list.items[--list.len]);
	pulls_refresh(call, list, NULL, send_first);
}

/* The one that the run made comes first, and has its place in the run already. */
static void send_run(struct call *call, json_t *pulls, json_t *run)
{
	if (json_object_get(run, "pull_request")) {
		json_object_set(run, "pull_request", json_array_get(pulls, 0));
		json_array_remove(pulls, 0);
	}
	if (json_array_size(pulls))
		json_object_set(run, "pull_requests", pulls);
	call_reply(call, json_incref(run));
}

void reply_with_pulls_of_run(struct call *call, json_t *object, const struct run *run)
{
	char *fix = xasprintf("run:%" PRId64, run->id);
	struct pull_list list = {0};
	struct error err;
	bool ok = true;

	if (run->approval)
		ok = find_visible(call, (struct pull_filter){.approval = run->approval}, 1, &list,
		                  &err);
	if (list.len)
		json_object_set_new(object, "pull_request", json_null());
	if (ok)
		ok = find_visible(call, (struct pull_filter){.fixes = fix}, MOST_LISTED_WITH_A_RUN,
		                  &list, &err);
	if (ok) {
		pulls_refresh(call, list, object, send_run);
	} else {
		pull_list_free(&list);
		json_decref(object);
		call_fail(call, &err);
	}
	free(fix);
}
