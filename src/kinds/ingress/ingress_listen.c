#include "kinds/ingress/ingress_listen.h"

#include <errno.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "protocol/ingress.h"

void listen_configure(struct ingress *ingress)
{
	const struct config *config = ingress->config;
	const char *address = config_text(config, SETTING_INGRESS_ADDRESS);

	ingress->certificate = config_text(config, SETTING_INGRESS_CERTIFICATE);
	ingress->key = config_text(config, SETTING_INGRESS_KEY);
	ingress->address = address ? address : "127.0.0.1";
	ingress->host = config_text(config, SETTING_INGRESS_HOST);
	ingress->separates = strcmp(ingress->address, "127.0.0.1") == 0 && !ingress->host &&
	                     !ingress->certificate;
	if (!ingress->host && !ingress->address[strspn(ingress->address, "0.:")] &&
	    gethostname(ingress->own_name, sizeof(ingress->own_name) - 1) == 0)
		ingress->host = ingress->own_name;
	if (!ingress->host)
		ingress->host = ingress->address;
	if (config_int(config, SETTING_INGRESS_FIRST_PORT) >
	    config_int(config, SETTING_INGRESS_LAST_PORT))
		error_set(
			&ingress->unusable, REASON_INVALID,
			"ingress_first_port is above ingress_last_port. Correct the configuration "
			"file, and restart the service.");
	else if (ingress->key && !ingress->certificate)
		error_set(
			&ingress->unusable, REASON_INVALID,
			"ingress_key is set without ingress_certificate. Set that too, and restart "
			"the service.");
}

bool listen_is_loopback(const struct ingress *ingress)
{
	return text_starts_with(ingress->address, "127.") || text_equal(ingress->address, "::1");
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

static struct message about(const struct exposure *exposure, enum ingress_message type)
{
	struct message message = {.type = type, .fields = json_object()};

	set_int(message.fields, INGRESS_PORT, exposure->bound_port);
	return message;
}

static bool is_taken(const struct exposure *exposure, int port)
{
	const struct exposure *other;

	LIST_FOREACH (other, &exposure->ingress->exposures, link)
		if (other != exposure && (other->host_port == port || other->bound_port == port))
			return true;
	return false;
}

static int first_port(const struct ingress *ingress)
{
	return (int)config_int(ingress->config, SETTING_INGRESS_FIRST_PORT);
}

static int last_port(const struct ingress *ingress)
{
	return (int)config_int(ingress->config, SETTING_INGRESS_LAST_PORT);
}

static bool is_in_range(const struct ingress *ingress, int port)
{
	return port >= first_port(ingress) && port <= last_port(ingress);
}

/* The port to try after one that failed with cause; 0 if there is none. */
static int next_port(struct exposure *exposure, int cause, struct error *err)
{
	const struct ingress *ingress = exposure->ingress;
	int first = first_port(ingress), count = last_port(ingress) - first + 1;

	if (STAILQ_EMPTY(&exposure->waiting)) {
		error_set(err, REASON_FAILED,
		          "Can't listen on port %d of %s: %s. Expose it again for another.",
		          exposure->host_port, ingress->address,
		          is_in_range(ingress, exposure->host_port)
		                  ? strerror(cause)
		                  : "it is outside the configured range");
		return 0;
	}
	if (exposure->tries && cause != EADDRINUSE) {
		error_set(err, REASON_FAILED,
		          "Can't listen on %s: %s. Check ingress_address and its ports in the "
		          "configuration file.",
		          ingress->address, strerror(cause));
		return 0;
	}
	while (exposure->tries < count) {
		int port = first + (exposure->first_try + exposure->tries++) % count;

		if (!is_taken(exposure, port))
			return port;
	}
	error_set(err, REASON_BUSY,
	          "Every port from %d to %d is in use (ingress_first_port, ingress_last_port). "
	          "`sandboxvm box unexpose` frees one.",
	          first, last_port(ingress));
	return 0;
}

static void on_bound(void *context, int cause, const struct error *lost);

static void try_port(struct exposure *exposure, int port)
{
	exposure->bound_port = port;

	struct message message = about(exposure, INGRESS_BIND);

	set_text(message.fields, INGRESS_OWN_ADDRESS, exposure->own_address);
	set_text(message.fields, INGRESS_OWN_NAME, exposure->own_name);
	ingress_helper_ask(exposure->ingress, &message, on_bound, exposure);
}

static void try_another(struct exposure *exposure, int cause)
{
	struct error err;
	int port = next_port(exposure, cause, &err);

	if (port)
		try_port(exposure, port);
	else
		exposure_settle(exposure, &err);
}

static void on_bound(void *context, int cause, const struct error *lost)
{
	struct exposure *exposure = context;

	exposure->is_bound = !cause && !lost;
	if (!exposure->is_bound)
		exposure->bound_port = 0;
	if (cause)
		try_another(exposure, cause);
	else
		exposure_settle(exposure, lost);
}

static void begin_search(struct exposure *exposure)
{
	struct ingress *ingress = exposure->ingress;
	uint16_t random;

	/* So that a browser rarely takes one sandbox for the one that had the port before. */
	random_bytes(&random, sizeof(random));
	exposure->first_try = random;
	exposure->tries = 0;
	if (ingress->unusable.reason)
		exposure_settle(exposure, &ingress->unusable);
	else if (is_in_range(ingress, exposure->host_port) &&
	         !is_taken(exposure, exposure->host_port))
		try_port(exposure, exposure->host_port);
	else
		try_another(exposure, EADDRINUSE);
}

void listen_open_all(struct ingress *ingress)
{
	for (struct exposure *exposure = LIST_FIRST(&ingress->exposures), *next; exposure;
	     exposure = next) {
		next = LIST_NEXT(exposure, link);
		begin_search(exposure);
	}
}

void listen_open(struct exposure *exposure)
{
	struct ingress *ingress = exposure->ingress;

	if (exposure->bound_port)
		return;
	if (ingress_helper_is_up(ingress) || ingress->unusable.reason) {
		begin_search(exposure);
		return;
	}
	ingress_helper_start(ingress);
	listen_open_all(ingress);
}

void listen_lose_all(struct ingress *ingress, const struct error *why)
{
	struct exposure *exposure;

	LIST_FOREACH (exposure, &ingress->exposures, link) {
		if (exposure->is_bound)
			replace_string(&exposure->problem, why->message);
		exposure->is_bound = false;
		exposure->bound_port = 0;
	}
}

void listen_serve(struct exposure *exposure, ingress_reply *reply, void *context)
{
	struct message message = about(exposure, INGRESS_SERVE);

	set_text(message.fields, INGRESS_DIGEST, exposure->token_digest);
	ingress_helper_ask(exposure->ingress, &message, reply, context);
}

void listen_close(struct exposure *exposure, ingress_reply *reply, void *context)
{
	struct message message = about(exposure, INGRESS_CLOSE);

	exposure->is_bound = false;
	exposure->bound_port = 0;
	ingress_helper_forget(exposure->ingress, exposure);
	ingress_helper_ask(exposure->ingress, &message, reply, context);
}
