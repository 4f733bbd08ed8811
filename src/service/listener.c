#include "service/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "protocol/location.h"
#include "service/daemon.h"

enum {
	ACCEPT_PAUSE_MS = 100,
};

struct listener {
	struct service *service;
	struct connections *connections;
	int fd;
	struct stat file; /* to tell our socket from a successor's */
	struct event *incoming, *pause;
	bool exhausted;
};

static void admit(struct listener *listener, int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);
	struct error err;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) < 0) {
		close(fd);
	} else if (!listener->service->shared && peer.uid != geteuid() && peer.uid != 0) {
		error_set(&err, REASON_PERMISSION_DENIED,
		          "This is another account's personal service. A team needs `sandboxvm "
		          "serve --shared`.");
		connection_turn_away(fd, &err);
	} else {
		connection_open(listener->connections, listener->service, fd, peer.uid);
	}
}

static bool accept_one(struct listener *listener)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd < 0)
		return false;
	listener->exhausted = false;
	admit(listener, fd);
	return true;
}

static void on_incoming(UNUSED int fd, UNUSED short what, void *context)
{
	struct listener *listener = context;

	if (accept_one(listener) || errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
		return;
	/* Out of descriptors or memory. The socket stays readable, so retrying at once would spin.
	 */
	if (!listener->exhausted)
		log_line("New clients must wait: %s.", strerror(errno));
	listener->exhausted = true;
	event_del(listener->incoming);
	event_add(listener->pause, &(struct timeval){.tv_usec = ACCEPT_PAUSE_MS * 1000});
}

static void on_pause_over(UNUSED int fd, UNUSED short what, void *context)
{
	struct listener *listener = context;

	event_add(listener->incoming, NULL);
}

static bool clear_path(const char *path, struct error *err)
{
	struct stat found;

	if (lstat(path, &found) < 0)
		return true;
	if (!S_ISSOCK(found.st_mode))
		return failure(err, REASON_SERVICE_UNAVAILABLE,
		               "%s is in the way of the socket. Move it, or set SANDBOXVM_SOCKET "
		               "to another path.",
		               path);

	int fd = socket_connect(path);

	if (fd >= 0) {
		close(fd);
		return failure(err, REASON_SERVICE_UNAVAILABLE,
		               "Another service is listening on %s. Stop it, or set "
		               "SANDBOXVM_SOCKET to another path.",
		               path);
	}
	if (errno == ECONNREFUSED)
		unlink(path);
	return true;
}

static void stop_listening(struct listener *listener)
{
	if (listener->fd < 0)
		return;
	event_del(listener->pause);
	event_free(listener->incoming);
	close(listener->fd);
	listener->fd = -1;
}

static bool start_listening(struct listener *listener, struct error *err)
{
	const struct service *service = listener->service;
	const char *path = service->socket_path;

	if (!clear_path(path, err))
		return false;

	int fd = socket_listen(path);

	if (fd < 0 || chmod(path, service->shared ? 0666 : 0600) < 0 ||
	    lstat(path, &listener->file) < 0) {
		error_set(err, REASON_SERVICE_UNAVAILABLE,
		          "Can't listen on %s: %s. Check its directory, or set SANDBOXVM_SOCKET to "
		          "another path.",
		          path, strerror(errno));
		if (fd >= 0)
			close(fd);
		return false;
	}
	stop_listening(listener);
	listener->fd = fd;
	listener->incoming =
		event_new(service->base, fd, EV_READ | EV_PERSIST, on_incoming, listener);
	event_add(listener->incoming, NULL);
	return true;
}

static void remove_socket(const struct listener *listener)
{
	if (listener->fd >= 0 && daemon_path_is(listener->service->socket_path, &listener->file))
		unlink(listener->service->socket_path);
}

struct listener *listener_open(struct service *service, struct connections *connections,
                               struct error *err)
{
	struct listener *listener = xmalloc(sizeof(*listener));

	*listener = (struct listener){
		.service = service,
		.connections = connections,
		.fd = -1,
		.pause = evtimer_new(service->base, on_pause_over, listener),
	};
	if (start_listening(listener, err))
		return listener;
	listener_close(listener);
	return NULL;
}

void listener_repair(struct listener *listener)
{
	struct error ignored;

	if (access(listener->service->socket_path, F_OK) < 0 && errno == ENOENT)
		start_listening(listener, &ignored);
}

bool listener_withdraw(struct listener *listener)
{
	remove_socket(listener);
	if (!accept_one(listener))
		return true;
	while (accept_one(listener))
		continue;
	listener_repair(listener);
	return false;
}

void listener_close(struct listener *listener)
{
	if (!listener)
		return;
	remove_socket(listener);
	stop_listening(listener);
	event_free(listener->pause);
	free(listener);
}
