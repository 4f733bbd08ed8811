/*
 * Calls a forge as a worker of the service does, for test_forge_*.py. It reads a JSON request,
 * and prints the outcome. Anything more on its input cancels.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "core/config/config.h"
#include "kinds/pull/forge_session.h"
#include "kinds/pull/git.h"

static json_t *describe_pull(const struct forge_pull *pull)
{
	static const char *const states[] = {"open", "closed", "merged"};

	return json_pack("{sI ss? ss? ss? ss? ss? ss sb}", "number", (json_int_t)pull->number,
	                 "url", pull->url, "title", pull->title, "body", pull->body, "head",
	                 pull->head, "base", pull->base, "state", states[pull->state], "draft",
	                 pull->draft);
}

static bool call_api(struct forge_session *session, const json_t *step, json_t *outcome,
                     struct error *err)
{
	const char *head = field_text(step, "branch"), *base = field_text(step, "base");
	const char *mark = field_text(step, "mark");
	int64_t number = field_int(step, "number", 0);
	struct pull_text text = {field_text(step, "title"), field_text(step, "body"), DRAFT_KEEP};
	struct forge_pull pull = {0};
	bool ok;

	if (field_given(step, "draft"))
		text.draft = field_bool(step, "draft") ? DRAFT_YES : DRAFT_NO;
	if (field_is(step, "do", "find"))
		ok = forge_pull_find(session, head, base, mark, &pull, err);
	else if (field_is(step, "do", "open"))
		ok = forge_pull_open(session, head, base, mark, &text, &pull, err);
	else if (field_is(step, "do", "update"))
		ok = forge_pull_update(session, number, &text, &pull, err);
	else
		ok = forge_pull_get(session, number, &pull, err);
	json_object_update_new(outcome, describe_pull(&pull));
	forge_pull_clear(&pull);
	return ok;
}

static bool call_git(struct forge_session *session, const json_t *step, json_t *outcome,
                     struct error *err)
{
	struct strlist secrets = {0};
	struct git_place place = {field_text(step, "scratch"), &secrets};
	struct git_change change = {
		.bundle = field_text(step, "bundle"),
		.commit = field_text(step, "commit"),
		.base = field_text(step, "base"),
		.branch = field_text(step, "branch"),
		.previous = field_text(step, "previous"),
		.resumed = field_bool(step, "resumed"),
	};
	struct git_pushed pushed;
	bool ok;

	field_list(step, "secrets", &secrets);
	if (field_is(step, "do", "push")) {
		ok = git_push(session, &place, &change, field_text(step, "base_commit"), &pushed,
		              err);
		set_text(outcome, "remote", pushed.known ? pushed.remote : NULL);
		set_bool(outcome, "already", pushed.already);
		if (pushed.untried && !ok)
			set_bool(outcome, "untried", true);
	} else {
		size_t most = (size_t)field_int(step, "most_bytes", 1 << 20);

		ok = json_object_update_new(outcome,
		                            git_inspect(session, &place, &change, most, err)) == 0;
	}
	strlist_free(&secrets);
	return ok;
}

static bool call(struct forge_session *session, const json_t *step, json_t *outcome,
                 struct error *err)
{
	if (field_is(step, "do", "inspect") || field_is(step, "do", "push"))
		return call_git(session, step, outcome, err);
	if (field_is(step, "do", "tip")) {
		char tip[COMMIT_ID_LEN + 1];
		bool ok = forge_branch_tip(session, field_text(step, "branch"), tip, err);

		set_text(outcome, "tip", tip);
		return ok;
	}
	if (!field_is(step, "do", "default_branch"))
		return call_api(session, step, outcome, err);

	char *branch = forge_default_branch(session, err);
	bool ok = branch != NULL;

	set_text(outcome, "branch", branch);
	free(branch);
	return ok;
}

static bool visit(const struct config *config, const json_t *request, json_t *outcome,
                  struct error *err)
{
	struct forge_credential credential = {field_text(request, "app_id"),
	                                      field_text(request, "secret")};
	struct forge_session session = {
		.forge = &config_forges(config)->items[0],
		.repository = field_text(request, "repository"),
		.deadline_ms = clock_steady_ms() + field_int(request, "limit_ms", 300000),
		.cancel_fd = STDIN_FILENO,
	};
	enum forge_access access = field_is(request, "access", "write")  ? FORGE_WRITE
	                           : field_is(request, "access", "edit") ? FORGE_EDIT
	                                                                 : FORGE_READ;
	bool ok = forge_open(&session, &credential, access, err) &&
	          call(&session, request, outcome, err);
	struct error unrevoked;

	if (!forge_close(&session, &unrevoked))
		set_text(outcome, "unrevoked", unrevoked.message);
	return ok;
}

int main(void)
{
	json_t *request = json_loadfd(STDIN_FILENO, JSON_DISABLE_EOF_CHECK, NULL);
	json_t *outcome = json_object();
	struct error err;
	struct config *config = config_load(field_text_or(request, "config", ""), false, &err);

	if (!config || !visit(config, request, outcome, &err))
		json_object_update_new(outcome, error_to_json(&err));
	json_dumpf(outcome, stdout, 0);
	json_decref(outcome);
	json_decref(request);
	config_free(config);
	return 0;
}
