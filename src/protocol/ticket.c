#include "protocol/ticket.h"

#include <string.h>

bool ticket_check(const char *text, struct error *err)
{
	if (strlen(text) > MAX_TICKET_BYTES)
		return failure(err, REASON_INVALID,
		               "A ticket can be at most %d bytes. Give its id, such as INC-204.",
		               MAX_TICKET_BYTES);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		if (*at <= ' ' || *at == ',' || *at == 0x7f)
			return failure(
				err, REASON_INVALID,
				"A ticket is one word, such as INC-204, without spaces, commas or "
				"control characters. Check --ticket and SANDBOXVM_TICKET.");
	return true;
}
