#include "service/handle_pull.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "pull/fixes.h"
#include "pull/proposal.h"
#include "service/handle_workspace.h"
#include "service/handlers.h"
#include "service/session.h"
#include "service/watch.h"

enum {
	MOST_LISTED_WITH_A_RUN = 100
};

static void on_prepared(void *argument, const char *workspace, struct order *order,
                        const struct error *mishap)
{
	struct call *call = argument;
	struct strlist targets = {0};
	struct error err = *mishap;

	call->data = NULL;
	call->on_abort = NULL;
	strlist_add(&targets, workspace);
	if (!order || !submit(call->service->executor, &call->session->actor, order, &targets,
	                      watch_lineup, call, &err))
		call_fail(call, &err);
	strlist_free(&targets);
}

/* Without the id of its run, nobody would be left to follow the request. */
static void on_abort(struct call *call, bool interrupt UNUSED)
{
	proposal_cancel(call->data);
}

static void propose(struct call *call, struct box *box)
{
	/* An update may change only the words, and need no commits. */
	if (!text_equal(call->method, "pulls.update") && call_fail_if_workspace_lost(call, box))
		return;

	char *workspace = xasprintf(BOX_PREFIX "%s", box->name);
	struct proposer proposer = {.actor = &call->session->actor,
	                            .params = call->params,
	                            .workspace = workspace,
	                            .is_update = text_equal(call->method, "pulls.update"),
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

void handle_pulls_propose(struct call *call)
{
	call_in_workspace(call, propose);
}

static json_t *visible_pulls(const struct call *call, struct pull_filter filter, size_t limit,
                             struct error *err)
{
	struct visibility visibility;

	call_visibility(call, &visibility);
	filter.visibility = &visibility;

	json_t *pulls = store_pulls_list(call->service->store, &filter, limit, err);

	visibility_clear(&visibility);
	return pulls;
}

void handle_pulls_list(struct call *call)
{
	const char *named = field_text(call->params, "fixes");
	int64_t asked = field_int(call->params, "limit", 0);
	size_t limit = asked > 0 && asked < INT32_MAX ? (size_t)asked : INT32_MAX;
	struct error err;
	char *fix = named ? fix_parse(named, &err) : NULL;
	struct pull_filter filter = {.repository = field_text(call->params, "repository"),
	                             .fixes = fix};
	bool ok = (!named || fix) &&
	          (asked >= 0 || failure(&err, REASON_INVALID, "limit can't be negative."));
	json_t *pulls = ok ? visible_pulls(call, filter, limit + 1, &err) : NULL;

	for (size_t i = 0; i < json_array_size(pulls) && i < limit; i++)
		call_item(call, json_incref(json_array_get(pulls, i)));
	call_end(call, pulls ? json_pack("{sb}", "more", json_array_size(pulls) > limit) : NULL,
	         &err);
	json_decref(pulls);
	free(fix);
}

void handle_pulls_get(struct call *call)
{
	const char *name = field_text(call->params, "name");
	struct error err;
	json_t *pulls = visible_pulls(call, (struct pull_filter){.name = name}, 2, &err);
	json_t *pull = json_array_get(pulls, 0), *other = json_array_get(pulls, 1);

	if (other && !field_is(other, "forge", field_text(pull, "forge"))) {
		error_set(&err, REASON_INVALID,
		          "Several forges have %.200s. Give its link: %s or %s", name,
		          field_text_or(pull, "url", "none yet"),
		          field_text_or(other, "url", "none yet"));
		pull = NULL;
	} else if (pulls && !pull) {
		error_set(&err, REASON_NOT_FOUND,
		          "There is no pull request %.200s that you may see. `sandboxvm pr list` "
		          "shows their names.",
		          name);
	}
	call_end(call, json_incref(pull), &err);
	json_decref(pulls);
}

bool add_pulls_of_run(json_t *object, const struct call *call, const struct run *run,
                      struct error *err)
{
	char *fix = xasprintf("run:%" PRId64, run->id);
	json_t *fixing = visible_pulls(call, (struct pull_filter){.fixes = fix},
	                               MOST_LISTED_WITH_A_RUN, err);
	json_t *made =
		run->approval ? visible_pulls(call, (struct pull_filter){.approval = run->approval},
	                                      1, err)
			      : json_array();
	bool ok = fixing && made;

	if (json_array_size(fixing))
		json_object_set(object, "pull_requests", fixing);
	if (json_array_size(made))
		json_object_set(object, "pull_request", json_array_get(made, 0));
	json_decref(fixing);
	json_decref(made);
	free(fix);
	return ok;
}
