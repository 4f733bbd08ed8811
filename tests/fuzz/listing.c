/* Any bytes as what a VM printed when it was asked for a directory's entries. */
#include "protocol/listing.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	struct buf text = {0};
	struct listing listing;

	buf_add(&text, data, len);
	if (listing_read(&text, &listing) && listing.directory[0] != '/')
		abort();
	for (size_t i = 0; i < listing.count; i++)
		if (!listing.entries[i].name[0] || strchr(listing.entries[i].name, '/'))
			abort();
	listing_clear(&listing);
	buf_free(&text);
	return 0;
}
