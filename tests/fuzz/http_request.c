/* A visitor's request to an exposed port: its head, and then its body. */
#include <stdlib.h>
#include <string.h>

#include "helpers/ingress/http_request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data, *blank = memmem(text, size, "\r\n\r\n", 4);
	struct http_request request;

	if (!blank)
		return 0;

	size_t at = (size_t)(blank - text) + 4;
	bool ok = http_request_parse(&request, text, at);

	/* An empty line in what is passed on would start a second request. */
	if (ok && memmem(request.head.data, request.head.len, "\r\n\r\n", 4))
		abort();
	while (ok && at < size && request.body.state != BODY_OVER) {
		ssize_t taken = http_body_take(&request.body, text + at, size - at);

		if (taken > (ssize_t)(size - at))
			abort();
		ok = taken > 0;
		at += ok ? (size_t)taken : 0;
	}
	http_request_clear(&request);
	return 0;
}
