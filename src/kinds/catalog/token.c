#include "kinds/catalog/token.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "core/helpers/http.h"

enum {
	LOOK_EVERY_MS = 20,
};

static bool ask_entra(const struct mission *mission, const struct scope *scope,
                      const struct buf *secret, struct deadline deadline, struct buf *said,
                      struct error *err)
{
	struct http_server server = {.url = mission->login_url, .ca_file = mission->ca_file};
	struct http_job job = {
		.type = HTTP_ENTRA,
		.azure = {.api_url = mission->api_url,
	                  .scope = scope->name,
	                  .tenant = scope->tenant,
	                  .client_id = scope->client_id},
		.data = secret->data,
		.len = secret->len,
	};

	return http_once(&server, &job, deadline, said, err);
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

/* fd doesn't block, since a child of the helper may hold the pipe. Returns it, or -1 at its end. */
static int read_some(int fd, struct buf *said)
{
	ssize_t got = -1;

	while (said->len < MOST_SIGN_IN_BYTES &&
	       (got = read(fd, buf_reserve(said, 4096), 4096)) > 0)
		buf_advance(said, (size_t)got);
	return got ? fd : -1;
}

static bool may_go_on(struct deadline deadline, const struct buf *said, struct error *err)
{
	if (said->len >= MOST_SIGN_IN_BYTES)
		return failure(err, REASON_AUTH_FAILED, "The scope's helper printed too much.");
	if (deadline_cancelled(deadline))
		return failure(err, REASON_CANCELLED, "Cancelled.");
	if (deadline_ended(deadline))
		return failure(err, REASON_TIMEOUT, "Timed out.");
	return true;
}

static bool hear_helper(struct deadline deadline, pid_t pid, int fd, struct buf *said,
                        struct error *err)
{
	int status = 0;
	bool ended = false, ok = true;

	while (ok && !ended) {
		deadline_wait(deadline_within(deadline, LOOK_EVERY_MS), fd, POLLIN);
		ended = waitpid(pid, &status, WNOHANG) != 0;
		fd = read_some(fd, said);
		ok = may_go_on(deadline, said, err);
	}
	if (!ended) {
		kill(-pid, SIGKILL);
		waitpid(pid, &status, 0);
	}
	if (ok && status != 0)
		return failure(err, REASON_AUTH_FAILED,
		               "The scope's helper failed with status %d. Sign it in again, as the "
		               "service's account.",
		               WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	return ok;
}

static bool cannot_start(const char *program, int cause, struct error *err)
{
	return failure(err, REASON_AUTH_FAILED,
	               "The helper %s can't be started: %s. Install it on the service's host.",
	               program, strerror(cause));
}

static bool run_helper(const struct strlist *words, struct deadline deadline, struct buf *said,
                       struct error *err)
{
	int ends[2];
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return cannot_start(words->items[0], errno, err);

	int cause = start_helper(words, ends[1], &pid);
	bool ok = false;

	close(ends[1]);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	if (cause)
		cannot_start(words->items[0], cause, err);
	else
		ok = hear_helper(deadline, pid, ends[0], said, err);
	close(ends[0]);
	return ok;
}

bool sign_in_to_azure(const struct mission *mission, const struct scope *scope,
                      const struct buf *secret, struct deadline deadline, struct buf *said,
                      struct error *err)
{
	if (!scope->helper)
		return ask_entra(mission, scope, secret, deadline, said, err);
	if (!strlist_has(mission->allowed_helpers, scope->helper))
		return failure(err, REASON_FORBIDDEN,
		               "The helper %s is no longer on command_allowlist. An administrator "
		               "can add it in sandboxvm.conf.",
		               scope->helper);

	struct strlist words = helper_words(mission, scope);
	bool ok = run_helper(&words, deadline, said, err);

	strlist_free(&words);
	return ok;
}
