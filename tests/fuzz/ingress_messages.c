/* Whatever sandboxvm-ingress sends, a report that the service accepts is within its bounds. */
#include <stdlib.h>
#include <string.h>

#include "protocol/ingress.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void check(const struct message *message)
{
	struct ingress_report report;

	if (!ingress_read_report(message, &report))
		return;
	if (report.type < INGRESS_DATA || report.type > INGRESS_GONE)
		abort();
	if (report.type == INGRESS_DONE ? report.cause < 0 : report.conn < 1)
		abort();
	if (report.type == INGRESS_DATA && report.bytes > INGRESS_MOST_DATA)
		abort();
	if (report.type == INGRESS_VISITOR &&
	    (report.port < 1 || report.port > UINT16_MAX || !*report.peer))
		abort();
	if (report.peer[strspn(report.peer, "0123456789abcdef.:")])
		abort();
	if (ingress_token_fits(report.token, ""))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	const char *bytes = (const char *)data;
	struct message message;
	size_t size;

	/* A type and bare JSON too, so that a mutation need not keep the lengths right. */
	if (len) {
		message = (struct message){.type = *data % (INGRESS_GONE + 2),
		                           .fields = json_loadb(bytes + 1, len - 1, 0, NULL)};
		check(&message);
		json_decref(message.fields);
	}
	while (message_decode(bytes, len, INGRESS_MOST_MESSAGE, &message, &size) ==
	       MESSAGE_COMPLETE) {
		check(&message);
		json_decref(message.fields);
		bytes += size;
		len -= size;
	}
	return 0;
}
