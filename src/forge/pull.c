#include "forge/pull.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "base/text.h"
#include "forge/api.h"
#include "protocol/catalog/request.h"

enum {
	PAGE_SIZE = 50,
	/* Gitea can't filter by head. One that was closed during a retry is among the latest. */
	CLOSED_LOOKED_AT = 200,
};

void forge_pull_clear(struct forge_pull *pull)
{
	free(pull->url);
	free(pull->title);
	free(pull->body);
	free(pull->head);
	free(pull->base);
	free(pull->node_id);
	memset(pull, 0, sizeof(*pull));
}

static bool on_gitea(const struct forge_session *session)
{
	return session->forge->kind == FORGE_GITEA;
}

/* On Gitea, a title's first word makes a pull request a draft. */
static size_t draft_mark_length(const char *title)
{
	size_t len = strncasecmp(title, "WIP:", 4) == 0    ? 4
	             : strncasecmp(title, "[WIP]", 5) == 0 ? 5
	                                                   : 0;

	return len ? len + strspn(title + len, " ") : 0;
}

bool pull_text_check(enum forge_kind kind, const struct pull_text *text, struct error *err)
{
	const char *title = text->title, *body = text->body;

	if (title && (!title[strspn(title, " ")] || strpbrk(title, "\t\r\n") ||
	              strlen(title) > MAX_PULL_TITLE_BYTES || !utf8_valid(title, strlen(title))))
		return failure(
			err, REASON_INVALID,
			"A title must be one line of text, of 1 to %d bytes. Put the rest in "
			"the description.",
			MAX_PULL_TITLE_BYTES);
	if (title && kind == FORGE_GITEA && draft_mark_length(title + strspn(title, " ")))
		return failure(
			err, REASON_INVALID,
			"Gitea takes a title that starts with WIP for a draft. Leave that out, "
			"and ask for a draft instead.");
	return !body || (strlen(body) <= MAX_PULL_BODY_BYTES && utf8_valid(body, strlen(body))) ||
	       failure(err, REASON_INVALID,
	               "A description must be UTF-8 text of at most %d bytes. Shorten it.",
	               MAX_PULL_BODY_BYTES);
}

char *forge_default_branch(struct forge_session *session, struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "name the default branch"};
	bool ok = api_send(session, &call, err, "%s/repos/%s", session->forge->api_url,
	                   session->repository);
	const char *name = field_text(call.reply, "default_branch");
	char *branch = NULL;

	if (ok && (name ? branch_check(name, err) : api_misfit(session, err)))
		branch = xstrdup(name);
	api_call_clear(&call);
	return branch;
}

/* Both forges list every reference whose name starts with the one asked for. */
static bool ref_tip(struct forge_session *session, const char *ref, char tip[COMMIT_ID_LEN + 1],
                    struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "show where a branch is"};
	bool ok = api_send(session, &call, err, "%s/repos/%s/git/%s/%s", session->forge->api_url,
	                   session->repository, on_gitea(session) ? "refs" : "matching-refs",
	                   ref + strlen("refs/"));
	bool listed = json_is_array(call.reply);

	*tip = '\0';
	ok = ok && (listed || field_text(call.reply, "ref") || api_misfit(session, err));
	for (size_t i = 0; ok && i < (listed ? json_array_size(call.reply) : 1); i++) {
		const json_t *entry = listed ? json_array_get(call.reply, i) : call.reply;
		const char *id = field_text_or(json_object_get(entry, "object"), "sha", "");

		if (field_is(entry, "ref", ref) && (ok = commit_check(id, err)))
			snprintf(tip, COMMIT_ID_LEN + 1, "%s", id);
	}
	/* Gitea says the same of a missing reference as of a missing repository. */
	if (call.status == 404 && on_gitea(session))
		ok = api_send(session, &call, err, "%s/repos/%s", session->forge->api_url,
		              session->repository);
	api_call_clear(&call);
	return ok;
}

bool forge_branch_tip(struct forge_session *session, const char *branch,
                      char tip[COMMIT_ID_LEN + 1], struct error *err)
{
	char *ref = xasprintf("refs/heads/%s", branch);

	*tip = '\0';

	bool ok = branch_check(branch, err) && ref_tip(session, ref, tip, err);

	free(ref);
	return ok;
}

/* A fork's branch gets its repository in front, so that it never passes for one of ours. */
static char *head_name(const struct forge_session *session, const json_t *head)
{
	const char *repository = field_text_or(json_object_get(head, "repo"), "full_name", "");
	/* Once a branch is deleted, only Gitea's label keeps its name. */
	const char *name = field_text_or(head, on_gitea(session) ? "label" : "ref", "");

	return strcasecmp(repository, session->repository) == 0
	               ? xstrdup(name)
	               : xasprintf("%s:%s", repository, name);
}

static bool read_pull(const struct forge_session *session, const json_t *object,
                      struct forge_pull *pull, struct error *err)
{
	const json_t *head = json_object_get(object, "head");
	const char *title = field_text(object, "title"), *url = field_text(object, "html_url");
	int64_t number = field_int(object, "number", 0);

	forge_pull_clear(pull);
	if (number <= 0 || !title || !url || !field_text(object, "state"))
		return api_misfit(session, err);

	size_t mark = on_gitea(session) ? draft_mark_length(title) : 0;

	*pull = (struct forge_pull){
		.number = number,
		.url = xstrdup(url),
		.title = xstrdup(title + mark),
		.body = xstrdup(field_text_or(object, "body", "")),
		.head = head_name(session, head),
		.base = xstrdup(field_text_or(json_object_get(object, "base"), "ref", "")),
		.node_id = xstrdup(field_text_or(object, "node_id", "")),
		.state = field_is(object, "state", "open")  ? PULL_OPEN
	                 : field_given(object, "merged_at") ? PULL_MERGED
	                                                    : PULL_CLOSED,
		.draft = field_given(object, "draft") ? field_bool(object, "draft") : mark > 0,
	};
	return true;
}

bool forge_pull_get(struct forge_session *session, int64_t number, struct forge_pull *pull,
                    struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "show the pull request"};
	bool ok = api_send(session, &call, err, "%s/repos/%s/pulls/%" PRId64,
	                   session->forge->api_url, session->repository, number) &&
	          read_pull(session, call.reply, pull, err);

	api_call_clear(&call);
	return ok;
}

struct search {
	const char *head, *base, *mark;
	bool closed;
};

/* Leaves pull empty unless object is the one sought. */
static bool consider(struct forge_session *session, const struct search *search,
                     const json_t *object, struct forge_pull *pull, struct error *err)
{
	bool ok = read_pull(session, object, pull, err);
	bool is_marked = ok && search->mark && strstr(pull->body, search->mark);
	bool is_in_the_way = ok && !search->closed && text_equal(pull->base, search->base);

	if (!(is_marked || is_in_the_way) || !text_equal(pull->head, search->head))
		forge_pull_clear(pull);
	return ok;
}

/* Not by base, which a person may have changed. */
static char *search_query(const struct forge_session *session, const struct search *search)
{
	struct buf query = {0};

	buf_addf(&query, "state=%s", search->closed ? "closed" : "open");
	if (on_gitea(session)) {
		buf_addf(&query, "&sort=%s&limit=%d", search->closed ? "recentupdate" : "oldest",
		         PAGE_SIZE);
	} else {
		buf_addf(&query, "&per_page=%d&head=%.*s:", PAGE_SIZE,
		         (int)strcspn(session->repository, "/"), session->repository);
		percent_encode(&query, search->head);
	}
	return buf_take(&query);
}

static bool seek(struct forge_session *session, const struct search *search,
                 struct forge_pull *pull, struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "list the pull requests"};
	char *query = search_query(session, search);
	bool ok = true, more = true;

	for (size_t page = 1, seen = 0; ok && more && !pull->number; page++) {
		ok = api_send(session, &call, err, "%s/repos/%s/pulls?%s&page=%zu",
		              session->forge->api_url, session->repository, query, page) &&
		     (json_is_array(call.reply) || api_misfit(session, err));

		size_t count = json_array_size(call.reply);

		for (size_t i = 0; ok && i < count && !pull->number; i++)
			ok = consider(session, search, json_array_get(call.reply, i), pull, err);
		seen += count;
		/* A Gitea may be set to give shorter pages than were asked for. */
		more = count >= (on_gitea(session) ? 1 : PAGE_SIZE) &&
		       (!search->closed || seen < CLOSED_LOOKED_AT);
	}
	api_call_clear(&call);
	free(query);
	return ok;
}

bool forge_pull_find(struct forge_session *session, const char *head, const char *base,
                     const char *mark, struct forge_pull *pull, struct error *err)
{
	forge_pull_clear(pull);
	return branch_check(head, err) && branch_check(base, err) &&
	       seek(session, &(struct search){head, base, mark, false}, pull, err) &&
	       (pull->number || !mark ||
	        seek(session, &(struct search){head, base, mark, true}, pull, err));
}

static void set_title(const struct forge_session *session, json_t *object, const char *title,
                      bool draft)
{
	char *marked = xasprintf("%s%s", on_gitea(session) && draft ? "WIP: " : "", title);

	set_text(object, "title", marked);
	free(marked);
}

static bool create(struct forge_session *session, const char *head, const char *base,
                   const struct pull_text *text, struct forge_pull *pull, struct error *err)
{
	struct api_call call = {
		.method = "POST",
		.doing = "open a pull request",
		.body = json_pack("{ss ss ss}", "head", head, "base", base, "body",
	                          text->body ? text->body : ""),
	};

	set_title(session, call.body, text->title, text->draft == DRAFT_YES);
	if (!on_gitea(session))
		set_bool(call.body, "draft", text->draft == DRAFT_YES);

	bool ok = api_send(session, &call, err, "%s/repos/%s/pulls", session->forge->api_url,
	                   session->repository) &&
	          read_pull(session, call.reply, pull, err);

	api_call_clear(&call);
	return ok;
}

bool forge_pull_open(struct forge_session *session, const char *head, const char *base,
                     const char *mark, const struct pull_text *text, struct forge_pull *pull,
                     struct error *err)
{
	struct error ignored;

	if (!text->title)
		return failure(err, REASON_INVALID, "A pull request needs a title. Give it one.");
	if (!pull_text_check(session->forge->kind, text, err) ||
	    !forge_pull_find(session, head, base, mark, pull, err))
		return false;
	/* Whether it was refused as a duplicate or the answer was lost, it is there to be found. */
	return pull->number || create(session, head, base, text, pull, err) ||
	       (forge_pull_find(session, head, base, NULL, pull, &ignored) && pull->number);
}

static bool edit(struct forge_session *session, const struct pull_text *text, bool draft,
                 struct forge_pull *pull, struct error *err)
{
	struct api_call call = {
		.method = "PATCH", .doing = "change the pull request", .body = json_object()};

	if (text->title || (on_gitea(session) && draft != pull->draft))
		set_title(session, call.body, text->title ? text->title : pull->title, draft);
	if (text->body)
		set_text(call.body, "body", text->body);

	bool ok = !json_object_size(call.body) ||
	          (api_send(session, &call, err, "%s/repos/%s/pulls/%" PRId64,
	                    session->forge->api_url, session->repository, pull->number) &&
	           read_pull(session, call.reply, pull, err));

	api_call_clear(&call);
	return ok;
}

/* GitHub's REST API can't do this. */
static bool switch_draft(struct forge_session *session, bool draft, struct forge_pull *pull,
                         struct error *err)
{
	const char *api = session->forge->api_url;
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
	size_t root = strlen(api) - (text_matches("*/api/v3", api, false) ? strlen("/v3") : 0);
	bool ok = api_send(session, &call, err, "%.*s/graphql", (int)root, api);
	const json_t *refusal = json_array_get(json_object_get(call.reply, "errors"), 0);
	int now = 0;

	if (ok && refusal) {
		ok = failure(err,
		             field_is(refusal, "type", "FORBIDDEN") ? REASON_AUTH_FAILED
		                                                    : REASON_FAILED,
		             "GitHub would not change the draft state (%.300s). Change it at %s.",
		             field_text_or(refusal, "message", "no reason given"), pull->url);
		error_conceal(err, buf_str(&session->token));
	}
	ok = ok && (json_unpack(call.reply, "{s{s{s{sb}}}}", "data", name, "pullRequest", "isDraft",
	                        &now) == 0 ||
	            api_misfit(session, err));
	if (ok)
		pull->draft = now;
	api_call_clear(&call);
	free(query);
	return ok;
}

bool forge_pull_update(struct forge_session *session, int64_t number, const struct pull_text *text,
                       struct forge_pull *pull, struct error *err)
{
	if (!pull_text_check(session->forge->kind, text, err) ||
	    !forge_pull_get(session, number, pull, err))
		return false;
	if (pull->state != PULL_OPEN)
		return failure(err, REASON_INVALID, "%s has been %s. Propose a new pull request.",
		               pull->url, pull->state == PULL_MERGED ? "merged" : "closed");

	bool draft = text->draft == DRAFT_KEEP ? pull->draft : text->draft == DRAFT_YES;

	if (!edit(session, text, draft, pull, err) || (!on_gitea(session) && draft != pull->draft &&
	                                               !switch_draft(session, draft, pull, err)))
		return false;
	return draft == pull->draft || failure(err, REASON_FAILED,
	                                       "The forge did not change the draft state; a Gitea "
	                                       "may be set to another mark "
	                                       "than \"WIP:\". Change it at %s.",
	                                       pull->url);
}
