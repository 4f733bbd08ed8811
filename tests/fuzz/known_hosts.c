#include <stdint.h>
#include <stdlib.h>

#include "base/text.h"
#include "helpers/ssh/key.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct known_host found;
	struct error err;

	for (int port = 22; port <= 23; port++)
		if (known_hosts_find((const char *)data, size, "web1", port, &found, &err) &&
		    !text_starts_with(found.fingerprint, "SHA256:"))
			abort();
	return 0;
}
