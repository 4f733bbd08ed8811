/*
 * Part of a file comes with the text around it, so that a secret which the range cuts is still
 * known. Only the masker sees that text. A first line gives the bytes and the lines that come
 * before the range, and its length or -1.
 */
#pragma once

#include <stdint.h>

#include "base/bounds.h"
#include "mask/mask.h"

/* Zero-initialise it. */
struct margins {
	char header[64];
	size_t header_len;
	bool has_header;
	int64_t bytes_before, lines_before, length; /* what is still to come */
	size_t bytes_after;
};

/* Gives the margins to the masker. Returns how much of the range there is, and moves data to it. */
size_t margins_take(struct margins *margins, struct masker *masker, const char **data, size_t len);
