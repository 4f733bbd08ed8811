#include "helpers/ssh/certificate.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/encode.h"

#define TYPE_SUFFIX "-cert-v01@openssh.com"

enum {
	USER_CERTIFICATE = 1
};

static int64_t read_time(struct wire *fields)
{
	uint64_t seconds = wire_u64(fields);

	return seconds > INT64_MAX / 1000 ? INT64_MAX : (int64_t)seconds * 1000;
}

static bool take_key(struct wire *fields, const struct private_key *key)
{
	struct buf name = {0};
	struct buf public = {0};

	buf_addf(&name, "%s" TYPE_SUFFIX, key->type->name);
	private_key_write_public(key, &public);

	bool same = wire_is(wire_string(fields), name.data);

	wire_string(fields); /* the nonce */
	if (same)
		same = wire_equal(wire_take(fields, public.len), wire_of(public.data, public.len));
	buf_free(&name);
	buf_free(&public);
	return same;
}

static bool decode(struct buf *blob, const char *text)
{
	const char *base64 = strstr(text, TYPE_SUFFIX);

	if (!base64)
		return false;
	base64 += strlen(TYPE_SUFFIX);
	base64 += strspn(base64, " \t");
	return base64_decode(blob, base64, strcspn(base64, " \t\r\n"));
}

bool certificate_read(struct certificate *certificate, const struct buf *text,
                      const struct private_key *key, struct error *err)
{
	if (!decode(&certificate->blob, buf_str(text)))
		return failure(err, REASON_INVALID,
		               "This is not an SSH certificate. Give the file whose name ends in "
		               "-cert.pub.");

	struct wire fields = wire_of(certificate->blob.data, certificate->blob.len);

	if (!take_key(&fields, key))
		return failure(
			err, REASON_INVALID,
			"The certificate is for another key. Give the one that was issued for "
			"this private key.");
	wire_u64(&fields); /* the serial number */

	uint32_t kind = wire_u32(&fields);

	wire_string(&fields); /* the key's id */
	for (struct wire names = wire_string(&fields); names.len;) {
		char *principal = wire_text(&names);

		strlist_add(&certificate->principals, principal);
		free(principal);
	}
	certificate->valid_from_ms = read_time(&fields);
	certificate->valid_until_ms = read_time(&fields);
	/* Options, extensions, a reserved field, the authority's key and its signature. */
	for (int i = 0; i < 5; i++)
		wire_string(&fields);
	if (fields.bad)
		return failure(err, REASON_INVALID,
		               "The certificate is cut short. Copy the whole file again.");
	if (kind != USER_CERTIFICATE)
		return failure(err, REASON_INVALID,
		               "This is a host certificate. Have the key signed without -h.");
	return true;
}

bool certificate_check_expiry(const struct certificate *certificate, struct error *err)
{
	if (clock_wall_ms() < certificate->valid_until_ms)
		return true;
	return failure(err, REASON_INVALID, "The certificate expired at %s. Have a new one issued.",
	               time_format(certificate->valid_until_ms).text);
}

void certificate_free(struct certificate *certificate)
{
	buf_free(&certificate->blob);
	strlist_free(&certificate->principals);
}
