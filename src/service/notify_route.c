#include "service/notify_route.h"

#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/process.h"
#include "base/text.h"

enum {
	TIME_LIMIT_SECONDS = 15,
	LOOK_EVERY_MS = 20,
	KEPT_ERROR_BYTES = 200,
};

/* Returns 0 or an errno value. The program leads a group, so that all of it can be ended. */
static int spawn(const struct strlist *words, int input, int errors, pid_t *pid)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	return process_start_session(pid, words->items, environ, &actions);
}

/* Waits a moment for standard error, and keeps its start. */
static void collect_errors(struct pollfd *errors, int wait_ms, struct buf *kept)
{
	char piece[4096];

	if (poll(errors, 1, wait_ms) <= 0)
		return;

	ssize_t got = read(errors->fd, piece, sizeof(piece));

	if (got <= 0) {
		errors->fd = -1;
		return;
	}
	buf_add(kept, piece, (size_t)got);
	buf_truncate(kept, utf8_prefix(kept->data, kept->len, KEPT_ERROR_BYTES));
}

static bool supervise(pid_t pid, int error_fd, const atomic_bool *abandon, struct error *err)
{
	int64_t deadline = clock_steady_ms() + TIME_LIMIT_SECONDS * 1000;
	struct pollfd errors = {.fd = error_fd, .events = POLLIN};
	struct buf said = {0};
	bool killed = false;
	int status = 0;

	while (waitpid(pid, &status, WNOHANG) == 0) {
		if (!killed && (*abandon || clock_steady_ms() > deadline))
			killed = kill(-pid, SIGKILL) == 0;
		collect_errors(&errors, LOOK_EVERY_MS, &said);
	}
	collect_errors(&errors, 0, &said);
	buf_truncate(&said, strcspn(buf_str(&said), "\n"));
	if (killed)
		error_set(err, REASON_TIMEOUT, "it was ended after %d s", TIME_LIMIT_SECONDS);
	else if (WIFSIGNALED(status))
		error_set(err, REASON_FAILED, "it died of signal %d", WTERMSIG(status));
	else
		error_set(err, REASON_FAILED, "it exited with %d%s%s", WEXITSTATUS(status),
		          said.len ? ": " : "", buf_str(&said));
	buf_free(&said);
	return status == 0;
}

bool notify_by_command(const struct strlist *words, const char *json, const atomic_bool *abandon,
                       struct error *err)
{
	/* Unlike a pipe, this never blocks on a program that doesn't read. */
	int input = memfd_create("notification", MFD_CLOEXEC);
	int errors[2], cause;
	pid_t pid = 0;
	bool ok = false;

	if (input < 0 || !write_all(input, json, strlen(json)) || lseek(input, 0, SEEK_SET) < 0 ||
	    pipe2(errors, O_CLOEXEC) < 0) {
		cause = errno;
	} else {
		cause = spawn(words, input, errors[1], &pid);
		close(errors[1]);
		ok = !cause && supervise(pid, errors[0], abandon, err);
		close(errors[0]);
	}
	if (cause)
		error_set(err, REASON_FAILED, "%s can't be started: %s", words->items[0],
		          strerror(cause));
	if (input >= 0)
		close(input);
	return ok;
}

void notify_prepare_webhooks(void)
{
	curl_global_init(CURL_GLOBAL_DEFAULT);
}

static size_t discard(UNUSED char *data, size_t size, size_t count, UNUSED void *context)
{
	return size * count;
}

static int is_abandoned(void *abandon, UNUSED curl_off_t to_get, UNUSED curl_off_t got,
                        UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
	return *(const atomic_bool *)abandon;
}

/* Redirects are not followed: a request goes only where the configuration says. */
bool notify_by_webhook(const char *url, const char *json, const atomic_bool *abandon,
                       struct error *err)
{
	CURL *curl = curl_easy_init();

	if (!curl)
		return failure(err, REASON_FAILED, "libcurl could not start");

	struct curl_slist *headers = curl_slist_append(
		curl_slist_append(NULL, "Content-Type: application/json"), "Expect:");
	long status = 0;

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "sandboxvm/" SANDBOXVM_VERSION);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIME_LIMIT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_abandoned);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, abandon);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

	CURLcode code = curl_easy_perform(curl);

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_cleanup(curl);
	curl_slist_free_all(headers);
	/* The general text, since the detailed one can quote the address and its token. */
	if (code != CURLE_OK)
		return failure(err, REASON_FAILED, "%s", curl_easy_strerror(code));
	return status / 100 == 2 ||
	       failure(err, REASON_FAILED, "it answered with HTTP status %ld", status);
}
