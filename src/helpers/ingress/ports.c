#include "helpers/ingress/ports.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/listener.h>
#include <stdlib.h>

#include "helpers/ingress/visitor.h"

enum {
	BACKLOG = 128
};

static void accept_visitors(const struct port *port)
{
	for (size_t i = 0; i < ARRAY_LEN(port->listeners); i++)
		if (port->listeners[i])
			evconnlistener_enable(port->listeners[i]);
}

static void on_accept_again(UNUSED int fd, UNUSED short what, void *context)
{
	const struct front *front = context;
	const struct port *port;

	LIST_FOREACH (port, &front->ports, link)
		if (port->is_served)
			accept_visitors(port);
}

void ports_start(struct front *front)
{
	front->accept_again = evtimer_new(front->base, on_accept_again, front);
}

static void on_accept(UNUSED struct evconnlistener *listener, int fd, struct sockaddr *peer,
                      UNUSED int len, void *port)
{
	visitor_open(port, fd, peer);
}

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void on_accept_failed(struct evconnlistener *listener, void *context)
{
	const struct port *port = context;

	evconnlistener_disable(listener);
	evtimer_add(port->front->accept_again, &(struct timeval){.tv_sec = 1});
}

/* Sets errno on failure. */
static struct evconnlistener *listen_on(struct port *port, const char *address)
{
	const unsigned options = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_REUSEABLE | LEV_OPT_DISABLED;
	struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port->number)};
	struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = v4.sin_port};
	struct event_base *base = port->front->base;

	if (inet_pton(AF_INET, address, &v4.sin_addr) == 1)
		return evconnlistener_new_bind(base, on_accept, port, options, BACKLOG,
		                               (struct sockaddr *)&v4, sizeof(v4));
	if (inet_pton(AF_INET6, address, &v6.sin6_addr) == 1)
		return evconnlistener_new_bind(base, on_accept, port, options, BACKLOG,
		                               (struct sockaddr *)&v6, sizeof(v6));
	errno = EADDRNOTAVAIL;
	return NULL;
}

int port_bind(struct front *front, int number, const char *own_address, const char *own_name)
{
	const char *addresses[] = {front->address, own_address};
	struct port *port = xmalloc(sizeof(*port));

	*port = (struct port){
		.front = front,
		.number = number,
		.own_address = xstrdup(own_address),
		.own_name = xstrdup(own_name),
	};
	LIST_INSERT_HEAD(&front->ports, port, link);
	for (size_t i = 0; i < ARRAY_LEN(addresses) && *addresses[i]; i++) {
		port->listeners[i] = listen_on(port, addresses[i]);
		if (!port->listeners[i]) {
			int cause = errno;

			port_close(port);
			return cause;
		}
		evconnlistener_set_error_cb(port->listeners[i], on_accept_failed);
	}
	return 0;
}

struct port *port_find(const struct front *front, int number)
{
	struct port *port;

	LIST_FOREACH (port, &front->ports, link)
		if (port->number == number)
			break;
	return port;
}

void port_serve(struct port *port, const char *token_digest)
{
	visitors_hang_up(port);
	replace_string(&port->token_digest, token_digest);
	port->is_served = true;
	accept_visitors(port);
}

void port_close(struct port *port)
{
	visitors_hang_up(port);
	for (size_t i = 0; i < ARRAY_LEN(port->listeners); i++)
		if (port->listeners[i])
			evconnlistener_free(port->listeners[i]);
	LIST_REMOVE(port, link);
	free(port->token_digest);
	free(port->own_address);
	free(port->own_name);
	free(port);
}
