#include "protocol/location.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "sandboxvm.sock"
#define CONFIG_NAME "sandboxvm.conf"
#define SHARED_SOCKET "/run/sandboxvm/" SOCKET_NAME
#define SHARED_HOME "/var/lib/sandboxvm"
#define SHARED_CONFIG "/etc/sandboxvm/" CONFIG_NAME

enum {
	BACKLOG_WAIT_SECONDS = 10,
};

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static char *account_home(struct error *err)
{
	const char *home = variable("HOME");

	if (!home || *home != '/') {
		const struct passwd *account = getpwuid(geteuid());

		home = account ? account->pw_dir : NULL;
	}
	if (!home)
		error_set(err, REASON_SERVICE_UNAVAILABLE,
		          "This account has no home directory. Set SANDBOXVM_HOME to a directory "
		          "for the store.");
	return xstrdup(home);
}

static char *absolute(const char *path, struct error *err)
{
	if (*path == '/')
		return xstrdup(path);

	/* A tilde arrives unexpanded from MCP and systemd configuration. */
	bool tilde = path[0] == '~' && path[1] == '/';
	char *base = tilde ? account_home(err) : getcwd(NULL, 0);
	char *full = base ? xasprintf("%s/%s", base, tilde ? path + 2 : path) : NULL;

	if (!base && !tilde)
		error_set(err, REASON_SERVICE_UNAVAILABLE,
		          "Can't find %s from the current directory: %s. Give an absolute path.",
		          path, strerror(errno));
	free(base);
	return full;
}

static char *xdg_path(const char *name, const char *fallback, const char *rest, struct error *err)
{
	const char *base = variable(name);

	if (base && *base == '/')
		return xasprintf("%s/%s", base, rest);

	char *home = account_home(err);
	char *path = home ? xasprintf("%s/%s/%s", home, fallback, rest) : NULL;

	free(home);
	return path;
}

/*
 * A personal socket lives beside the store rather than in XDG_RUNTIME_DIR, which cron jobs and
 * MCP hosts don't pass on and which vanishes at logout.
 */
bool location_for_service(struct location *location, bool shared, struct error *err)
{
	const char *home = variable("SANDBOXVM_HOME"), *socket = variable("SANDBOXVM_SOCKET");

	*location = (struct location){.kind = shared ? LOCATION_SHARED : LOCATION_PERSONAL};
	if (home) {
		location->home = absolute(home, err);
		if (location->home)
			location->config = xasprintf("%s/" CONFIG_NAME, location->home);
	} else if (shared) {
		location->home = xstrdup(SHARED_HOME);
		location->config = xstrdup(SHARED_CONFIG);
	} else {
		location->home = xdg_path("XDG_DATA_HOME", ".local/share", "sandboxvm", err);
		location->config =
			xdg_path("XDG_CONFIG_HOME", ".config", "sandboxvm/" CONFIG_NAME, err);
	}
	if (socket)
		location->socket = absolute(socket, err);
	else if (shared && !home)
		location->socket = xstrdup(SHARED_SOCKET);
	else if (location->home)
		location->socket = xasprintf("%s/" SOCKET_NAME, location->home);

	if (location->home && location->config && location->socket)
		return true;
	location_free(location);
	return false;
}

static bool exists(const char *path)
{
	/* A directory that we may not search exists too. */
	return access(path, F_OK) == 0 || errno == EACCES;
}

static bool shared_service_is_installed(void)
{
	return exists(SHARED_CONFIG) || exists(SHARED_SOCKET);
}

bool location_for_client(struct location *location, struct error *err)
{
	const char *socket = variable("SANDBOXVM_SOCKET");

	if (socket) {
		*location =
			(struct location){.kind = LOCATION_SOCKET, .socket = absolute(socket, err)};
		return location->socket != NULL;
	}
	return location_for_service(
		location, !variable("SANDBOXVM_HOME") && shared_service_is_installed(), err);
}

void location_free(struct location *location)
{
	free(location->socket);
	free(location->home);
	free(location->config);
	*location = (struct location){0};
}

static void close_keeping_errno(int fd)
{
	int saved = errno;

	if (fd >= 0)
		close(fd);
	errno = saved;
}

/* A path that doesn't fit is reached through *directory, a descriptor that the caller closes. */
static bool make_address(struct sockaddr_un *address, const char *path, int *directory)
{
	const size_t room = sizeof(address->sun_path);
	const char *name = strrchr(path, '/');

	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	if ((size_t)snprintf(address->sun_path, room, "%s", path) < room)
		return true;
	if (name && name != path) {
		char *parent = xmemdup(path, (size_t)(name - path));

		*directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
		free(parent);
		if (*directory < 0)
			return false;
		if ((size_t)snprintf(address->sun_path, room, "/proc/self/fd/%d%s", *directory,
		                     name) < room)
			return true;
	}
	errno = ENAMETOOLONG;
	return false;
}

static bool connect_to(int fd, const struct sockaddr_un *address)
{
	if (connect(fd, address, sizeof(*address)) == 0)
		return true;
	if (errno != EAGAIN)
		return false;

	/* The backlog is full, and only a blocking call can wait for room in it. */
	struct timeval limit = {.tv_sec = BACKLOG_WAIT_SECONDS};

	return setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) == 0 &&
	       fcntl(fd, F_SETFL, 0) == 0 && connect(fd, address, sizeof(*address)) == 0 &&
	       fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
}

static bool listen_on(int fd, const struct sockaddr_un *address)
{
	return bind(fd, address, sizeof(*address)) == 0 && listen(fd, SOMAXCONN) == 0;
}

static int open_socket(const char *path, bool (*attach)(int, const struct sockaddr_un *))
{
	struct sockaddr_un address;
	int directory = -1;
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	/* With a standard stream closed, whatever is printed would go to the peer. */
	if (fd >= 0 && fd <= STDERR_FILENO) {
		int low = fd;

		fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close_keeping_errno(low);
	}
	if (fd >= 0 && !(make_address(&address, path, &directory) && attach(fd, &address))) {
		close_keeping_errno(fd);
		fd = -1;
	}
	close_keeping_errno(directory);
	return fd;
}

int socket_connect(const char *path)
{
	return open_socket(path, connect_to);
}

int socket_listen(const char *path)
{
	return open_socket(path, listen_on);
}
