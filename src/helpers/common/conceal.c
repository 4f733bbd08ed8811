#include "helpers/common/conceal.h"

#include <string.h>

#include "base/buf.h"
#include "protocol/marker.h"

enum {
	SHORTEST_PIECE = 16,
};

/* The length of the piece of secret that text starts with. */
static size_t piece_length(const char *text, const char *secret)
{
	size_t longest = 0;

	for (; *secret; secret++) {
		size_t len = 0;

		while (secret[len] && text[len] == secret[len])
			len++;
		if (len > longest)
			longest = len;
	}
	return longest;
}

/* Goes by pieces, since a quotation may have been cut at either end. */
void error_conceal(struct error *err, const char *secret)
{
	size_t shortest = strnlen(secret, SHORTEST_PIECE);
	struct buf clean = {0};

	for (const char *at = err->message; *at;) {
		size_t len = piece_length(at, secret);

		if (len && len >= shortest) {
			buf_adds(&clean, MASK_MARKER);
			at += len;
		} else {
			buf_addc(&clean, *at++);
		}
	}
	error_set(err, err->reason, "%s", buf_str(&clean));
	buf_free(&clean);
}
