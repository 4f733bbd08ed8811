/*
 * What a VM prints, reduced to the sequences that are safe to give to libvterm. Its parser trusts
 * its input: it overruns on a long list of parameters, and on characters of negative width.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"

enum sieve_state {
	SIEVE_TEXT,
	SIEVE_ESCAPE,
	SIEVE_SEQUENCE,
	SIEVE_STRING,
};

/* Zero-initialise it. */
struct sieve {
	enum sieve_state state;
	char held[96]; /* a character or a sequence, so far */
	size_t held_len;
	bool too_long;
	uint32_t last;  /* the last character that took room, for a request to repeat it */
	unsigned marks; /* combining ones since then */
};

/* Appends whole characters and sequences only. Titles, the clipboard and the like are dropped. */
void sieve_pass(struct sieve *sieve, const char *data, size_t len, struct buf *out);
