#include "cli/local_stream.h"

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

static void init(struct local_stream *local, const char *name)
{
	*local = (struct local_stream){.name = name, .in = -1, .out = -1, .size = -1};
}

static bool cannot(const char *verb, const char *name, struct error *err)
{
	return failure(err, errno == ENOENT ? REASON_NOT_FOUND : REASON_FAILED, "Can't %s %s: %s.",
	               verb, name, strerror(errno));
}

/* A pipe's size is known only at its end, so it is copied to a file without a name. */
static bool spool(struct local_stream *local, struct error *err)
{
	const char *directory = getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp";
	char *path = xasprintf("%s/sandboxvm.XXXXXX", directory);
	int copy = mkostemp(path, O_CLOEXEC);
	bool ok = copy >= 0;
	char piece[PIECE_BYTES];
	ssize_t got = 0;

	if (ok)
		ok = unlink(path) == 0;
	for (local->size = 0; ok && (got = read(local->in, piece, sizeof(piece))) > 0;) {
		ok = write_all(copy, piece, (size_t)got);
		local->size += got;
	}
	if (ok)
		ok = lseek(copy, 0, SEEK_SET) == 0;
	if (!ok)
		ok = failure(err, REASON_FAILED,
		             "Can't keep a copy of %s in %s: %s. Set TMPDIR, or name a file.",
		             local->name, directory, strerror(errno));
	else if (got < 0)
		ok = cannot("read", local->name, err);
	free(path);
	close(local->in);
	local->in = copy;
	return ok;
}

bool local_stream_open_source(struct local_stream *local, const char *path, struct error *err)
{
	bool standard = text_equal(path, "-");
	struct stat status;

	init(local, standard ? "standard input" : path);
	local->in = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
	                     : open(path, O_RDONLY | O_CLOEXEC);
	if (local->in < 0 || fstat(local->in, &status) < 0)
		return cannot("read", local->name, err);
	if (S_ISDIR(status.st_mode))
		return failure(err, REASON_INVALID,
		               "%s is a directory. Name a file, or pack it with tar first.", path);
	if (isatty(local->in))
		notice("Type the input, and end it with Ctrl-D.");
	/* What /proc holds claims to be empty. */
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return spool(local, err);
	local->size = status.st_size - lseek(local->in, 0, SEEK_CUR);
	return true;
}

bool local_stream_open_sink(struct local_stream *local, const char *path, const char *remote_path,
                            struct error *err)
{
	const char *slash = strrchr(remote_path, '/');
	struct stat status;

	init(local, path);
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		local->path = xasprintf("%s/%s", path, slash ? slash + 1 : remote_path);
	else
		local->path = xstrdup(path);
	local->name = local->path;
	if (stat(local->path, &status) == 0 && !S_ISREG(status.st_mode))
		local->out = open(local->path, O_WRONLY | O_CLOEXEC);
	else if (draft_open(&local->draft, local->path))
		local->out = fcntl(local->draft.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (local->out < 0)
		return cannot("write", local->path, err);
	return true;
}

/* Returns whether it has changed. */
static bool measure(struct local_stream *local)
{
	struct winsize size;

	if (ioctl(local->in, TIOCGWINSZ, &size) < 0 ||
	    (size.ws_row == local->rows && size.ws_col == local->columns))
		return false;
	local->rows = size.ws_row;
	local->columns = size.ws_col;
	return true;
}

static void wake_up(UNUSED int number)
{
}

bool local_stream_open_terminal(struct local_stream *local, struct error *err)
{
	init(local, "the terminal");
	if (tcgetattr(STDIN_FILENO, &local->cooked) < 0)
		return failure(err, REASON_INVALID,
		               "A shell needs a terminal. In a script, use `sandboxvm box exec`; "
		               "through ssh, add -t.");
	local->is_terminal = true;
	local->in = STDIN_FILENO;
	local->out = STDOUT_FILENO;
	measure(local);
	sigaction(SIGWINCH, &(struct sigaction){.sa_handler = wake_up}, NULL);
	return true;
}

bool local_stream_commit(struct local_stream *local, struct error *err)
{
	if (!local->draft.path)
		return true;
	return draft_commit(&local->draft, err);
}

void local_stream_close(struct local_stream *local)
{
	local_stream_finish(local);
	if (local->in > STDERR_FILENO)
		close(local->in);
	if (local->out > STDERR_FILENO)
		close(local->out);
	draft_close(&local->draft);
	free(local->path);
}

void local_stream_allow(struct local_stream *local, size_t bytes)
{
	struct termios raw = local->cooked;

	local->room += bytes;
	/* Not before, so that Ctrl-C can withdraw a request. */
	if (local->is_terminal && !local->started) {
		cfmakeraw(&raw);
		local->is_raw = tcsetattr(local->in, TCSADRAIN, &raw) == 0;
	}
	local->started = true;
}

static void count(struct local_stream *local, size_t len)
{
	int64_t now_ms = clock_steady_ms();

	if (!local->started_ms)
		local->started_ms = now_ms;
	local->moved += (int64_t)len;
	if (local->is_terminal || !progress_is_due())
		return;

	double moved = (double)local->moved / MIB;
	double rate = moved * 1000 / (double)(now_ms + 1 - local->started_ms);

	if (local->size > 0)
		progress("%d%%  %.1f of %.1f MiB  %.1f MiB/s  %s",
		         (int)(local->moved * 100 / local->size), moved, (double)local->size / MIB,
		         rate, local->name);
	else
		progress("%.1f MiB  %.1f MiB/s  %s", moved, rate, local->name);
}

int local_stream_source_fd(const struct local_stream *local, const struct client *client)
{
	/* With room for one, a tilde that was held back could be one too many. */
	bool may_send = local->room > 1 && !local->in_ended && !local->error.reason;

	return may_send && !(client_pollfd(client).events & POLLOUT) ? local->in : -1;
}

/* As in ssh, ~. at the start of a line hangs up, and ~~ there is one tilde. */
static void take_keys(struct local_stream *local, const char *keys, size_t len, struct buf *out)
{
	/* A terminal's report of its cursor, which some prompts ask for, is not typing. */
	if (len > 2 && memcmp(keys, "\033[", 2) == 0 && keys[len - 1] == 'R') {
		buf_add(out, keys, len);
		return;
	}
	for (size_t i = 0; i < len; i++) {
		if (local->typing == AT_LINE_START && keys[i] == '~') {
			local->typing = AFTER_TILDE;
			continue;
		}
		if (local->typing == AFTER_TILDE && keys[i] == '.') {
			error_set(&local->error, REASON_CANCELLED, "Hung up.");
			return;
		}
		if (local->typing == AFTER_TILDE && keys[i] != '~')
			buf_addc(out, '~');
		buf_addc(out, keys[i]);
		local->typing = keys[i] == '\r' || keys[i] == '\n' ? AT_LINE_START : WITHIN_LINE;
	}
}

static void send_piece(struct local_stream *local, struct client *client, uint32_t call,
                       const char *data, size_t len)
{
	struct buf keys = SECRET_BUF;

	if (local->is_terminal) {
		take_keys(local, data, len, &keys);
		data = keys.data;
		len = keys.len;
	}
	if (len)
		client_input(client, call, data, len);
	local->room -= len;
	count(local, len);
	buf_free(&keys);
}

void local_stream_send(struct local_stream *local, struct client *client, uint32_t call)
{
	struct pollfd source = {.fd = local_stream_source_fd(local, client), .events = POLLIN};
	char piece[PIECE_BYTES];

	if (local->is_raw && measure(local))
		client_resize(client, call, local->rows, local->columns);
	if (source.fd < 0 || poll(&source, 1, 0) <= 0)
		return;

	ssize_t got = read(local->in, piece,
	                   local->room - 1 < sizeof(piece) ? local->room - 1 : sizeof(piece));
	int64_t total = local->moved + got;

	if (got < 0) {
		if (errno != EINTR && errno != EAGAIN)
			cannot("read", local->name, &local->error);
	} else if (local->size >= 0 && (got ? total > local->size : total < local->size)) {
		error_set(&local->error, REASON_FAILED,
		          "%s changed while it was being sent. Try again once it is complete.",
		          local->name);
	} else if (got) {
		send_piece(local, client, call, piece, (size_t)got);
	} else {
		client_input(client, call, NULL, 0);
		local->in_ended = true;
	}
}

void local_stream_receive(struct local_stream *local, const char *data, size_t len)
{
	if (!local->error.reason && !write_all(local->out, data, len))
		cannot("write", local->name, &local->error);
	count(local, len);
}

void local_stream_finish(struct local_stream *local)
{
	progress_clear();
	if (local->is_raw)
		tcsetattr(local->in, TCSADRAIN, &local->cooked);
	local->is_raw = false;
}
