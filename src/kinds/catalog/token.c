#include "kinds/catalog/token.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "protocol/catalog/request.h"

enum {
	MOST_REPLY_BYTES = 64 * 1024,
	LOOK_EVERY_MS = 20,
	LONGEST_LIFE_SECONDS = 24 * 60 * 60,
};

/* It goes into a header, so it may hold only what RFC 6750 allows. */
static bool adopt(struct token *token, const char *text, int64_t seconds, struct error *err)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/=";

	if (!text || !*text || text[strspn(text, allowed)])
		return failure(err, REASON_AUTH_FAILED,
		               "The sign-in gave no usable access token. An administrator should "
		               "check the scope's credential.");
	if (seconds < 0 || seconds > LONGEST_LIFE_SECONDS)
		seconds = LONGEST_LIFE_SECONDS;
	buf_truncate(&token->text, 0);
	buf_adds(&token->text, text);
	token->renew_at_ms = clock_steady_ms() + seconds * 900;
	return true;
}

static bool ask_entra(struct token *token, struct https *https, const struct mission *mission,
                      const struct scope *scope, const struct buf *secret, struct error *err)
{
	char *url = xasprintf("%s/%s/oauth2/v2.0/token", mission->login_url, scope->tenant);
	struct https_response response = {.body = SECRET_BUF};
	struct buf form = SECRET_BUF;

	buf_addf(&form, "grant_type=client_credentials&client_id=%s&scope=", scope->client_id);
	percent_encode(&form, mission->api_url);
	buf_adds(&form, "%2F.default&client_secret=");
	percent_encode(&form, buf_str(secret));

	struct https_request request = {
		.url = url, .form = form.data, .most_bytes = MOST_REPLY_BYTES};
	bool ok = https_send(https, &request, &response, err);
	json_t *reply = json_loadb(buf_str(&response.body), response.body.len, 0, NULL);
	const char *code = field_text_or(reply, "error", "");

	/* Only its codes are repeated: its description may quote what was sent. */
	if (ok && response.status != 200)
		ok = failure(
			err, REASON_AUTH_FAILED,
			"Entra refused the scope's credential (HTTP %ld, %.*s, AADSTS%lld). An "
			"administrator can replace it: sandboxvm scope edit %s --secret-stdin",
			response.status, (int)strspn(code, "abcdefghijklmnopqrstuvwxyz_") % 64,
			code,
			(long long)json_integer_value(
				json_array_get(json_object_get(reply, "error_codes"), 0)),
			scope->name);
	ok = ok && adopt(token, field_text(reply, "access_token"),
	                 field_int(reply, "expires_in", -1), err);
	json_decref(reply);
	buf_free(&response.body);
	buf_free(&form);
	free(url);
	return ok;
}

/* Every helper but azd is called as the Azure CLI is. */
static struct strlist helper_words(const struct mission *mission, const struct scope *scope)
{
	const char *slash = strrchr(scope->helper, '/');
	char *arguments =
		text_equal(slash ? slash + 1 : scope->helper, "azd")
			? xasprintf("auth token --tenant-id %s --scope %s/.default --output json",
	                            scope->tenant, mission->api_url)
			: xasprintf("account get-access-token --tenant %s --resource %s --output "
	                            "json",
	                            scope->tenant, mission->api_url);
	struct strlist words = {0};

	strlist_add(&words, scope->helper);
	strlist_split(&words, arguments, " ");
	free(arguments);
	return words;
}

/* Returns 0 or an errno value. */
static int start_helper(const struct strlist *words, int output, pid_t *pid)
{
	posix_spawn_file_actions_t files;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDERR_FILENO);
	return process_start_session(pid, words->items, environ, &files);
}

/* Reads until the helper has ended. fd doesn't block, since a child of it may hold the pipe. */
static bool hear_helper(const struct https *https, pid_t pid, int fd, struct buf *said,
                        struct error *err)
{
	int status = 0;
	bool ended = false, ok = true;

	for (ssize_t got = -1; ok && !ended;) {
		ok = https_wait(https, got ? fd : -1, LOOK_EVERY_MS, err);
		ended = waitpid(pid, &status, WNOHANG) != 0;
		while (said->len < MOST_REPLY_BYTES &&
		       (got = read(fd, buf_reserve(said, 4096), 4096)) > 0)
			buf_advance(said, (size_t)got);
		if (said->len >= MOST_REPLY_BYTES)
			ok = failure(err, REASON_AUTH_FAILED,
			             "The scope's helper printed too much.");
	}
	if (!ended) {
		kill(-pid, SIGKILL);
		waitpid(pid, &status, 0);
	}
	return ok && (status == 0 ||
	              failure(err, REASON_AUTH_FAILED,
	                      "The scope's helper failed with status %d. Sign it in again, as the "
	                      "service's account.",
	                      WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)));
}

static bool run_helper(const struct https *https, const struct strlist *words, struct buf *said,
                       struct error *err)
{
	int ends[2] = {-1, -1};
	pid_t pid = 0;
	int cause = pipe2(ends, O_CLOEXEC) < 0 ? errno : start_helper(words, ends[1], &pid);
	bool ok = !cause || failure(err, REASON_AUTH_FAILED,
	                            "The helper %s can't be started: %s. Install it on the "
	                            "service's host.",
	                            words->items[0], strerror(cause));

	if (ends[0] < 0)
		return false;
	close(ends[1]);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	ok = ok && hear_helper(https, pid, ends[0], said, err);
	close(ends[0]);
	return ok;
}

static bool ask_helper(struct token *token, const struct https *https,
                       const struct mission *mission, const struct scope *scope, struct error *err)
{
	if (!strlist_has(mission->allowed_helpers, scope->helper))
		return failure(err, REASON_FORBIDDEN,
		               "The helper %s is no longer on command_allowlist. An administrator "
		               "can add it in sandboxvm.conf.",
		               scope->helper);

	struct strlist words = helper_words(mission, scope);
	struct buf said = SECRET_BUF;
	bool ok = run_helper(https, &words, &said, err);
	json_t *reply = json_loadb(buf_str(&said), said.len, 0, NULL);

	/* A helper renews its token when it must, and a refusal makes us ask it again. */
	ok = ok &&
	     adopt(token, field_text_or(reply, "accessToken", field_text(reply, "token")), -1, err);
	json_decref(reply);
	buf_free(&said);
	strlist_free(&words);
	return ok;
}

bool token_fetch(struct token *token, struct https *https, const struct mission *mission,
                 const struct scope *scope, const struct buf *secret, struct error *err)
{
	return scope->helper ? ask_helper(token, https, mission, scope, err)
	                     : ask_entra(token, https, mission, scope, secret, err);
}
