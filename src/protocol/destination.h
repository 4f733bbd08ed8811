/* Where a tunnel leads. Only the VM looks the host up, so all that is known here is its text. */
#pragma once

#include "base/error.h"

enum {
	MAX_DESTINATION_HOST = 253
};

struct destination {
	char host[MAX_DESTINATION_HOST + 1]; /* an IPv6 address has no brackets here */
	int port;
};

/* HOST:PORT or [ADDRESS]:PORT. A name becomes lower case, and an address gets its usual form. */
bool destination_parse(const char *text, struct destination *destination, struct error *err);
/* The caller frees it. */
char *destination_format(const struct destination *destination);
/* Whether it reads as a link-local address, or as a cloud's metadata service. */
bool destination_is_metadata(const struct destination *destination);
