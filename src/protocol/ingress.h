/*
 * Between the service and sandboxvm-ingress. One socket carries every visitor's connection, so each
 * direction of a connection has a window, and a slow one holds up no other. The helper numbers the
 * connections, from 1 upwards. Either side ignores a message about one that it has ended.
 */
#pragma once

#include <netinet/in.h>

#include "protocol/message.h"

#define INGRESS_TOKEN_PREFIX "svmi_"

enum ingress_message {
	/* From the service. The helper answers each of these with INGRESS_DONE, in order. */
	INGRESS_CONFIGURE =
		MESSAGE_FIRST_OWN, /* {address, host, certificate, key, key_offset} PEM */
	INGRESS_BIND,              /* {port, own_address, own_name} */
	INGRESS_SERVE,             /* {port, digest}: hangs up on earlier visitors */
	INGRESS_CLOSE,             /* {port} */
	INGRESS_PING,
	/* From the service, unanswered. */
	INGRESS_ROOM,    /* {conn, bytes} that may be sent; the first admits the visitor */
	INGRESS_END,     /* {conn, status} and a text to respond with, unless status is 0 */
	INGRESS_HANG_UP, /* {conn} */
	/* From either. */
	INGRESS_DATA, /* {conn} and the bytes */
	/* From the helper. */
	INGRESS_DONE,    /* {cause}: an errno value, or 0 */
	INGRESS_VISITOR, /* {conn, port, peer, token}: a connection's first good request */
	INGRESS_REQUEST, /* {conn, token}: each later one */
	INGRESS_WRITTEN, /* {conn, bytes} that the visitor has taken */
	INGRESS_GONE,    /* {conn} */
};

#define INGRESS_ADDRESS "address"
#define INGRESS_BYTES "bytes"
#define INGRESS_CAUSE "cause"
#define INGRESS_CERTIFICATE "certificate"
#define INGRESS_CONN "conn"
#define INGRESS_DIGEST "digest"
#define INGRESS_HOST "host"
#define INGRESS_KEY "key"
#define INGRESS_KEY_OFFSET "key_offset"
#define INGRESS_OWN_ADDRESS "own_address"
#define INGRESS_OWN_NAME "own_name"
#define INGRESS_PEER "peer"
#define INGRESS_PORT "port"
#define INGRESS_STATUS "status"
#define INGRESS_TOKEN "token"

enum {
	INGRESS_MOST_DATA = 64 * 1024,
	INGRESS_MOST_MESSAGE = INGRESS_MOST_DATA + 1024,
	/* The helper confirms what it wrote in steps of the first; a run pauses above the second.
	 */
	INGRESS_LOW_WATER = 128 * 1024,
	INGRESS_HIGH_WATER = 512 * 1024,
	/* For a visitor to read our last words, and for a run to end by itself. */
	INGRESS_PARTING_SECONDS = 3,
};

enum ingress_status {
	INGRESS_NO_RESPONSE = 0,
	INGRESS_BAD_GATEWAY = 502,
	INGRESS_UNAVAILABLE = 503,
};

/* A message from the helper. What it points to is the message's. */
struct ingress_report {
	enum ingress_message type;
	int64_t conn;
	int cause, port;
	char peer[INET6_ADDRSTRLEN];
	const char *token; /* NULL if the visitor showed none */
	const char *data;
	size_t bytes; /* of data, or that were written */
};

/* The caller releases its fields. */
struct message ingress_about(int64_t conn, enum ingress_message type);
/* False if the helper may not send this, whatever the state of its connections. */
bool ingress_read_report(const struct message *message, struct ingress_report *report);

/* The caller frees it. */
char *ingress_token_digest(const char *token);
/* token may be NULL. */
bool ingress_token_fits(const char *token, const char *digest);
/* Says that the file that setting names is of no use. Returns false. */
bool ingress_pem_failure(const char *setting, const char *path, const char *cause,
                         struct error *err);
