#include "helpers/http/pulls.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "protocol/catalog/request.h"

#define HEADS "refs/heads/"

enum {
	PAGE_SIZE = 50,
	/* Gitea can't filter by head. One that was closed during a retry is among the latest. */
	CLOSED_LOOKED_AT = 200,
};

static bool on_gitea(const struct api *api)
{
	return api->kind == FORGE_GITEA;
}

bool api_default_branch(struct api *api, struct buf *out, struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "name the default branch"};

	if (!api_send(api, &call, err, "%s/repos/%s", api->url, api->repository))
		return false;
	if (!field_text(api->reply, "default_branch"))
		return api_misfit(api, err);
	buf_adds(out, field_text(api->reply, "default_branch"));
	return branch_check(buf_str(out), err);
}

/* Both forges list every reference whose name starts with the one asked for. */
static bool read_tip(const struct api *api, const char *branch, struct buf *out, struct error *err)
{
	const json_t *reply = api->reply;
	bool listed = json_is_array(reply);

	if (!listed && !field_text(reply, "ref"))
		return api_misfit(api, err);
	for (size_t i = 0; i < (listed ? json_array_size(reply) : 1); i++) {
		const json_t *entry = listed ? json_array_get(reply, i) : reply;
		const char *ref = field_text_or(entry, "ref", "");

		if (text_starts_with(ref, HEADS) && text_equal(ref + strlen(HEADS), branch)) {
			buf_adds(out, field_text_or(json_object_get(entry, "object"), "sha", ""));
			return commit_check(buf_str(out), err);
		}
	}
	return true;
}

bool api_branch_tip(struct api *api, const char *branch, struct buf *out, struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "show where a branch is"};

	if (api_send(api, &call, err, "%s/repos/%s/git/%s/heads/%s", api->url, api->repository,
	             on_gitea(api) ? "refs" : "matching-refs", branch))
		return read_tip(api, branch, out, err);
	if (api->status != 404 || !on_gitea(api))
		return false;
	/* Gitea says the same of a missing reference as of a missing repository. */
	return api_send(api, &call, err, "%s/repos/%s", api->url, api->repository);
}

/* A fork's branch gets its repository in front, so that it never passes for one of ours. */
static char *head_name(const struct api *api, const json_t *head)
{
	const char *repository = field_text_or(json_object_get(head, "repo"), "full_name", "");
	/* Once a branch is deleted, only Gitea's label keeps its name. */
	const char *name = field_text_or(head, on_gitea(api) ? "label" : "ref", "");

	return strcasecmp(repository, api->repository) == 0 ? xstrdup(name)
	                                                    : xasprintf("%s:%s", repository, name);
}

static enum pull_state state_of(const json_t *object)
{
	if (field_is(object, "state", "open"))
		return PULL_OPEN;
	return field_given(object, "merged_at") ? PULL_MERGED : PULL_CLOSED;
}

static bool read_pull(const struct api *api, const json_t *object, struct forge_pull *pull,
                      struct error *err)
{
	const json_t *head = json_object_get(object, "head");
	const char *title = field_text(object, "title"), *url = field_text(object, "html_url");
	int64_t number = field_int(object, "number", 0);

	forge_pull_clear(pull);
	if (number <= 0 || !title || !url || !field_text(object, "state"))
		return api_misfit(api, err);

	size_t mark = on_gitea(api) ? draft_mark_length(title) : 0;

	*pull = (struct forge_pull){
		.number = number,
		.url = xstrdup(url),
		.title = xstrdup(title + mark),
		.body = xstrdup(field_text_or(object, "body", "")),
		.head = head_name(api, head),
		.base = xstrdup(field_text_or(json_object_get(object, "base"), "ref", "")),
		.node_id = xstrdup(field_text_or(object, "node_id", "")),
		.state = state_of(object),
		.draft = field_given(object, "draft") ? field_bool(object, "draft") : mark > 0,
	};
	return true;
}

bool api_pull_get(struct api *api, int64_t number, struct forge_pull *pull, struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "show the pull request"};

	if (!api_send(api, &call, err, "%s/repos/%s/pulls/%" PRId64, api->url, api->repository,
	              number))
		return false;
	if (field_int(api->reply, "number", 0) != number)
		return api_misfit(api, err);
	return read_pull(api, api->reply, pull, err);
}

/* Leaves pull empty unless object is the one sought. */
static bool consider(struct api *api, const struct pull_search *search, bool closed,
                     const json_t *object, struct forge_pull *pull, struct error *err)
{
	if (!read_pull(api, object, pull, err))
		return false;

	bool is_marked = search->mark && strstr(pull->body, search->mark);
	bool is_in_the_way = !closed && text_equal(pull->base, search->base);

	if (!(is_marked || is_in_the_way) || !text_equal(pull->head, search->head))
		forge_pull_clear(pull);
	return true;
}

/* Not by base, which a person may have changed. */
static char *search_query(const struct api *api, const struct pull_search *search, bool closed)
{
	struct buf query = {0};

	buf_addf(&query, "state=%s", closed ? "closed" : "open");
	if (on_gitea(api)) {
		buf_addf(&query, "&sort=%s&limit=%d", closed ? "recentupdate" : "oldest",
		         PAGE_SIZE);
	} else {
		buf_addf(&query, "&per_page=%d&head=%.*s:", PAGE_SIZE,
		         (int)strcspn(api->repository, "/"), api->repository);
		percent_encode(&query, search->head);
	}
	return buf_take(&query);
}

static bool seek(struct api *api, const struct pull_search *search, bool closed,
                 struct forge_pull *pull, struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "list the pull requests"};
	char *query = search_query(api, search, closed);
	bool ok = true, more = true;

	for (size_t page = 1, seen = 0; ok && more && !pull->number; page++) {
		ok = api_send(api, &call, err, "%s/repos/%s/pulls?%s&page=%zu", api->url,
		              api->repository, query, page);
		if (ok && !json_is_array(api->reply))
			ok = api_misfit(api, err);

		size_t count = json_array_size(api->reply);

		for (size_t i = 0; ok && i < count && !pull->number; i++)
			ok = consider(api, search, closed, json_array_get(api->reply, i), pull,
			              err);
		seen += count;
		/* A Gitea may be set to give shorter pages than were asked for. */
		more = count >= (on_gitea(api) ? 1 : PAGE_SIZE) &&
		       (!closed || seen < CLOSED_LOOKED_AT);
	}
	free(query);
	return ok;
}

bool api_pull_find(struct api *api, const struct pull_search *search, struct forge_pull *pull,
                   struct error *err)
{
	if (!seek(api, search, false, pull, err))
		return false;
	if (pull->number || !search->mark)
		return true;
	return seek(api, search, true, pull, err);
}

static void set_title(const struct api *api, json_t *object, const char *title, bool draft)
{
	char *marked = xasprintf("%s%s", on_gitea(api) && draft ? "WIP: " : "", title);

	set_text(object, "title", marked);
	free(marked);
}

static bool create(struct api *api, const char *head, const char *base,
                   const struct pull_text *text, struct forge_pull *pull, struct error *err)
{
	struct api_call call = {
		.method = "POST",
		.doing = "open a pull request",
		.body = json_pack("{ss ss ss}", "head", head, "base", base, "body",
	                          text->body ? text->body : ""),
	};

	set_title(api, call.body, text->title, text->draft == DRAFT_YES);
	if (!on_gitea(api))
		set_bool(call.body, "draft", text->draft == DRAFT_YES);
	if (!api_send(api, &call, err, "%s/repos/%s/pulls", api->url, api->repository))
		return false;
	return read_pull(api, api->reply, pull, err);
}

bool api_pull_open(struct api *api, const struct pull_search *search, const struct pull_text *text,
                   struct forge_pull *pull, struct error *err)
{
	struct pull_search any = {search->head, search->base, NULL};
	struct error ignored;

	if (!api_pull_find(api, search, pull, err))
		return false;
	if (pull->number)
		return true;
	if (create(api, search->head, search->base, text, pull, err))
		return true;
	/* Whether it was refused as a duplicate or the answer was lost, it is there to be found. */
	api_pull_find(api, &any, pull, &ignored);
	return pull->number != 0;
}

static bool edit(struct api *api, const struct pull_text *text, bool draft, struct forge_pull *pull,
                 struct error *err)
{
	struct api_call call = {
		.method = "PATCH", .doing = "change the pull request", .body = json_object()};

	if (text->title || (on_gitea(api) && draft != pull->draft))
		set_title(api, call.body, text->title ? text->title : pull->title, draft);
	if (text->body)
		set_text(call.body, "body", text->body);
	if (!json_object_size(call.body)) {
		json_decref(call.body);
		return true;
	}
	if (!api_send(api, &call, err, "%s/repos/%s/pulls/%" PRId64, api->url, api->repository,
	              pull->number))
		return false;
	return read_pull(api, api->reply, pull, err);
}

/* GitHub's REST API can't do this. */
static bool switch_draft(struct api *api, bool draft, struct forge_pull *pull, struct error *err)
{
	const char *url = api->url;
	const char *name = draft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview";
	char *query = xasprintf("mutation($id: ID!) { %s(input: {pullRequestId: $id}) { "
	                        "pullRequest { isDraft } } }",
	                        name);
	struct api_call call = {
		.method = "POST",
		.doing = "change the draft state",
		.body = json_pack("{ss s{ss}}", "query", query, "variables", "id", pull->node_id),
	};
	/* Enterprise Server has it at /api/graphql, beside /api/v3. */
	size_t root = strlen(url) - (text_matches("*/api/v3", url, false) ? strlen("/v3") : 0);
	int now = 0;

	free(query);
	if (!api_send(api, &call, err, "%.*s/graphql", (int)root, url))
		return false;

	const json_t *refusal = json_array_get(json_object_get(api->reply, "errors"), 0);

	if (refusal) {
		error_set(
			err,
			field_is(refusal, "type", "FORBIDDEN") ? REASON_AUTH_FAILED : REASON_FAILED,
			"GitHub would not change the draft state (%s). Change it at %s.",
			clip(field_text_or(refusal, "message", "no reason given"), 300), pull->url);
		error_conceal(err, buf_str(&api->token));
		return false;
	}
	if (json_unpack(api->reply, "{s{s{s{sb}}}}", "data", name, "pullRequest", "isDraft", &now))
		return api_misfit(api, err);
	pull->draft = now;
	return true;
}

bool api_pull_update(struct api *api, int64_t number, const struct pull_text *text,
                     struct forge_pull *pull, struct error *err)
{
	if (!api_pull_get(api, number, pull, err))
		return false;
	if (pull->state != PULL_OPEN)
		return failure(err, REASON_INVALID, "%s has been %s. Propose a new pull request.",
		               pull->url, pull->state == PULL_MERGED ? "merged" : "closed");

	bool draft = text->draft == DRAFT_KEEP ? pull->draft : text->draft == DRAFT_YES;

	if (!edit(api, text, draft, pull, err))
		return false;
	if (!on_gitea(api) && draft != pull->draft && !switch_draft(api, draft, pull, err))
		return false;
	if (draft != pull->draft)
		return failure(err, REASON_FAILED,
		               "The forge did not change the draft state; a Gitea may be set to "
		               "another mark than \"WIP:\". Change it at %s.",
		               pull->url);
	return true;
}
