/* Where a service keeps its files and listens. Both sides work it out from the environment. */
#pragma once

#include "base/error.h"

enum location_kind {
	LOCATION_PERSONAL, /* a client may start it */
	LOCATION_SHARED,
	LOCATION_SOCKET, /* named by SANDBOXVM_SOCKET; only socket is set */
};

/* The paths are absolute, and owned. */
struct location {
	enum location_kind kind;
	char *socket;
	char *home;
	char *config;
};

bool location_for_client(struct location *location, struct error *err);
bool location_for_service(struct location *location, bool shared, struct error *err);
void location_free(struct location *location);

/*
 * These return a non-blocking descriptor, or -1 with errno set. The path may be longer than a
 * socket address can hold.
 */
int socket_connect(const char *path);
int socket_listen(const char *path);
