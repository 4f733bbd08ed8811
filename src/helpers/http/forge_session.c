/* A job on a forge: signs in, answers until the service hangs up, and revokes what it minted. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "helpers/http/jobs.h"
#include "helpers/http/jwt.h"
#include "helpers/http/pulls.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum {
	MAX_APP_ID_LEN = 64,
	REVOKE_TRIES = 3,
	REVOKE_PAUSE_MS = 300,
};

static bool is_token(const char *text)
{
	return is_bearer_token(text) && strlen(text) <= MAX_FORGE_TOKEN_BYTES;
}

/* An App is for GitHub, and writing to GitHub takes one. */
static bool check_kind(const struct http_job *job, struct error *err)
{
	const char *id = job->forge.app_id;

	if (job->forge.kind == FORGE_GITEA && id)
		return failure(err, REASON_INVALID,
		               "Gitea has no Apps. Give an access token, and no App id.");
	if (job->forge.kind == FORGE_GITHUB && !id && job->forge.access != FORGE_READ)
		return failure(
			err, REASON_INVALID,
			"Writing to GitHub takes an App, not a token. Give its App id and its "
			"private key.");
	if (id && (!*id || id[strspn(id, PLAIN)] || strlen(id) > MAX_APP_ID_LEN))
		return failure(err, REASON_INVALID,
		               "That is not an App id. Give the App ID or Client ID from the App's "
		               "settings.");
	return true;
}

/* For what must not be broken off, or a token would be left that nobody can revoke. */
static void grant_grace(struct api *api)
{
	api->https->deadline = deadline_within(NO_DEADLINE, TOKEN_GRACE_MS);
}

static bool find_installation(struct api *api, const char *jwt, int64_t *id, struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "find the App", .bearer = jwt};

	if (api_send(api, &call, err, "%s/repos/%s/installation", api->url, api->repository)) {
		*id = field_int(api->reply, "id", 0);
		if (*id <= 0)
			return api_misfit(api, err);
		return true;
	}
	if (api->status == 404 && !field_is(api->reply, "message", "Integration not found"))
		error_set(
			err, REASON_NOT_FOUND,
			"The GitHub App is not installed on %s, or there is no such repository. An "
			"owner can add it under the App's Install App page.",
			api->repository);
	else if (api->status == 401 || api->status == 404)
		error_set(err, REASON_AUTH_FAILED,
		          "GitHub refused the App's sign-in (%s). An administrator should check "
		          "the App id, its private key and this host's clock.",
		          clip(field_text_or(api->reply, "message", "no reason given"), 200));
	error_conceal(err, jwt);
	return false;
}

static bool mint(struct api *api, const char *jwt, int64_t installation, enum forge_access access,
                 struct error *err)
{
	struct api_call call = {
		.method = "POST",
		.doing = "give the App a token",
		.bearer = jwt,
		.body = json_pack("{s[s] s{ss ss}}", "repositories",
	                          strchr(api->repository, '/') + 1, "permissions", "contents",
	                          access == FORGE_WRITE ? "write" : "read", "pull_requests",
	                          access == FORGE_READ ? "read" : "write"),
	};

	grant_grace(api);
	if (!api_send(api, &call, err, "%s/app/installations/%" PRId64 "/access_tokens", api->url,
	              installation)) {
		if (api->status != 422)
			return false;
		return failure(
			err, REASON_AUTH_FAILED,
			"The GitHub App lacks a permission on %s. Give it read and write access to "
			"Contents and Pull requests, and accept the change on its installation.",
			api->repository);
	}
	if (!is_token(field_text(api->reply, "token")))
		return api_misfit(api, err);
	buf_adds(&api->token, field_text(api->reply, "token"));
	api->minted = true;
	return true;
}

static bool sign_in_as_app(struct api *api, const struct http_job *job, struct buf *key,
                           struct error *err)
{
	struct buf jwt = SECRET_BUF;
	int64_t installation;
	bool ok = app_jwt(&jwt, job->forge.app_id, buf_str(key), clock_wall_ms(), err);

	/* The key is gone before the forge is heard. */
	buf_free(key);
	if (ok)
		ok = find_installation(api, jwt.data, &installation, err);
	if (ok)
		ok = mint(api, jwt.data, installation, (enum forge_access)job->forge.access, err);
	buf_free(&jwt);
	return ok;
}

static bool sign_in(struct api *api, const struct http_job *job, struct buf *secret,
                    struct error *err)
{
	if (!job->forge.has_credential)
		return true;
	if (!check_kind(job, err))
		return false;
	if (job->forge.app_id)
		return sign_in_as_app(api, job, secret, err);
	if (!is_token(secret->data))
		return failure(err, REASON_INVALID,
		               "That is not an access token. Give the token alone, on one line.");
	buf_adds(&api->token, secret->data);
	api->minted = job->forge.only_revokes;
	return true;
}

static bool revoke_token(struct api *api, struct error *err)
{
	struct api_call call = {.method = "DELETE", .doing = "revoke the App's token"};
	struct error ignored;

	grant_grace(api);
	for (int tries = 0; tries < REVOKE_TRIES; tries++) {
		if (tries && !https_wait(api->https, REVOKE_PAUSE_MS, &ignored))
			break;
		if (api_send(api, &call, err, "%s/installation/token", api->url))
			return true;
		/* It is no longer good, perhaps through a try whose answer was lost. */
		if (api->status == 401)
			return true;
	}
	return false;
}

static bool carry_out(struct api *api, const struct http_job *job, struct buf *text,
                      struct forge_pull *pull, struct error *err)
{
	struct pull_search search = {job->pull.head, job->pull.base, job->pull.mark};
	struct pull_text words = {job->pull.title, job->pull.body,
	                          (enum draft_change)job->pull.draft};

	switch (job->type) {
	case HTTP_DEFAULT_BRANCH:
		return api_default_branch(api, text, err);
	case HTTP_BRANCH_TIP:
		return api_branch_tip(api, job->pull.head, text, err);
	case HTTP_PULL_FIND:
		return api_pull_find(api, &search, pull, err);
	case HTTP_PULL_GET:
		return api_pull_get(api, job->pull.number, pull, err);
	case HTTP_PULL_OPEN:
		return api_pull_open(api, &search, &words, pull, err);
	case HTTP_PULL_UPDATE:
		return api_pull_update(api, job->pull.number, &words, pull, err);
	default:
		return failure(err, REASON_INVALID, "The request was not understood.");
	}
}

static void answer_request(struct client *client, struct api *api, const struct http_job *job)
{
	struct http_answer answer = {0};
	struct buf text = {0};

	if (carry_out(api, job, &text, &answer.pull, &answer.error))
		answer.error.reason = REASON_NONE;
	if (job->type == HTTP_DEFAULT_BRANCH || job->type == HTTP_BRANCH_TIP)
		answer.text = buf_str(&text);
	job_answer(client, &answer);
	forge_pull_clear(&answer.pull);
	buf_free(&text);
}

bool job_forge(struct client *client, const struct http_job *job, struct http_answer *last)
{
	struct api api = {
		.https = &client->https,
		.kind = (enum forge_kind)job->forge.kind,
		.name = xstrdup(job->forge.name),
		.repository = xstrdup(job->forge.repository),
		.url = client->url,
		.token = SECRET_BUF,
	};
	struct http_job request;
	bool ok = sign_in(&api, job, &client->data, &last->error);

	if (ok) {
		job_answer(client, &(struct http_answer){.text = job->forge.app_id ? api.token.data
		                                                                   : NULL});
		while (job_receive(client, &request))
			answer_request(client, &api, &request);
	}
	if (api.minted)
		ok = revoke_token(&api, &last->error);
	json_decref(api.reply);
	buf_free(&api.token);
	free(api.repository);
	free(api.name);
	return ok;
}
