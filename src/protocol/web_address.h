/* The http and https addresses of forges, in a form that every parser reads alike. */
#pragma once

#include <stdbool.h>

struct web_address {
	bool secure;
	char host[256]; /* lower case; an IPv6 address in brackets */
	int port;
	const char *path; /* the rest of the text: "" or from a slash on */
};

/* False unless it is a scheme, a host, perhaps a port and perhaps a plain path. */
bool web_address_parse(const char *text, struct web_address *address);
bool web_address_is_loopback(const struct web_address *address);
/* Without a default port or a slash at the end. The caller frees it. */
char *web_address_format(const struct web_address *address);
