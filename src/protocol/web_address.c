#include "protocol/web_address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static int default_port(const struct web_address *address)
{
	return address->secure ? 443 : 80;
}

/* 0 if text doesn't start with a host. */
static size_t host_length(const char *text)
{
	if (*text != '[')
		return isalnum((unsigned char)*text) ? strspn(text, PLAIN) : 0;

	size_t len = strcspn(text + 1, "]");
	char *inside = xmemdup(text + 1, len);
	struct in6_addr ignored;
	bool ok = text[len + 1] == ']' && inet_pton(AF_INET6, inside, &ignored) == 1;

	free(inside);
	return ok ? len + 2 : 0;
}

bool web_address_parse(const char *text, struct web_address *address)
{
	*address = (struct web_address){.secure = strncasecmp(text, "https://", 8) == 0};
	if (!address->secure && strncasecmp(text, "http://", 7) != 0)
		return false;

	const char *at = text + (address->secure ? 8 : 7);
	size_t len = host_length(at);

	if (!len || len >= sizeof(address->host))
		return false;
	for (size_t i = 0; i < len; i++)
		address->host[i] = (char)tolower((unsigned char)*at++);
	address->port = default_port(address);
	if (*at == ':') {
		address->port = 0;
		for (at++; isdigit((unsigned char)*at) && address->port <= 65535; at++)
			address->port = address->port * 10 + *at - '0';
	}
	address->path = at;
	return address->port > 0 && address->port <= 65535 && (!*at || *at == '/') &&
	       !at[strspn(at, PLAIN "/~")] && !strstr(at, "//") && !strstr(at, "/./") &&
	       !strstr(at, "/..");
}

bool web_address_is_loopback(const struct web_address *address)
{
	struct in_addr number;

	return text_equal(address->host, "localhost") || text_equal(address->host, "[::1]") ||
	       (inet_pton(AF_INET, address->host, &number) == 1 &&
	        ntohl(number.s_addr) >> 24 == 127);
}

char *web_address_format(const struct web_address *address)
{
	struct buf text = {0};

	buf_addf(&text, "%s://%s", address->secure ? "https" : "http", address->host);
	if (address->port != default_port(address))
		buf_addf(&text, ":%d", address->port);
	buf_adds(&text, address->path);
	if (text.data[text.len - 1] == '/')
		buf_truncate(&text, text.len - 1);
	return buf_take(&text);
}
