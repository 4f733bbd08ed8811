/* The framing of helpers' messages: what decodes must encode to something that decodes alike. */
#include <stdlib.h>
#include <string.h>

#include "protocol/message.h"

enum {
	MOST = 4096
};

static void check_round_trip(const struct message *message)
{
	struct buf encoded = {0};
	struct message again;
	size_t size;

	message_encode(&encoded, message);
	if (message_decode(encoded.data, encoded.len, SIZE_MAX, &again, &size) != MESSAGE_COMPLETE)
		abort();
	if (size != encoded.len || again.type != message->type || again.len != message->len)
		abort();
	if (memcmp(again.data, message->data, again.len) != 0)
		abort();
	json_decref(again.fields);
	buf_free(&encoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	struct message message;
	size_t size;

	while (message_decode((const char *)data, len, MOST, &message, &size) == MESSAGE_COMPLETE) {
		if (size > len || message.len > MOST)
			abort();
		check_round_trip(&message);
		json_decref(message.fields);
		data += size;
		len -= size;
	}
	return 0;
}
