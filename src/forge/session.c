#include "forge/session.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "forge/api.h"
#include "forge/jwt.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum {
	MAX_TOKEN_BYTES = 4096,
	MAX_APP_ID_LEN = 64,
	GRACE_MS = 10000,
	REVOKE_TRIES = 3,
	REVOKE_PAUSE_MS = 300,
};

/* It goes into a header, so it may hold only what RFC 6750 allows. */
static bool is_token(const char *text)
{
	return text && *text && !text[strspn(text, PLAIN "~+/=")] &&
	       strlen(text) <= MAX_TOKEN_BYTES;
}

static bool check_token(const char *text, struct error *err)
{
	return is_token(text) ||
	       failure(err, REASON_INVALID,
	               "That is not an access token. Give the token alone, on one line.");
}

bool forge_credential_check(enum forge_kind kind, const struct forge_credential *credential,
                            struct error *err)
{
	const char *id = credential->app_id;

	if (kind == FORGE_GITEA && id)
		return failure(err, REASON_INVALID,
		               "Gitea has no Apps. Give an access token, and no App id.");
	if (kind == FORGE_GITEA)
		return check_token(credential->secret, err);
	if (!id || !credential->secret)
		return failure(
			err, REASON_INVALID,
			"Writing to GitHub takes an App, not a token. Give its App id and its "
			"private key.");
	if (!*id || id[strspn(id, PLAIN)] || strlen(id) > MAX_APP_ID_LEN)
		return failure(err, REASON_INVALID,
		               "That is not an App id. Give the App ID or Client ID from the App's "
		               "settings.");

	struct buf trial = SECRET_BUF;
	bool ok = app_jwt(&trial, id, credential->secret, 0, err);

	buf_free(&trial);
	return ok;
}

/* For what must not be broken off, or a token would be left that nobody can revoke. */
static void grant_grace(struct forge_session *session)
{
	session->https.cancel_fd = -1;
	session->https.deadline_ms = clock_steady_ms() + GRACE_MS;
}

static void obey_caller(struct forge_session *session)
{
	session->https.cancel_fd = session->cancel_fd;
	session->https.deadline_ms = session->deadline_ms;
}

static bool find_installation(struct forge_session *session, const char *jwt, int64_t *id,
                              struct error *err)
{
	struct api_call call = {.method = "GET", .doing = "find the App", .bearer = jwt};
	bool ok = api_send(session, &call, err, "%s/repos/%s/installation", session->forge->api_url,
	                   session->repository);

	*id = field_int(call.reply, "id", 0);
	if (call.status == 404 && !field_is(call.reply, "message", "Integration not found"))
		error_set(
			err, REASON_NOT_FOUND,
			"The GitHub App is not installed on %s, or there is no such repository. An "
			"owner can add it under the App's Install App page.",
			session->repository);
	else if (call.status == 401 || call.status == 404)
		error_set(
			err, REASON_AUTH_FAILED,
			"GitHub refused the App's sign-in (%.200s). An administrator should check "
			"the App id, its private key and this host's clock.",
			field_text_or(call.reply, "message", "no reason given"));
	if (!ok)
		error_conceal(err, jwt);
	api_call_clear(&call);
	return ok && (*id > 0 || api_misfit(session, err));
}

static bool mint(struct forge_session *session, const char *jwt, int64_t installation,
                 enum forge_access access, struct error *err)
{
	struct api_call call = {
		.method = "POST",
		.doing = "give the App a token",
		.bearer = jwt,
		.body = json_pack("{s[s] s{ss ss}}", "repositories",
	                          strchr(session->repository, '/') + 1, "permissions", "contents",
	                          access == FORGE_WRITE ? "write" : "read", "pull_requests",
	                          access == FORGE_READ ? "read" : "write"),
	};

	grant_grace(session);

	bool ok = api_send(session, &call, err, "%s/app/installations/%" PRId64 "/access_tokens",
	                   session->forge->api_url, installation) &&
	          (is_token(field_text(call.reply, "token")) || api_misfit(session, err));

	obey_caller(session);
	if (ok)
		buf_adds(&session->token, field_text(call.reply, "token"));
	session->minted = ok;
	if (call.status == 422)
		error_set(
			err, REASON_AUTH_FAILED,
			"The GitHub App lacks a permission on %s. Give it read and write access to "
			"Contents and Pull requests, and accept the change on its installation.",
			session->repository);
	api_call_clear(&call);
	return ok;
}

static bool sign_in_as_app(struct forge_session *session, const struct forge_credential *app,
                           enum forge_access access, struct error *err)
{
	struct buf jwt = SECRET_BUF;
	int64_t installation;
	bool ok = app_jwt(&jwt, app->app_id, app->secret, clock_wall_ms(), err) &&
	          find_installation(session, jwt.data, &installation, err) &&
	          mint(session, jwt.data, installation, access, err);

	buf_free(&jwt);
	return ok;
}

bool forge_open(struct forge_session *session, const struct forge_credential *credential,
                enum forge_access access, struct error *err)
{
	const struct forge *forge = session->forge;
	bool writes = access != FORGE_READ;

	session->token = SECRET_BUF;
	session->minted = false;
	session->https = (struct https){.ca_file = forge->ca_file,
	                                .proxy = forge->proxy ? forge->proxy : ""};
	obey_caller(session);
	if (!repository_check(session->repository, err) ||
	    (writes && !forge_admits(forge, session->repository, err)))
		return false;
	if (!credential || !credential->secret)
		return !writes || failure(err, REASON_AUTH_FAILED,
		                          "The forge %s has no write credential. An administrator "
		                          "can add one: "
		                          "sandboxvm credential add NAME forge-write --forge %s",
		                          forge->name, forge->name);
	if ((writes || credential->app_id) && !forge_credential_check(forge->kind, credential, err))
		return false;
	if (credential->app_id)
		return sign_in_as_app(session, credential, access, err);
	buf_adds(&session->token, credential->secret);
	return check_token(credential->secret, err);
}

static bool revoke(struct forge_session *session, struct error *err)
{
	struct api_call call = {.method = "DELETE", .doing = "revoke the App's token"};
	struct error ignored;
	bool ok = false;

	grant_grace(session);
	for (int tries = 0; !ok && tries < REVOKE_TRIES; tries++) {
		if (tries && !https_wait(&session->https, -1, REVOKE_PAUSE_MS, &ignored))
			break;
		/* 401: it is no longer good, perhaps through a try whose answer was lost. */
		ok = api_send(session, &call, err, "%s/installation/token",
		              session->forge->api_url) ||
		     call.status == 401;
	}
	api_call_clear(&call);
	return ok || failure(err, err->reason,
	                     "A token for %s was not revoked, and expires within an hour. %s",
	                     session->repository, err->message);
}

bool forge_close(struct forge_session *session, struct error *err)
{
	bool ok = !session->minted || revoke(session, err);

	session->minted = false;
	buf_free(&session->token);
	https_close(&session->https);
	session->https.connections = NULL;
	return ok;
}
