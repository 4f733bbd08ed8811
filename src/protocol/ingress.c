#include "protocol/ingress.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"

enum {
	MOST_ERRNO = 4095
};

struct message ingress_about(int64_t conn, enum ingress_message type)
{
	return (struct message){.type = type,
	                        .fields = json_pack("{sI}", INGRESS_CONN, (json_int_t)conn)};
}

/* -1 unless it is a number from 0 to most. */
static int64_t read_number(const json_t *fields, const char *key, int64_t most)
{
	int64_t value = field_int(fields, key, -1);

	return value >= 0 && value <= most ? value : -1;
}

/* It goes into history, so it is written anew from its bits. */
static bool read_peer(const json_t *fields, struct ingress_report *report)
{
	const char *text = field_text_or(fields, INGRESS_PEER, "");
	int family = strchr(text, ':') ? AF_INET6 : AF_INET;
	struct in6_addr address;

	if (inet_pton(family, text, &address) != 1)
		return false;
	return inet_ntop(family, &address, report->peer, sizeof(report->peer)) != NULL;
}

bool ingress_read_report(const struct message *message, struct ingress_report *report)
{
	const json_t *fields = message->fields;

	*report = (struct ingress_report){
		.type = message->type,
		.conn = read_number(fields, INGRESS_CONN, INT64_MAX),
		.token = field_text(fields, INGRESS_TOKEN),
	};
	if (message->type != INGRESS_DATA && message->len)
		return false;
	if (message->type != INGRESS_DONE && report->conn < 1)
		return false;
	switch (message->type) {
	case INGRESS_DONE:
		report->cause = (int)read_number(fields, INGRESS_CAUSE, MOST_ERRNO);
		return report->cause >= 0;
	case INGRESS_VISITOR:
		report->port = (int)read_number(fields, INGRESS_PORT, UINT16_MAX);
		if (report->port < 1)
			return false;
		return read_peer(fields, report);
	case INGRESS_DATA:
		report->data = message->data;
		report->bytes = message->len;
		return message->len > 0 && message->len <= INGRESS_MOST_DATA;
	case INGRESS_WRITTEN: {
		int64_t bytes = read_number(fields, INGRESS_BYTES, INT32_MAX);

		report->bytes = (size_t)bytes;
		return bytes > 0;
	}
	case INGRESS_REQUEST:
	case INGRESS_GONE:
		return true;
	default:
		return false;
	}
}

/* A token is random and long, so a plain hash gives nothing away. */
char *ingress_token_digest(const char *token)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	struct buf hex = {0};

	SHA256((const unsigned char *)token, strlen(token), digest);
	hex_encode(&hex, digest, sizeof(digest));
	return buf_take(&hex);
}

bool ingress_token_fits(const char *token, const char *digest)
{
	if (!token)
		return false;

	char *actual = ingress_token_digest(token);
	size_t len = strlen(actual);
	bool same = strlen(digest) == len && CRYPTO_memcmp(actual, digest, len) == 0;

	free(actual);
	return same;
}

bool ingress_pem_failure(const char *setting, const char *path, const char *cause,
                         struct error *err)
{
	return failure(err, REASON_INVALID,
	               "%s %s can't be used: %s. Give the service readable PEM files that belong "
	               "together, without a passphrase, and restart it.",
	               setting, path, cause);
}
