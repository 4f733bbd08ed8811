#include "kinds/ingress/ingress_listen.h"

#include <errno.h>
#include <event2/listener.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "kinds/ingress/ingress_conn.h"

enum {
	BACKLOG = 128
};

static bool tls_failure(const char *key, const char *path, struct error *err)
{
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	error_set(err, REASON_INVALID,
	          "%s %s can't be used: %s. Give the service readable PEM files that belong "
	          "together, "
	          "without a passphrase, and restart it.",
	          key, path,
	          access(path, R_OK) < 0 ? strerror(errno)
	          : reason               ? reason
	                                 : "unknown");
	ERR_clear_error();
	return false;
}

static bool load_certificate(SSL_CTX *tls, const char *certificate, const char *key,
                             struct error *err)
{
	static char no_passphrase[] = "";

	SSL_CTX_set_default_passwd_cb_userdata(tls, no_passphrase);
	SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
	SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
	if (SSL_CTX_use_certificate_chain_file(tls, certificate) != 1)
		return tls_failure("ingress_certificate", certificate, err);
	return (SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) == 1 &&
	        SSL_CTX_check_private_key(tls) == 1) ||
	       tls_failure("ingress_key", key, err);
}

static void accept_again(UNUSED int fd, UNUSED short what, void *context)
{
	const struct ingress *ingress = context;
	struct exposure *exposure;

	LIST_FOREACH (exposure, &ingress->exposures, link)
		for (size_t i = 0; i < ARRAY_LEN(exposure->listeners); i++)
			if (exposure->listeners[i])
				evconnlistener_enable(exposure->listeners[i]);
}

void listen_configure(struct ingress *ingress)
{
	const struct config *config = ingress->config;
	const char *address = config_text(config, SETTING_INGRESS_ADDRESS);
	const char *certificate = config_text(config, SETTING_INGRESS_CERTIFICATE);
	const char *key = config_text(config, SETTING_INGRESS_KEY);

	ingress->address = address ? address : "127.0.0.1";
	ingress->host = config_text(config, SETTING_INGRESS_HOST);
	ingress->separates =
		strcmp(ingress->address, "127.0.0.1") == 0 && !ingress->host && !certificate;
	if (!ingress->host && !ingress->address[strspn(ingress->address, "0.:")] &&
	    gethostname(ingress->own_name, sizeof(ingress->own_name) - 1) == 0)
		ingress->host = ingress->own_name;
	if (!ingress->host)
		ingress->host = ingress->address;
	ingress->accept_again = evtimer_new(ingress->base, accept_again, ingress);
	if (config_int(config, SETTING_INGRESS_FIRST_PORT) >
	    config_int(config, SETTING_INGRESS_LAST_PORT))
		error_set(
			&ingress->unusable, REASON_INVALID,
			"ingress_first_port is above ingress_last_port. Correct the configuration "
			"file, and restart the service.");
	else if (key && !certificate)
		error_set(
			&ingress->unusable, REASON_INVALID,
			"ingress_key is set without ingress_certificate. Set that too, and restart "
			"the service.");
	else if (certificate && !(ingress->tls = SSL_CTX_new(TLS_server_method())))
		tls_failure("ingress_certificate", certificate, &ingress->unusable);
	else if (certificate)
		load_certificate(ingress->tls, certificate, key ? key : certificate,
		                 &ingress->unusable);
}

bool listen_is_loopback(const struct ingress *ingress)
{
	return text_starts_with(ingress->address, "127.") || text_equal(ingress->address, "::1");
}

static void on_accept(UNUSED struct evconnlistener *listener, int fd, struct sockaddr *peer,
                      int len, void *exposure)
{
	ingress_conn_open(exposure, fd, peer, (socklen_t)len);
}

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void on_accept_failed(struct evconnlistener *listener, void *context)
{
	const struct exposure *exposure = context;

	evconnlistener_disable(listener);
	evtimer_add(exposure->ingress->accept_again, &(struct timeval){.tv_sec = 1});
}

/* Sets errno on failure, as try_port does. */
static struct evconnlistener *bind_port(struct exposure *exposure, const char *address, int port)
{
	struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
	                         .ai_socktype = SOCK_STREAM};
	struct addrinfo *found;
	char service[16];

	snprintf(service, sizeof(service), "%d", port);
	if (getaddrinfo(address, service, &hints, &found) != 0) {
		errno = EADDRNOTAVAIL;
		return NULL;
	}

	struct evconnlistener *listener = evconnlistener_new_bind(
		exposure->ingress->base, on_accept, exposure,
		LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, BACKLOG,
		found->ai_addr, (int)found->ai_addrlen);

	freeaddrinfo(found);
	if (listener)
		evconnlistener_set_error_cb(listener, on_accept_failed);
	return listener;
}

static bool try_port(struct exposure *exposure, int port)
{
	const struct ingress *ingress = exposure->ingress;
	const char *addresses[] = {ingress->address, exposure->own_address};
	const struct exposure *other;

	errno = EADDRINUSE;
	LIST_FOREACH (other, &ingress->exposures, link)
		if (other->host_port == port &&
		    (other->box != exposure->box || other->port != exposure->port))
			return false;
	for (size_t i = 0; i < ARRAY_LEN(addresses) && *addresses[i]; i++) {
		exposure->listeners[i] = bind_port(exposure, addresses[i], port);
		if (!exposure->listeners[i]) {
			int cause = errno;

			listen_close(exposure);
			errno = cause;
			return false;
		}
	}
	exposure->host_port = port;
	return true;
}

void listen_choose_host(struct exposure *exposure)
{
	const char *handle = exposure->box->handle;
	unsigned char hash[SHA256_DIGEST_LENGTH];

	if (!exposure->ingress->separates)
		return;
	/* The handle is random, so a later sandbox of the same name inherits no cookies. */
	SHA256((const unsigned char *)handle, strlen(handle), hash);
	snprintf(exposure->own_address, sizeof(exposure->own_address), "127.%d.%d.%d",
	         1 + hash[0] % 254, hash[1], 1 + hash[2] % 254);
	snprintf(exposure->own_name, sizeof(exposure->own_name),
	         "box-%02x%02x%02x%02x%02x.localhost", hash[0], hash[1], hash[2], hash[3], hash[4]);
}

bool listen_open(struct exposure *exposure, bool may_move, struct error *err)
{
	const struct ingress *ingress = exposure->ingress;
	int first = (int)config_int(ingress->config, SETTING_INGRESS_FIRST_PORT);
	int last = (int)config_int(ingress->config, SETTING_INGRESS_LAST_PORT);
	bool in_range = exposure->host_port >= first && exposure->host_port <= last;
	uint16_t start;

	if (ingress->unusable.reason)
		return failure(err, ingress->unusable.reason, "%s", ingress->unusable.message);
	if (in_range && try_port(exposure, exposure->host_port))
		return true;
	if (!may_move)
		return failure(err, REASON_FAILED,
		               "Can't listen on port %d of %s: %s. Expose it again for another.",
		               exposure->host_port, ingress->address,
		               in_range ? strerror(errno) : "it is outside the configured range");
	/* At random, so that a browser rarely takes one sandbox for the one that had the port
	 * before. */
	random_bytes(&start, sizeof(start));
	for (int i = 0; i <= last - first; i++) {
		if (try_port(exposure, first + (start + i) % (last - first + 1)))
			return true;
		if (errno != EADDRINUSE)
			return failure(
				err, REASON_FAILED,
				"Can't listen on %s: %s. Check ingress_address and its ports in "
				"the configuration file.",
				ingress->address, strerror(errno));
	}
	return failure(
		err, REASON_BUSY,
		"Every port from %d to %d is in use (ingress_first_port, ingress_last_port). "
		"`sandboxvm box unexpose` frees one.",
		first, last);
}

void listen_hand_over(struct exposure *from, struct exposure *to)
{
	for (size_t i = 0; i < ARRAY_LEN(from->listeners) && from->listeners[i]; i++) {
		to->listeners[i] = from->listeners[i];
		from->listeners[i] = NULL;
		evconnlistener_set_cb(to->listeners[i], on_accept, to);
	}
}

void listen_close(struct exposure *exposure)
{
	for (size_t i = 0; i < ARRAY_LEN(exposure->listeners) && exposure->listeners[i]; i++) {
		evconnlistener_free(exposure->listeners[i]);
		exposure->listeners[i] = NULL;
	}
}
