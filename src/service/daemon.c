#include "service/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

enum {
	LOCK_WAIT_MS = 30 * 1000,
	LOCK_RETRY_MS = 10,
	MAX_LOG_BYTES = 1024 * 1024,
	MAX_DESCRIPTORS = 65536,
};

void daemon_harden(void)
{
	struct rlimit files;

	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	umask(077);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < MAX_DESCRIPTORS) {
		files.rlim_cur =
			files.rlim_max < MAX_DESCRIPTORS ? files.rlim_max : MAX_DESCRIPTORS;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	/* Or the store could be opened as standard error, and be logged to. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			abort();
}

static void redirect(int target, const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC | O_NOCTTY, 0600);

	if (fd < 0)
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (fd >= 0) {
		dup2(fd, target);
		close(fd);
	}
}

bool daemon_detach(struct error *err)
{
	closefrom(STDERR_FILENO + 1);
	setsid();

	/* The child leads no session, so it can never gain a terminal. */
	pid_t child = fork();

	if (child > 0)
		_exit(EXIT_DONE);
	if (child < 0 || chdir("/") < 0)
		return failure(err, REASON_SERVICE_UNAVAILABLE, "Can't detach: %s.",
		               strerror(errno));
	redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
	redirect(STDOUT_FILENO, "/dev/null", O_WRONLY);
	return true;
}

void daemon_log_to_file(const char *home)
{
	char *path = xasprintf("%s/sandboxvm.log", home), *old = xasprintf("%s.old", path);
	struct stat log;

	if (stat(path, &log) == 0 && log.st_size > MAX_LOG_BYTES)
		rename(path, old);
	redirect(STDERR_FILENO, path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
	free(path);
	free(old);
}

void daemon_announce_ready(void)
{
	static const char ready[] = "READY=1";
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	size_t len = path ? strlen(path) : 0;

	if (!len || len >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, len + 1);
	if (*path == '@')
		address.sun_path[0] = '\0';

	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	sendto(fd, ready, strlen(ready), MSG_DONTWAIT, &address,
	       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len));
	close(fd);
}

static bool make_directories(const char *path, mode_t mode, struct error *err)
{
	char *partial = xasprintf("%s/", path);
	bool ok = true;

	for (char *slash = partial; ok && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(partial, mode) == 0)
			chmod(partial, mode);
		else if (errno != EEXIST)
			ok = failure(err, REASON_SERVICE_UNAVAILABLE,
			             "Can't create %s: %s. Create it for this account, or set "
			             "SANDBOXVM_HOME to another directory.",
			             partial, strerror(errno));
		*slash = '/';
	}
	free(partial);
	return ok;
}

bool daemon_prepare_home(const char *home, struct error *err)
{
	if (!make_directories(home, 0700, err))
		return false;

	/* Root would leave files in another's store that its owner's service can't open. */
	char *path = xasprintf("%s/sandboxvm.db", home);
	struct stat store;
	bool ok = true;

	if (stat(path, &store) == 0 && store.st_uid != geteuid())
		ok = failure(err, REASON_SERVICE_UNAVAILABLE,
		             "%s belongs to another account (uid %u). Run the service as that "
		             "account, or change the owner of the directory and its files.",
		             path, store.st_uid);
	free(path);
	return ok;
}

static bool is_below(const char *path, const char *directory)
{
	size_t len = strlen(directory);

	return text_starts_with(path, directory) && (path[len] == '/' || path[len - 1] == '/');
}

bool daemon_prepare(const struct location *location, struct error *err)
{
	bool shared = location->kind == LOCATION_SHARED;
	const char *name = strrchr(location->socket, '/');
	char *socket_dir = xmemdup(location->socket, (size_t)(name - location->socket));
	struct stat home;
	bool ok = make_directories(socket_dir, shared ? 0711 : 0700, err);

	if (ok)
		ok = daemon_prepare_home(location->home, err);
	/* Everyone must get through to a shared socket. The files beside it stay private. */
	if (ok && shared && stat(location->home, &home) == 0 && (home.st_mode & 011) != 011 &&
	    (daemon_path_is(socket_dir, &home) || is_below(socket_dir, location->home)))
		chmod(location->home, (home.st_mode & 07777) | 011);
	free(socket_dir);
	return ok;
}

/* The holder writes its socket's path in the lock. Returns the process that answers there, or -1.
 */
static pid_t find_holder(const struct store_lock *lock, struct buf *socket)
{
	struct ucred peer = {0};
	socklen_t len = sizeof(peer);
	struct error ignored;

	buf_truncate(socket, 0);
	if (!read_file(lock->path, 8192, socket, &ignored) || !socket->len)
		return -1;

	int fd = socket_connect(socket->data);

	if (fd < 0)
		return -1;
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len);
	close(fd);
	return peer.pid;
}

static enum lock_result cannot_lock(const struct store_lock *lock, struct error *err)
{
	error_set(err, REASON_SERVICE_UNAVAILABLE,
	          "Can't lock %s: %s. The directory must be writable by this account.", lock->path,
	          strerror(errno));
	return LOCK_FAILED;
}

static enum lock_result wait_for_lock(struct store_lock *lock, const struct location *location,
                                      struct buf *socket, struct error *err)
{
	int64_t deadline = clock_steady_ms() + LOCK_WAIT_MS;
	struct stat ours;

	while (flock(lock->fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return cannot_lock(lock, err);

		pid_t holder = find_holder(lock, socket);

		if (holder >= 0) {
			error_set(err, REASON_SERVICE_UNAVAILABLE,
			          "A service is already running on the store in %s (process %d, "
			          "socket %s). "
			          "End it first, with `sandboxvm stop`.",
			          location->home, (int)holder, socket->data);
			return stat(location->socket, &ours) == 0 &&
			                       daemon_path_is(socket->data, &ours)
			               ? LOCK_SERVED
			               : LOCK_FAILED;
		}
		if (clock_steady_ms() > deadline) {
			error_set(err, REASON_SERVICE_UNAVAILABLE,
			          "Another process holds %s but does not answer. Wait for it, or "
			          "find it with `fuser` and end it.",
			          lock->path);
			return LOCK_FAILED;
		}
		poll(NULL, 0, LOCK_RETRY_MS);
	}
	return LOCK_TAKEN;
}

enum lock_result store_lock_take(struct store_lock *lock, const struct location *location,
                                 struct error *err)
{
	lock->path = xasprintf("%s/sandboxvm.lock", location->home);
	lock->fd = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (lock->fd < 0 || fstat(lock->fd, &lock->file) < 0)
		return cannot_lock(lock, err);

	struct buf socket = {0};
	enum lock_result result = wait_for_lock(lock, location, &socket, err);
	size_t len = strlen(location->socket);

	buf_free(&socket);
	if (result != LOCK_TAKEN)
		return result;
	/* Overwritten in place, so that a restart needs no free space. */
	if (!write_all(lock->fd, location->socket, len) || ftruncate(lock->fd, (off_t)len) < 0)
		return cannot_lock(lock, err);
	return LOCK_TAKEN;
}

bool daemon_path_is(const char *path, const struct stat *file)
{
	struct stat now;

	return stat(path, &now) == 0 && now.st_dev == file->st_dev && now.st_ino == file->st_ino;
}

bool store_lock_is_intact(const struct store_lock *lock)
{
	errno = 0;
	/* Any other error, such as a changed mode, says nothing about the file. */
	return daemon_path_is(lock->path, &lock->file) ||
	       (errno && errno != ENOENT && errno != ENOTDIR);
}

void store_lock_release(struct store_lock *lock)
{
	if (lock->path && lock->fd >= 0)
		close(lock->fd);
	free(lock->path);
	*lock = (struct store_lock){0};
}
