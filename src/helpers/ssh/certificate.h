/* OpenSSH user certificates. Whether to trust one is the server's decision. */
#pragma once

#include "base/strlist.h"
#include "helpers/ssh/private_key.h"

/* Zero-initialise it, and free it whether or not it was filled. */
struct certificate {
	struct buf blob;
	struct strlist principals;
	int64_t valid_from_ms, valid_until_ms;
};

/* Reads the text of a -cert.pub file, which must be for key. */
bool certificate_read(struct certificate *certificate, const struct buf *text,
                      const struct private_key *key, struct error *err);
bool certificate_check_expiry(const struct certificate *certificate, struct error *err);
void certificate_free(struct certificate *certificate);
