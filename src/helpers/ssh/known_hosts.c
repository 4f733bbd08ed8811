/* Reads the known_hosts format of sshd(8). Like ssh, it passes over lines that it can't use. */
#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "base/strlist.h"
#include "base/text.h"
#include "helpers/ssh/key.h"
#include "helpers/ssh/key_type.h"

struct search {
	char *name; /* as ssh writes it: in lower case, and [host]:port unless the port is 22 */
	struct key_summary *keys;
	size_t key_count;
	struct strlist revoked;
	bool has_authority;
};

/* hashed is SALT|HASH. */
static bool hash_matches(const char *hashed, const char *name)
{
	const char *bar = strchr(hashed, '|');
	struct buf salt = {0};
	struct buf hash = {0};
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned len = 0;
	bool same = false;

	if (!bar || !base64_decode(&salt, hashed, (size_t)(bar - hashed)))
		goto out;
	if (!base64_decode(&hash, bar + 1, strlen(bar + 1)))
		goto out;
	if (HMAC(EVP_sha1(), buf_str(&salt), (int)salt.len, (const unsigned char *)name,
	         strlen(name), digest, &len))
		same = wire_equal(wire_of(digest, len), wire_of(hash.data, hash.len));
out:
	buf_free(&salt);
	buf_free(&hash);
	return same;
}

static bool hosts_match(char *hosts, const char *name)
{
	bool matched = false;

	if (text_starts_with(hosts, "|1|"))
		return hash_matches(hosts + 3, name);
	for (const char *pattern; (pattern = strsep(&hosts, ","));) {
		if (*pattern == '!' && text_matches(pattern + 1, name, true))
			return false;
		matched |= text_matches(pattern, name, true);
	}
	return matched;
}

static bool read_key(const char *type, const char *base64, struct key_summary *key)
{
	struct buf blob = {0};
	bool ok = base64_decode(&blob, base64, strlen(base64));

	if (ok)
		ok = key_summarize(wire_of(blob.data, blob.len), key);
	buf_free(&blob);
	return ok && text_equal(type, key->type->name);
}

static void read_line(struct search *search, char *line)
{
	static const char blanks[] = " \t";
	char *rest = NULL;
	char *first = strtok_r(line, blanks, &rest);

	if (!first || *first == '#')
		return;

	const char *marker = *first == '@' ? first : NULL;
	char *hosts = marker ? strtok_r(NULL, blanks, &rest) : first;
	const char *type = strtok_r(NULL, blanks, &rest);
	const char *base64 = strtok_r(NULL, blanks, &rest);
	struct key_summary key;

	if (!base64 || !hosts_match(hosts, search->name))
		return;
	if (!read_key(type, base64, &key))
		return;
	if (text_equal(marker, "@revoked")) {
		strlist_add(&search->revoked, key.fingerprint);
	} else if (text_equal(marker, "@cert-authority")) {
		search->has_authority = true;
	} else if (!marker) {
		search->keys = xreallocarray(search->keys, search->key_count + 1, sizeof(key));
		search->keys[search->key_count++] = key;
	}
}

static bool choose(const struct search *search, struct known_host *found, struct error *err)
{
	const struct key_summary *best = NULL;
	const char *lack = "has no key for";

	/* Of two keys of one type the later wins, since ssh appends what it learns. */
	for (size_t i = 0; i < search->key_count; i++) {
		const struct key_summary *key = &search->keys[i];

		if ((!best || key->type <= best->type) &&
		    !strlist_has(&search->revoked, key->fingerprint))
			best = key;
	}
	if (best) {
		snprintf(found->fingerprint, sizeof(found->fingerprint), "%s", best->fingerprint);
		snprintf(found->type, sizeof(found->type), "%s", best->type->name);
		return true;
	}
	if (search->key_count)
		lack = "marks as revoked the key of";
	else if (search->has_authority)
		lack = "has only a certificate authority for";
	return failure(err, REASON_NOT_FOUND,
	               "The known_hosts file %s %s. Test this VM by itself, and compare its "
	               "fingerprint with the one on the VM.",
	               lack, search->name);
}

bool known_hosts_find(const char *text, size_t len, const char *host, int port,
                      struct known_host *found, struct error *err)
{
	struct search search = {
		.name = port == 22 ? xstrdup(host) : xasprintf("[%s]:%d", host, port),
	};
	size_t at = len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

	for (char *c = search.name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	while (at < len) {
		size_t line_len = 0;

		while (at + line_len < len && text[at + line_len] != '\n' &&
		       text[at + line_len] != '\r')
			line_len++;

		char *line = xmemdup(text + at, line_len);

		read_line(&search, line);
		free(line);
		at += line_len + 1;
	}

	bool ok = choose(&search, found, err);

	free(search.name);
	free(search.keys);
	strlist_free(&search.revoked);
	return ok;
}
