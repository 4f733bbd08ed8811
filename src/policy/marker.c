#include "policy/marker.h"

#include <string.h>

#include "base/cut.h"
#include "policy/mask.h"
#include "policy/order.h"

const char *marker_in(const char *text, size_t len)
{
	if (memmem(text, len, MASK_MARKER, strlen(MASK_MARKER)))
		return MASK_MARKER;
	if (memmem(text, len, SHORTENED_MARKER, strlen(SHORTENED_MARKER)))
		return SHORTENED_MARKER;
	return cut_has_note(text, len) ? "[... N bytes cut ...]" : NULL;
}

bool marker_check_input(const char *text, size_t len, struct error *why)
{
	const char *marker = marker_in(text, len);

	if (!marker)
		return true;
	return failure(why, REASON_FORBIDDEN,
	               "The input has %s, which stands for text that was not shown. Start from "
	               "the real file, as `sandboxvm read VM PATH` prints it. If the file really "
	               "has those words, add --allow-markers.",
	               marker);
}

bool marker_check_order(const struct order *order, bool is_agent, struct error *why)
{
	bool is_command = order->kind == KIND_COMMAND;
	const char *marker;

	/* A workspace has its own rule, since a repository may hold these words. */
	if (order->in_workspace || (!is_command && order->kind != KIND_PUT))
		return true;
	marker = is_command && order->text ? marker_in(order->text, strlen(order->text)) : NULL;
	if (marker)
		return failure(
			why, REASON_FORBIDDEN,
			"The command has %s, which stands for text that was not shown. Put the "
			"real text there. If you mean the words themselves, split them with "
			"quotes, as in '[mas''ked]'.",
			marker);
	if (!is_agent && order->allows_markers)
		return true;
	if (!is_agent)
		return marker_check_input(buf_str(&order->input), order->input.len, why);
	if (order->allows_markers)
		return failure(why, REASON_FORBIDDEN, "Only a person may give --allow-markers.");
	marker = marker_in(buf_str(&order->input), order->input.len);
	if (marker)
		return failure(
			why, REASON_FORBIDDEN,
			"The input has %s, which stands for text that you were not shown. Edit "
			"the file in place, as with sed, and leave those lines alone.",
			marker);
	return true;
}
