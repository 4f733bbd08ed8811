#include "cli/conduit.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/output.h"

enum {
	PIECE_BYTES = 128 * 1024,
	MIB = 1024 * 1024,
};

static void init(struct conduit *conduit, const char *name)
{
	*conduit = (struct conduit){.name = name, .in = -1, .out = -1, .size = -1};
}

static bool cannot(const char *verb, const char *name, struct error *err)
{
	return failure(err, errno == ENOENT ? REASON_NOT_FOUND : REASON_FAILED, "Can't %s %s: %s.",
	               verb, name, strerror(errno));
}

/* A pipe's size is known only at its end, so it is copied to a file without a name. */
static bool spool(struct conduit *conduit, struct error *err)
{
	const char *directory = getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp";
	char *path = xasprintf("%s/sandboxvm.XXXXXX", directory);
	int copy = mkostemp(path, O_CLOEXEC);
	bool ok = copy >= 0 && unlink(path) == 0;
	char piece[PIECE_BYTES];
	ssize_t got = 0;

	for (conduit->size = 0; ok && (got = read(conduit->in, piece, sizeof(piece))) > 0;) {
		ok = write_all(copy, piece, (size_t)got);
		conduit->size += got;
	}
	if (!ok || lseek(copy, 0, SEEK_SET) < 0)
		ok = failure(err, REASON_FAILED,
		             "Can't keep a copy of %s in %s: %s. Set TMPDIR, or name a file.",
		             conduit->name, directory, strerror(errno));
	else if (got < 0)
		ok = cannot("read", conduit->name, err);
	free(path);
	close(conduit->in);
	conduit->in = copy;
	return ok;
}

bool conduit_open_source(struct conduit *conduit, const char *path, struct error *err)
{
	bool standard = text_equal(path, "-");
	struct stat status;

	init(conduit, standard ? "standard input" : path);
	conduit->in = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
	                       : open(path, O_RDONLY | O_CLOEXEC);
	if (conduit->in < 0 || fstat(conduit->in, &status) < 0)
		return cannot("read", conduit->name, err);
	if (S_ISDIR(status.st_mode))
		return failure(err, REASON_INVALID,
		               "%s is a directory. Name a file, or pack it with tar first.", path);
	if (isatty(conduit->in))
		notice("Type the input, and end it with Ctrl-D.");
	/* What /proc holds claims to be empty. */
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return spool(conduit, err);
	conduit->size = status.st_size - lseek(conduit->in, 0, SEEK_CUR);
	return true;
}

bool conduit_open_sink(struct conduit *conduit, const char *path, const char *remote_path,
                       struct error *err)
{
	const char *slash = strrchr(remote_path, '/');
	struct stat status;

	init(conduit, path);
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		conduit->path = xasprintf("%s/%s", path, slash ? slash + 1 : remote_path);
	else
		conduit->path = xstrdup(path);
	conduit->name = conduit->path;
	if (stat(conduit->path, &status) == 0 && !S_ISREG(status.st_mode))
		conduit->out = open(conduit->path, O_WRONLY | O_CLOEXEC);
	else if (draft_open(&conduit->draft, conduit->path))
		conduit->out = fcntl(conduit->draft.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return conduit->out >= 0 || cannot("write", conduit->path, err);
}

/* Returns whether it has changed. */
static bool measure(struct conduit *conduit)
{
	struct winsize size;

	if (ioctl(conduit->in, TIOCGWINSZ, &size) < 0 ||
	    (size.ws_row == conduit->rows && size.ws_col == conduit->columns))
		return false;
	conduit->rows = size.ws_row;
	conduit->columns = size.ws_col;
	return true;
}

static void wake_up(UNUSED int number)
{
}

bool conduit_open_terminal(struct conduit *conduit, struct error *err)
{
	init(conduit, "the terminal");
	if (tcgetattr(STDIN_FILENO, &conduit->cooked) < 0)
		return failure(err, REASON_INVALID,
		               "A shell needs a terminal. In a script, use `sandboxvm box exec`; "
		               "through ssh, add -t.");
	conduit->is_terminal = true;
	conduit->in = STDIN_FILENO;
	conduit->out = STDOUT_FILENO;
	measure(conduit);
	sigaction(SIGWINCH, &(struct sigaction){.sa_handler = wake_up}, NULL);
	return true;
}

bool conduit_commit(struct conduit *conduit, struct error *err)
{
	return !conduit->draft.path || draft_commit(&conduit->draft, err);
}

void conduit_close(struct conduit *conduit)
{
	conduit_finish(conduit);
	if (conduit->in > STDERR_FILENO)
		close(conduit->in);
	if (conduit->out > STDERR_FILENO)
		close(conduit->out);
	draft_close(&conduit->draft);
	free(conduit->path);
}

void conduit_allow(struct conduit *conduit, size_t bytes)
{
	struct termios raw = conduit->cooked;

	conduit->room += bytes;
	/* Not before, so that Ctrl-C can withdraw a request. */
	if (conduit->is_terminal && !conduit->started) {
		cfmakeraw(&raw);
		conduit->is_raw = tcsetattr(conduit->in, TCSADRAIN, &raw) == 0;
	}
	conduit->started = true;
}

static void count(struct conduit *conduit, size_t len)
{
	int64_t now_ms = clock_steady_ms();

	if (!conduit->started_ms)
		conduit->started_ms = now_ms;
	conduit->moved += (int64_t)len;
	if (conduit->is_terminal || !progress_is_due())
		return;

	double moved = (double)conduit->moved / MIB;
	double rate = moved * 1000 / (double)(now_ms + 1 - conduit->started_ms);

	if (conduit->size > 0)
		progress("%d%%  %.1f of %.1f MiB  %.1f MiB/s  %s",
		         (int)(conduit->moved * 100 / conduit->size), moved,
		         (double)conduit->size / MIB, rate, conduit->name);
	else
		progress("%.1f MiB  %.1f MiB/s  %s", moved, rate, conduit->name);
}

int conduit_source_fd(const struct conduit *conduit, const struct client *client)
{
	/* With room for one, a tilde that was held back could be one too many. */
	bool may_send = conduit->room > 1 && !conduit->in_ended && !conduit->error.reason;

	return may_send && !(client_poll_events(client) & POLLOUT) ? conduit->in : -1;
}

/* As in ssh, ~. at the start of a line hangs up, and ~~ there is one tilde. */
static void take_keys(struct conduit *conduit, const char *keys, size_t len, struct buf *out)
{
	/* A terminal's report of its cursor, which some prompts ask for, is not typing. */
	if (len > 2 && memcmp(keys, "\033[", 2) == 0 && keys[len - 1] == 'R') {
		buf_add(out, keys, len);
		return;
	}
	for (size_t i = 0; i < len; i++) {
		if (conduit->typing == AT_LINE_START && keys[i] == '~') {
			conduit->typing = AFTER_TILDE;
			continue;
		}
		if (conduit->typing == AFTER_TILDE && keys[i] == '.') {
			error_set(&conduit->error, REASON_CANCELLED, "Hung up.");
			return;
		}
		if (conduit->typing == AFTER_TILDE && keys[i] != '~')
			buf_addc(out, '~');
		buf_addc(out, keys[i]);
		conduit->typing = keys[i] == '\r' || keys[i] == '\n' ? AT_LINE_START : WITHIN_LINE;
	}
}

static void send_piece(struct conduit *conduit, struct client *client, uint32_t call,
                       const char *data, size_t len)
{
	struct buf keys = SECRET_BUF;

	if (conduit->is_terminal) {
		take_keys(conduit, data, len, &keys);
		data = keys.data;
		len = keys.len;
	}
	if (len)
		client_input(client, call, data, len);
	conduit->room -= len;
	count(conduit, len);
	buf_free(&keys);
}

void conduit_send(struct conduit *conduit, struct client *client, uint32_t call)
{
	struct pollfd source = {.fd = conduit_source_fd(conduit, client), .events = POLLIN};
	char piece[PIECE_BYTES];

	if (conduit->is_raw && measure(conduit))
		client_resize(client, call, conduit->rows, conduit->columns);
	if (source.fd < 0 || poll(&source, 1, 0) <= 0)
		return;

	ssize_t got = read(conduit->in, piece,
	                   conduit->room - 1 < sizeof(piece) ? conduit->room - 1 : sizeof(piece));
	int64_t total = conduit->moved + got;

	if (got < 0) {
		if (errno != EINTR && errno != EAGAIN)
			cannot("read", conduit->name, &conduit->error);
	} else if (conduit->size >= 0 && (got ? total > conduit->size : total < conduit->size)) {
		error_set(&conduit->error, REASON_FAILED,
		          "%s changed while it was being sent. Try again once it is complete.",
		          conduit->name);
	} else if (got) {
		send_piece(conduit, client, call, piece, (size_t)got);
	} else {
		client_input(client, call, NULL, 0);
		conduit->in_ended = true;
	}
}

void conduit_receive(struct conduit *conduit, const char *data, size_t len)
{
	if (!conduit->error.reason && !write_all(conduit->out, data, len))
		cannot("write", conduit->name, &conduit->error);
	count(conduit, len);
}

void conduit_finish(struct conduit *conduit)
{
	progress_clear();
	if (conduit->is_raw)
		tcsetattr(conduit->in, TCSADRAIN, &conduit->cooked);
	conduit->is_raw = false;
}
