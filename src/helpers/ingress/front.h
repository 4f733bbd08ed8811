/* The state of sandboxvm-ingress, which stands between visitors and the service. */
#pragma once

#include <openssl/ssl.h>
#include <sys/queue.h>

#include "protocol/message_pump.h"

/* One exposed port. */
struct port {
	LIST_ENTRY(port) link;
	struct front *front;
	int number;
	bool is_served;     /* else connections wait in the backlog */
	char *token_digest; /* NULL if it is anonymous */
	/* Empty unless each sandbox has a host of its own. The name is for visitors behind ssh -L.
	 */
	char *own_address, *own_name;
	struct evconnlistener *listeners[2]; /* on the front's address, and on its own */
	size_t strangers;
};

struct front {
	struct event_base *base;
	struct message_pump service;
	char *address, *host; /* to listen on, and in URLs */
	SSL_CTX *tls;         /* NULL without a certificate */

	LIST_HEAD(, port) ports;
	struct event *accept_again;

	TAILQ_HEAD(, visitor) visitors; /* oldest first */
	size_t strangers;               /* those that the service has not admitted */
	int64_t last_conn;
};

static inline const char *front_scheme(const struct front *front)
{
	return front->tls ? "https" : "http";
}
