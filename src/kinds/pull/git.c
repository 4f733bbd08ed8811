/* The service's side of sandboxvm-git: one JSON request on its input, and one reply. */
#include "kinds/pull/git.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "forge/conceal.h"

enum {
	CHUNK = 64 * 1024,
	CHECK_MS = 30000,
	LOOK_EVERY_MS = 1000,
	REMOVE_TRIES = 20,
	/* Escaping makes at most six bytes of one, and the stat and notes repeat each path. */
	REPLY_GROWTH = 16,
	REPLY_SLACK = 1024 * 1024,
};

static char *find_helper(struct error *err)
{
	static const char *const places[] = {"", "/../libexec/sandboxvm"};
	char own[PATH_MAX] = "";
	char *slash =
		readlink("/proc/self/exe", own, sizeof(own) - 1) > 0 ? strrchr(own, '/') : NULL;

	for (size_t i = 0; slash && i < ARRAY_LEN(places); i++) {
		char *path = xasprintf("%.*s%s/sandboxvm-git", (int)(slash - own), own, places[i]);

		if (access(path, X_OK) == 0)
			return path;
		free(path);
	}
	error_set(err, REASON_TOOL_MISSING,
	          "sandboxvm-git is neither beside sandboxvmd nor in libexec/sandboxvm. An "
	          "administrator should install sandboxvm again.");
	return NULL;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk)
{
	remove(path);
	return 0;
}

/* A git that has just been killed may still finish making a file. */
void git_sweep(const char *scratch)
{
	for (int tries = 0; tries < REMOVE_TRIES && access(scratch, F_OK) == 0; tries++)
		nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Returns 0 or an errno value. */
static int start_helper(char *path, int input, int output, pid_t *pid)
{
	char *words[] = {path, NULL}, *no_environment[] = {NULL};
	posix_spawn_file_actions_t files;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
	return process_start_session(pid, words, no_environment, &files);
}

static bool hear_helper(const struct forge_session *session, int fd, size_t most, struct buf *said,
                        struct error *err)
{
	fcntl(fd, F_SETFL, O_NONBLOCK);
	while (https_wait(&session->https, fd, LOOK_EVERY_MS, err)) {
		ssize_t got = read(fd, buf_reserve(said, CHUNK), CHUNK);

		if (got == 0)
			return true;
		if (got > 0)
			buf_advance(said, (size_t)got);
		if (said->len > most)
			return failure(err, REASON_TOO_LARGE,
			               "The change is too large to show. Propose it in parts.");
	}
	if (err->reason == REASON_TIMEOUT)
		error_set(err, REASON_TIMEOUT,
		          "git took too long with %s on the forge %s. Try again when it answers.",
		          session->repository, session->forge->name);
	return false;
}

/* Its input stays open meanwhile: if that closes, the service has died, and the helper follows. */
static bool run_helper(const struct forge_session *session, char *path, const struct buf *request,
                       size_t most, struct buf *said, struct error *err)
{
	int input[2] = {-1, -1}, output[2] = {-1, -1};
	pid_t pid = 0;
	int cause = pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0 ||
	                            fcntl(input[1], F_SETFL, O_NONBLOCK) < 0
	                    ? errno
	            : write(input[1], request->data, request->len) != (ssize_t)request->len
	                    ? E2BIG
	                    : start_helper(path, input[0], output[1], &pid);

	close(input[0]);
	close(output[1]);

	bool ok = cause ? failure(err, REASON_FAILED,
	                          "%s can't be started: %s. An administrator should check the "
	                          "service's host.",
	                          path, strerror(cause))
	                : hear_helper(session, output[0], most, said, err);

	if (pid > 0) {
		kill(-pid, SIGKILL);
		while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
			;
	}
	close(input[1]);
	close(output[0]);
	return ok;
}

static char *make_directory(const char *scratch, struct error *err)
{
	char *path = xasprintf("%s/git-XXXXXX", scratch);

	if ((mkdir(scratch, 0700) == 0 || errno == EEXIST) && mkdtemp(path))
		return path;
	error_set(err, REASON_FAILED,
	          "No directory can be made in %s: %s. An administrator should check that disk.",
	          scratch, strerror(errno));
	free(path);
	return NULL;
}

static void describe(json_t *request, const struct forge_session *session,
                     const struct git_place *place, const struct git_change *change)
{
	const struct forge *forge = session->forge;
	char *url = xasprintf("%s/%s.git", forge->url, session->repository);

	set_text(request, "url", url);
	set_int(request, "port", forge->proxy ? forge->proxy_port : forge->port);
	set_text(request, "proxy", forge->proxy);
	set_text(request, "ca_file", forge->ca_file);
	set_text(request, "token", session->token.data);
	set_list(request, "secrets", place->secrets ? place->secrets : &(struct strlist){0});
	set_text(request, "bundle", change->bundle);
	set_text(request, "commit", change->commit);
	set_text(request, "base", change->base);
	set_text(request, "branch", change->branch);
	set_text(request, "previous", change->previous);
	set_bool(request, "resumed", change->resumed);
	free(url);
}

/* Consumes request. *reply is set if the helper gave one, even with an error in it. */
static bool ask_helper(const struct forge_session *session, const struct git_place *place,
                       json_t *request, size_t most, json_t **reply, struct error *err)
{
	char *path = find_helper(err);
	char *directory = path ? make_directory(place->scratch, err) : NULL;
	struct buf line = SECRET_BUF, said = {0};

	set_text(request, "directory", directory);
	json_append(&line, request);
	buf_addc(&line, '\n');

	bool ok = directory && run_helper(session, path, &line, most, &said, err);

	*reply = ok ? json_loadb(buf_str(&said), said.len, 0, NULL) : NULL;
	if (ok && !*reply)
		ok = failure(err, REASON_FAILED,
		             "sandboxvm-git ended without an answer. Try again. It said: %.600s",
		             buf_str(&said));
	if (ok && field_given(*reply, "error")) {
		error_from_json(err, json_object_get(*reply, "error"));
		ok = false;
	}
	if (!ok)
		error_conceal(err, buf_str(&session->token));
	if (directory)
		git_sweep(directory);
	json_decref(request);
	buf_free(&line);
	buf_free(&said);
	free(directory);
	free(path);
	return ok;
}

bool git_check(const struct forge *forge, const struct git_place *place, struct error *err)
{
	struct forge_session session = {
		.forge = forge,
		.repository = "a check",
		.https = {.cancel_fd = -1, .deadline_ms = clock_steady_ms() + CHECK_MS},
	};
	json_t *request = json_pack("{ss}", "operation", "check"), *reply;

	describe(request, &session, place, &(struct git_change){0});

	bool ok = ask_helper(&session, place, request, REPLY_SLACK, &reply, err);

	json_decref(reply);
	return ok;
}

json_t *git_inspect(struct forge_session *session, const struct git_place *place,
                    const struct git_change *change, size_t most_bytes, struct error *err)
{
	json_t *request =
		json_pack("{ss sI}", "operation", "inspect", "most_bytes", (json_int_t)most_bytes);
	json_t *reply;

	describe(request, session, place, change);
	if (ask_helper(session, place, request, most_bytes * REPLY_GROWTH + REPLY_SLACK, &reply,
	               err))
		return reply;
	json_decref(reply);
	return NULL;
}

bool git_push(struct forge_session *session, const struct git_place *place,
              const struct git_change *change, const char *base_commit, struct git_pushed *pushed,
              struct error *err)
{
	*pushed = (struct git_pushed){0};
	if (!forge_admits(session->forge, session->repository, err))
		return false;

	json_t *request = json_pack("{ss}", "operation", "push"), *reply;

	describe(request, session, place, change);
	set_text(request, "base_commit", base_commit);

	bool ok = ask_helper(session, place, request, REPLY_SLACK, &reply, err);

	pushed->untried = reply && !field_bool(reply, "tried");
	pushed->known = field_text(reply, "remote") != NULL;
	pushed->already = field_bool(reply, "already");
	snprintf(pushed->remote, sizeof(pushed->remote), "%s", field_text_or(reply, "remote", ""));
	json_decref(reply);
	return ok;
}
