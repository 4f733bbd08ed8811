/* sandboxvm-ingress: listens on exposed ports, and speaks TLS and HTTP with their visitors. */
#include <errno.h>
#include <unistd.h>

#include "helpers/common/start.h"
#include "helpers/ingress/ports.h"
#include "helpers/ingress/tls.h"
#include "helpers/ingress/visitor.h"
#include "protocol/ingress.h"

static struct message done(int cause)
{
	return (struct message){.type = INGRESS_DONE,
	                        .fields = json_pack("{si}", INGRESS_CAUSE, cause)};
}

static bool load_certificate(SSL_CTX *tls, const struct message *message, struct error *err)
{
	size_t offset = (size_t)field_int(message->fields, INGRESS_KEY_OFFSET, 0);
	struct pem_file certificate = {field_text(message->fields, INGRESS_CERTIFICATE),
	                               message->data, offset};
	struct pem_file key = {field_text(message->fields, INGRESS_KEY), message->data + offset,
	                       message->len - offset};

	return tls_load(tls, certificate, key, err);
}

static void configure(struct front *front, struct message_socket *service, SSL_CTX *tls)
{
	struct message message;
	struct error err;

	helper_receive(service, &message);
	front->address = xstrdup(field_text_or(message.fields, INGRESS_ADDRESS, ""));
	front->host = xstrdup(field_text_or(message.fields, INGRESS_HOST, ""));
	if (field_given(message.fields, INGRESS_CERTIFICATE)) {
		if (!load_certificate(tls, &message, &err)) {
			helper_send_failure(service, &err);
			_exit(EXIT_FAILED);
		}
		front->tls = tls;
	} else {
		SSL_CTX_free(tls);
	}
	message_forget(service);
	message = done(0);
	helper_send(service, &message);
}

/* Returns 0, or an errno value. */
static int change_port(struct front *front, const struct message *message)
{
	const json_t *fields = message->fields;
	int number = (int)field_int(fields, INGRESS_PORT, 0);
	struct port *port = port_find(front, number);

	if (message->type == INGRESS_BIND)
		return port_bind(front, number, field_text_or(fields, INGRESS_OWN_ADDRESS, ""),
		                 field_text_or(fields, INGRESS_OWN_NAME, ""));
	if (!port)
		return ENOENT;
	if (message->type == INGRESS_SERVE)
		port_serve(port, field_text(fields, INGRESS_DIGEST));
	else
		port_close(port);
	return 0;
}

static void on_message(void *context, const struct message *message)
{
	struct front *front = context;
	struct message reply;

	switch (message->type) {
	case INGRESS_BIND:
	case INGRESS_SERVE:
	case INGRESS_CLOSE:
		reply = done(change_port(front, message));
		break;
	case INGRESS_PING:
		reply = done(0);
		break;
	default:
		visitors_take(front, message);
		return;
	}
	message_pump_send(&front->service, &reply);
}

static void on_service_gone(UNUSED void *context)
{
	_exit(EXIT_DONE);
}

int main(int argc, UNUSED char **argv)
{
	struct front front = {.service = {on_message, on_service_gone, .context = &front}};
	struct message_socket service;

	helper_begin(argc, &service);

	/* This loads OpenSSL's configuration and providers while files can still be opened. */
	SSL_CTX *tls = SSL_CTX_new(TLS_server_method());

	front.base = event_base_new();
	if (!front.base)
		_exit(EXIT_FAILED);
	helper_confine(&service, &(struct confinement){.abilities = CAN_LISTEN});
	configure(&front, &service, tls);
	TAILQ_INIT(&front.visitors);
	ports_start(&front);
	message_pump_start(&front.service, front.base, &service);
	event_base_dispatch(front.base);
	_exit(EXIT_FAILED);
}
