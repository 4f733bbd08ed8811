#include "cli/local_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
	local->modified = status.st_mtim;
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

bool local_stream_commit(struct local_stream *local, struct error *err)
{
	if (!local->draft.path)
		return true;
	return draft_commit(&local->draft, err);
}

void local_stream_close(struct local_stream *local)
{
	progress_clear();
	if (local->in > STDERR_FILENO)
		close(local->in);
	if (local->out > STDERR_FILENO)
		close(local->out);
	draft_close(&local->draft);
	free(local->path);
}

void local_stream_allow(struct local_stream *local, size_t bytes)
{
	local->room += bytes;
}

static void count(struct local_stream *local, size_t len)
{
	int64_t now_ms = clock_steady_ms();

	if (!local->started_ms)
		local->started_ms = now_ms;
	local->moved += (int64_t)len;
	if (!progress_is_due())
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
	bool may_send = local->room && !local->in_ended && !local->error.reason;

	return may_send && !(client_pollfd(client).events & POLLOUT) ? local->in : -1;
}

/* got is what the latest read gave. */
static bool has_changed(const struct local_stream *local, ssize_t got)
{
	struct stat status;

	if (local->size < 0)
		return false;
	if (got)
		return local->moved + got > local->size;
	if (local->moved < local->size)
		return true;
	/* Written over in place, it would arrive half old and half new. */
	if (!local->modified.tv_sec || fstat(local->in, &status) < 0)
		return false;
	return status.st_mtim.tv_sec != local->modified.tv_sec ||
	       status.st_mtim.tv_nsec != local->modified.tv_nsec;
}

void local_stream_send(struct local_stream *local, struct client *client, uint32_t call)
{
	struct pollfd source = {.fd = local_stream_source_fd(local, client), .events = POLLIN};
	char piece[PIECE_BYTES];

	if (source.fd < 0 || poll(&source, 1, 0) <= 0)
		return;

	ssize_t got =
		read(local->in, piece, local->room < sizeof(piece) ? local->room : sizeof(piece));

	if (got < 0) {
		if (errno != EINTR && errno != EAGAIN)
			cannot("read", local->name, &local->error);
	} else if (has_changed(local, got)) {
		error_set(&local->error, REASON_FAILED,
		          "%s changed while it was being sent. Try again once it is complete.",
		          local->name);
	} else if (got) {
		client_input(client, call, piece, (size_t)got);
		local->room -= (size_t)got;
		count(local, (size_t)got);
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
