#include "kinds/pull/forge_session.h"

#include <stdio.h>
#include <string.h>

static bool start(struct forge_session *session, struct error *err)
{
	const struct forge *forge = session->forge;
	struct http_server server = {forge->api_url, forge->proxy ? forge->proxy : "",
	                             forge->ca_file};

	session->http = (struct http){.deadline = {session->deadline_ms, session->cancel_fd}};
	return http_start(&session->http, &server, err);
}

static bool ask(struct forge_session *session, const struct http_job *job,
                struct http_answer *answer, struct error *err)
{
	session->http.deadline = (struct deadline){session->deadline_ms, session->cancel_fd};
	return http_ask(&session->http, job, answer, err);
}

static struct http_job sign_in_job(const struct forge_session *session, const char *secret)
{
	return (struct http_job){
		.type = HTTP_FORGE,
		.forge = {.name = session->forge->name,
	                  .kind = session->forge->kind,
	                  .repository = session->repository,
	                  .has_credential = secret != NULL},
		.data = secret,
		.len = secret ? strlen(secret) : 0,
	};
}

bool forge_open(struct forge_session *session, const struct forge_credential *credential,
                enum forge_access access, struct error *err)
{
	const struct forge *forge = session->forge;
	struct http_job job = sign_in_job(session, credential->secret);
	struct http_answer answer;

	session->token = SECRET_BUF;
	if (!repository_check(session->repository, err))
		return false;
	if (access != FORGE_READ && !forge_admits(forge, session->repository, err))
		return false;
	if (access != FORGE_READ && !credential->secret)
		return failure(
			err, REASON_AUTH_FAILED,
			"The forge %s has no write credential. An administrator can add one: "
			"sandboxvm credential add NAME forge-write --forge %s",
			forge->name, forge->name);
	job.forge.access = access;
	job.forge.app_id = credential->secret ? credential->app_id : NULL;
	if (!start(session, err))
		return false;
	if (!ask(session, &job, &answer, err))
		return false;
	session->minted = answer.text != NULL;
	if (credential->secret)
		buf_adds(&session->token, session->minted ? answer.text : credential->secret);
	return true;
}

/* The helper that minted the token is gone. */
static bool revoke_anew(const struct forge_session *old, struct error *err)
{
	struct forge_session session = {
		.forge = old->forge,
		.repository = old->repository,
		.deadline_ms = deadline_within(NO_DEADLINE, TOKEN_GRACE_MS).at_ms,
		.cancel_fd = -1,
	};
	struct http_job job = sign_in_job(&session, old->token.data);
	struct http_answer answer;

	job.forge.only_revokes = true;

	bool ok = start(&session, err);

	if (ok)
		ok = ask(&session, &job, &answer, err);
	if (ok)
		ok = http_finish(&session.http, err);
	http_stop(&session.http);
	return ok;
}

bool forge_close(struct forge_session *session, struct error *err)
{
	struct error why;
	bool ok = true;

	if (session->minted)
		ok = http_finish(&session->http, &why);
	if (!ok && session->http.lost.reason)
		ok = revoke_anew(session, &why);
	http_stop(&session->http);
	session->minted = false;
	buf_free(&session->token);
	if (!ok)
		error_set(err, why.reason,
		          "A token for %s was not revoked, and expires within an hour. %s",
		          session->repository, why.message);
	return ok;
}

char *forge_default_branch(struct forge_session *session, struct error *err)
{
	struct http_answer answer;

	if (!ask(session, &(struct http_job){.type = HTTP_DEFAULT_BRANCH}, &answer, err))
		return NULL;
	return xstrdup(answer.text);
}

bool forge_branch_tip(struct forge_session *session, const char *branch,
                      char tip[COMMIT_ID_LEN + 1], struct error *err)
{
	struct http_job job = {.type = HTTP_BRANCH_TIP, .pull.head = branch};
	struct http_answer answer;

	*tip = '\0';
	if (!branch_check(branch, err))
		return false;
	if (!ask(session, &job, &answer, err))
		return false;
	snprintf(tip, COMMIT_ID_LEN + 1, "%s", answer.text);
	return true;
}

/* text may be NULL. */
static bool ask_for_pull(struct forge_session *session, struct http_job *job,
                         const struct pull_text *text, struct forge_pull *pull, struct error *err)
{
	struct http_answer answer;

	forge_pull_clear(pull);
	if (text) {
		if (!pull_text_check(session->forge->kind, text, err))
			return false;
		job->pull.title = text->title;
		job->pull.body = text->body;
		job->pull.draft = text->draft;
	}
	if (job->type == HTTP_PULL_FIND || job->type == HTTP_PULL_OPEN)
		if (!branch_check(job->pull.head, err) || !branch_check(job->pull.base, err))
			return false;
	if (!ask(session, job, &answer, err))
		return false;
	*pull = answer.pull;
	pull->url = xstrdup(pull->url);
	pull->title = xstrdup(pull->title);
	pull->body = xstrdup(pull->body);
	pull->head = xstrdup(pull->head);
	pull->base = xstrdup(pull->base);
	return true;
}

bool forge_pull_find(struct forge_session *session, const char *head, const char *base,
                     const char *mark, struct forge_pull *pull, struct error *err)
{
	struct http_job job = {.type = HTTP_PULL_FIND,
	                       .pull = {.head = head, .base = base, .mark = mark}};

	return ask_for_pull(session, &job, NULL, pull, err);
}

bool forge_pull_get(struct forge_session *session, int64_t number, struct forge_pull *pull,
                    struct error *err)
{
	struct http_job job = {.type = HTTP_PULL_GET, .pull.number = number};

	return ask_for_pull(session, &job, NULL, pull, err);
}

bool forge_pull_open(struct forge_session *session, const char *head, const char *base,
                     const char *mark, const struct pull_text *text, struct forge_pull *pull,
                     struct error *err)
{
	struct http_job job = {.type = HTTP_PULL_OPEN,
	                       .pull = {.head = head, .base = base, .mark = mark}};

	if (!text->title)
		return failure(err, REASON_INVALID, "A pull request needs a title. Give it one.");
	return ask_for_pull(session, &job, text, pull, err);
}

bool forge_pull_update(struct forge_session *session, int64_t number, const struct pull_text *text,
                       struct forge_pull *pull, struct error *err)
{
	struct http_job job = {.type = HTTP_PULL_UPDATE, .pull.number = number};

	return ask_for_pull(session, &job, text, pull, err);
}
