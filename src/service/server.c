#include "service/server.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "service/daemon.h"
#include "service/listener.h"

static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct server {
	struct service service;
	struct connections connections;
	struct listener *listener;
	struct store_lock lock;
	bool detached;
	int64_t last_busy_at;
	struct event *tick, *signals[ARRAY_LEN(stop_signals)];
};

static void on_signal(int number, UNUSED short what, void *context)
{
	struct server *server = context;

	log_line("Stopping on signal %d.", number);
	event_base_loopexit(server->service.base, NULL);
}

static bool has_idled_enough(struct server *server)
{
	int64_t limit_ms = config_int(server->service.config, SETTING_IDLE_EXIT) * 1000;
	int64_t now = clock_steady_ms();

	if (!LIST_EMPTY(&server->connections.all) || !service_is_idle(&server->service))
		server->last_busy_at = now;
	return limit_ms && now - server->last_busy_at >= limit_ms &&
	       now - server->connections.last_closed_at >= limit_ms;
}

static void on_tick(UNUSED int fd, UNUSED short what, void *context)
{
	struct server *server = context;

	if (!store_lock_is_intact(&server->lock)) {
		log_line("Stopping: %s has been deleted or replaced.", server->lock.path);
	} else if (server->detached && has_idled_enough(server) &&
	           listener_withdraw(server->listener)) {
		log_line("Stopping: idle.");
	} else {
		listener_repair(server->listener);
		return;
	}
	event_base_loopexit(server->service.base, NULL);
}

static void add_events(struct server *server)
{
	struct event_base *base = server->service.base;

	for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
		struct sigaction inherited;

		server->signals[i] = evsignal_new(base, stop_signals[i], on_signal, server);
		sigaction(stop_signals[i], NULL, &inherited);
		/* Under nohup, a hang-up stays ignored. */
		if (stop_signals[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
			event_add(server->signals[i], NULL);
	}
	server->tick = event_new(base, -1, EV_PERSIST, on_tick, server);
	event_add(server->tick, &(struct timeval){.tv_sec = 1});
}

static void free_events(struct server *server)
{
	for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
		event_free(server->signals[i]);
	event_free(server->tick);
}

/* The socket appears last, so that whoever can connect will be served. */
static bool serve(struct server *server, struct error *err)
{
	struct service *service = &server->service;

	if (!service_start(service, err))
		return false;
	server->listener = listener_open(service, &server->connections, err);

	bool ok = server->listener != NULL;

	if (ok) {
		if (server->detached)
			daemon_log_to_file(service->home);
		else
			daemon_announce_ready();
		log_line("sandboxvmd " SANDBOXVM_VERSION " (%s, process %d) is listening on %s",
		         service->shared ? "shared" : "personal", (int)getpid(),
		         service->socket_path);
		server->last_busy_at = clock_steady_ms();
		event_base_dispatch(service->base);
	}
	listener_close(server->listener);
	event_del(server->tick);
	connections_stop_reading(&server->connections);
	service_stop(service);
	return ok;
}

static bool run_loop(struct server *server, struct error *err)
{
	server->service.base = event_base_new();
	if (!server->service.base)
		return failure(err, REASON_SERVICE_UNAVAILABLE,
		               "Can't create the event loop. Check the limit on open files.");
	add_events(server);

	bool ok = serve(server, err);

	/* Before any client sees us go, so that a successor can start at once. */
	store_lock_release(&server->lock);
	connections_flush(&server->connections);
	connections_close(&server->connections);
	free_events(server);
	event_base_free(server->service.base);
	return ok;
}

bool server_run(const struct location *location, bool detached, struct error *err)
{
	struct server server = {
		.service.home = location->home,
		.service.config_path = location->config,
		.service.socket_path = location->socket,
		.service.shared = location->kind == LOCATION_SHARED,
		.detached = detached,
	};

	if (detached && !daemon_detach(err))
		return false;
	if (!daemon_prepare(location, err))
		return false;

	enum lock_result locked = store_lock_take(&server.lock, location, err);
	bool ok = locked == LOCK_SERVED && detached;

	if (locked == LOCK_TAKEN) {
		server.service.config = config_load(location->config, server.service.shared, err);
		if (server.service.config)
			ok = run_loop(&server, err);
		config_free(server.service.config);
	}
	store_lock_release(&server.lock);
	return ok;
}
