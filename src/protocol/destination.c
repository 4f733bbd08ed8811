#include "protocol/destination.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

static bool is_name(const char *text)
{
	return *text && *text != '-' && !text[strspn(text, NAME_LETTERS)];
}

/* Ignores a zone, as in fe80::1%eth0. */
static bool read_ipv6(const char *host, struct in6_addr *address)
{
	char number[MAX_DESTINATION_HOST + 1];

	snprintf(number, sizeof(number), "%.*s", (int)strcspn(host, "%"), host);
	return inet_pton(AF_INET6, number, address) == 1;
}

static bool settle_ipv6(struct destination *destination)
{
	const char *percent = strchr(destination->host, '%');
	char number[INET6_ADDRSTRLEN], zone[32];
	struct in6_addr address;

	if (!read_ipv6(destination->host, &address))
		return false;
	if (percent && (!is_name(percent + 1) || strlen(percent) >= sizeof(zone)))
		return false;
	snprintf(zone, sizeof(zone), "%s", percent ? percent : "");
	/* A rule about an IPv4 address must also fit it in this dress. */
	if (IN6_IS_ADDR_V4MAPPED(&address)) {
		inet_ntop(AF_INET, address.s6_addr + 12, destination->host, INET_ADDRSTRLEN);
		return true;
	}
	inet_ntop(AF_INET6, &address, number, sizeof(number));
	snprintf(destination->host, sizeof(destination->host), "%s%s", number, zone);
	return true;
}

/* A resolver reads 0x7f.1 and 2130706433 as addresses, and an approver wouldn't. */
static bool settle_name(struct destination *destination)
{
	struct in_addr address;

	if (!is_name(destination->host))
		return false;
	for (char *c = destination->host; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	if (inet_aton(destination->host, &address))
		inet_ntop(AF_INET, &address, destination->host, INET_ADDRSTRLEN);
	return true;
}

static bool read_host(const char *text, size_t len, struct destination *destination)
{
	bool has_brackets = len > 2 && text[0] == '[' && text[len - 1] == ']';

	if (has_brackets) {
		text++;
		len -= 2;
	}
	if (len > MAX_DESTINATION_HOST)
		return false;
	memcpy(destination->host, text, len);
	destination->host[len] = '\0';
	if (has_brackets)
		return settle_ipv6(destination);
	return settle_name(destination);
}

bool destination_parse(const char *text, struct destination *destination, struct error *err)
{
	const char *colon = strrchr(text, ':');
	int64_t port;

	if (!colon || !read_host(text, (size_t)(colon - text), destination))
		return failure(err, REASON_INVALID,
		               "The destination must be HOST:PORT as the VM sees it, such as "
		               "localhost:5432 or [::1]:5432.");
	if (!text_to_int(colon + 1, 1, UINT16_MAX, &port))
		return failure(err, REASON_INVALID,
		               "The destination's port must be a number from 1 to %d.", UINT16_MAX);
	destination->port = (int)port;
	return true;
}

char *destination_format(const struct destination *destination)
{
	if (strchr(destination->host, ':'))
		return xasprintf("[%s]:%d", destination->host, destination->port);
	return xasprintf("%s:%d", destination->host, destination->port);
}

bool destination_is_metadata(const struct destination *destination)
{
	static const char *const patterns[] = {
		/* Link-local, also through NAT64 or a name that spells the address. */
		"169.254.*", "*.169.254.*.*.*", "*169-254-*", "*:a9fe:*", "::169.254.*", "fe8?:*",
		"fe9?:*", "fea?:*", "feb?:*",
		/* The addresses that some clouds use instead, and their names. */
		"100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2:*", "fd20:ce:*",
		"fd00:c1:*", "metadata", "metadata.*", "instance-data", "instance-data.*"};

	for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
		if (text_matches(patterns[i], destination->host, true))
			return true;
	return false;
}
