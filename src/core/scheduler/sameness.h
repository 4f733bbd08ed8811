/*
 * Which of one order's runs printed the very same bytes, before masking and cutting. The digests
 * stay in the service and their key dies with the order, so no later run can test a guess.
 */
#pragma once

#include <openssl/types.h>

#include "core/store/run.h"

/* One order's. Zero-initialise it. */
struct sameness {
	unsigned char key[32];
	bool has_key;
	int64_t first_run;
	json_t *groups; /* by digest, the first run that printed that */
};

/* One run's. Zero-initialise it; until it is started, adding does nothing. */
struct output_digest {
	EVP_CIPHER_CTX *streams[STREAM_COUNT];
};

void output_digest_start(struct output_digest *digest, struct sameness *sameness);
void output_digest_add(struct output_digest *digest, enum stream stream, const char *data,
                       size_t len);
void output_digest_clear(struct output_digest *digest);

/* Ends the digest, and sets the run's output_set and output_group if it was started. */
void sameness_assign(struct sameness *sameness, const struct output_digest *digest,
                     struct run *run);
void sameness_clear(struct sameness *sameness);
