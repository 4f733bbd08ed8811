/* Any bytes as what a VM printed when it was asked for a request's scripts. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "kinds/script/found.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	char *text = xmemdup((const char *)data, len);
	const char *at = text;
	struct found_script found;
	struct found_place place;

	while (found_read(&at, MAX_SCRIPT_BYTES, &found)) {
		if (found.text.len > MAX_SCRIPT_BYTES || found.state > FOUND_UNREADABLE)
			abort();
		if (found.digest[0] && strlen(found.digest) != SHA256_HEX_LEN)
			abort();
		found_clear(&found);
	}
	found_clear(&found);
	if (found_read_place(text, &place) && !place.link.len && strcmp(place.leads_to, "-") != 0)
		abort();
	found_clear_place(&place);
	free(text);
	return 0;
}
