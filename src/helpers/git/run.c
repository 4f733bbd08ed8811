/* Running git with nothing but what is set here. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/encode.h"
#include "helpers/common/conceal.h"
#include "helpers/git/helper.h"

enum {
	CHUNK = 64 * 1024,
	USUAL_MOST_BYTES = 4 * 1024 * 1024,
	COMPLAINT_BYTES = 600,
	MOST_MEMORY_MIB = 2048,
	NOT_STARTED = 127,
};

static const char *const places[] = {"/usr/local/bin/git", "/usr/bin/git", "/bin/git"};

static const char fixed_environment[] =
	"PATH=/usr/local/bin:/usr/bin:/bin LC_ALL=C HOME=/nonexistent GIT_DIR=. "
	"GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_ATTR_NOSYSTEM=1 "
	"GIT_NO_REPLACE_OBJECTS=1 GIT_TERMINAL_PROMPT=0 GIT_ALLOW_PROTOCOL=https:http "
	"GIT_SMART_HTTP=1 GIT_ALLOC_LIMIT=1g";

/* What fetch ignores are old faults that many real histories hold. A bundle may have none. */
static const char fixed_settings[] =
	"core.bare=true core.hooksPath=/dev/null core.commitGraph=false core.fsync=none "
	"core.quotePath=false http.followRedirects=false gc.auto=0 maintenance.auto=false "
	"pack.threads=1 transfer.unpackLimit=1 transfer.fsckObjects=true fetch.fsck.badDate=ignore "
	"fetch.fsck.badEmail=ignore fetch.fsck.badName=ignore fetch.fsck.badTimezone=ignore "
	"fetch.fsck.missingEmail=ignore fetch.fsck.missingNameBeforeEmail=ignore "
	"fetch.fsck.missingSpaceBeforeDate=ignore fetch.fsck.missingSpaceBeforeEmail=ignore "
	"fetch.fsck.zeroPaddedDate=ignore fetch.fsck.zeroPaddedFilemode=ignore";

static void configure(size_t *count, const char *key, const char *value)
{
	if (!value)
		return;
	putenv(xasprintf("GIT_CONFIG_KEY_%zu=%s", *count, key));
	putenv(xasprintf("GIT_CONFIG_VALUE_%zu=%s", *count, value));
	putenv(xasprintf("GIT_CONFIG_COUNT=%zu", ++*count));
}

static void add_login(struct buf *out, const char *token)
{
	char *login = xasprintf("x-access-token:%s", token);

	base64_encode(out, login, strlen(login));
	free_wiped(login);
}

static void set_environment(const struct git_job *online)
{
	struct strlist variables = {0}, settings = {0};
	size_t count = 0;

	clearenv();
	strlist_split(&variables, fixed_environment, " ");
	for (size_t i = 0; i < variables.len; i++)
		putenv(variables.items[i]);
	strlist_split(&settings, fixed_settings, " ");
	for (size_t i = 0; i < settings.len; i++) {
		char *value = settings.items[i];
		const char *key = strsep(&value, "=");

		configure(&count, key, value);
	}
	if (!online)
		return;
	/* Over HTTP/2, git 2.39 with curl 7.88 now and then loses a large push to Gitea. */
	configure(&count, "http.version", "HTTP/1.1");
	configure(&count, "http.proxy", online->proxy);
	configure(&count, "http.sslCAInfo", online->ca_file);
	/* A directory without certificates, or the system's would count too. */
	configure(&count, "http.sslCAPath", online->ca_file ? "." : NULL);
	if (online->token) {
		struct buf header = {0};

		buf_adds(&header, "Authorization: Basic ");
		add_login(&header, online->token);
		configure(&count, "http.extraHeader", header.data);
	}
}

static _Noreturn void become_git(const struct git_run *run, const char *const *arguments, int out,
                                 int complaints)
{
	struct rlimit memory = {(rlim_t)MOST_MEMORY_MIB << 20, (rlim_t)MOST_MEMORY_MIB << 20};
	int input = run->input ? run->input : open("/dev/null", O_RDONLY | O_CLOEXEC);
	struct strlist words = {0};

	if (dup2(input, STDIN_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0 ||
	    dup2(complaints, STDERR_FILENO) < 0)
		_exit(EXIT_FAILED);
	strlist_add(&words, "git");
	while (*arguments)
		strlist_add(&words, *arguments++);
	set_environment(run->online);
	signal(SIGPIPE, SIG_DFL);
	setrlimit(RLIMIT_DATA, &memory);
	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		execv(places[i], words.items);
	_exit(NOT_STARTED);
}

static void take(struct pollfd *source, struct buf *into)
{
	if (!source->revents)
		return;

	ssize_t got = read(source->fd, buf_reserve(into, CHUNK), CHUNK);

	if (got > 0)
		buf_advance(into, (size_t)got);
	else if (got == 0 || errno != EINTR)
		source->fd = -1;
}

/* False if it printed too much. Of the complaints, the last are kept. */
static bool hear_git(struct git_run *run, int out, int complaints, struct buf *complained)
{
	struct pollfd watched[] = {{out, POLLIN, 0}, {complaints, POLLIN, 0}, {HELPER_FD, 0, 0}};

	while (watched[0].fd >= 0 || watched[1].fd >= 0) {
		if (poll(watched, ARRAY_LEN(watched), -1) < 0)
			continue;
		/* The service has died. No push may go on behind its successor's back. */
		if (watched[2].revents)
			kill(0, SIGKILL);
		take(&watched[0], &run->out);
		take(&watched[1], complained);
		if (complained->len > COMPLAINT_BYTES)
			buf_drop_front(complained, complained->len - COMPLAINT_BYTES);
		if (run->out.len > (run->most ? run->most : USUAL_MOST_BYTES))
			return false;
	}
	return true;
}

static bool repeat_complaint(const struct git_run *run, const struct buf *complained,
                             struct error *err)
{
	struct strlist words = {0};

	if (run->status == NOT_STARTED)
		return failure(err, REASON_TOOL_MISSING,
		               "git is not installed on the service's host, in /usr/bin or "
		               "/usr/local/bin. An administrator should install it.");
	strlist_split(&words, buf_str(complained), " \t\r\n");

	char *line = strlist_join(&words, " ");

	error_set(err, REASON_FAILED, "%s", *line ? line : "git gave no reason");
	if (run->online && run->online->token) {
		struct buf login = SECRET_BUF;

		add_login(&login, run->online->token);
		error_conceal(err, login.data);
		buf_free(&login);
	}
	strlist_free(&words);
	free(line);
	return false;
}

bool git_run(struct git_run *run, const char *const *arguments, struct error *err)
{
	int out[2], complaints[2], status = 0;
	pid_t pid = -1;
	struct buf complained = {0};

	buf_truncate(&run->out, 0);
	run->status = -1;
	if (pipe2(out, O_CLOEXEC) == 0 && pipe2(complaints, O_CLOEXEC) == 0)
		pid = fork();
	if (pid < 0)
		return failure(err, REASON_BUSY, "git can't be started: %s. Try again later.",
		               strerror(errno));
	if (pid == 0)
		become_git(run, arguments, out[1], complaints[1]);
	close(out[1]);
	close(complaints[1]);

	bool fits = hear_git(run, out[0], complaints[0], &complained);

	/* If it has more to say, this ends it. */
	close(out[0]);
	close(complaints[0]);
	if (waitpid(pid, &status, 0) == pid && WIFEXITED(status))
		run->status = WEXITSTATUS(status);
	if (!fits)
		error_set(err, REASON_TOO_LARGE,
		          "git's answer is too large. Propose a smaller change.");
	else if (run->status != 0)
		repeat_complaint(run, &complained, err);
	buf_free(&complained);
	return fits && run->status == 0;
}
