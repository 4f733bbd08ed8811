/* Any bytes, as what an engine's script printed. */
#include <stdlib.h>
#include <string.h>

#include "engines/replies.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void check_handles(const struct strlist *handles)
{
	/* Later scripts split them at spaces. */
	for (size_t i = 0; i < handles->len; i++)
		if (!engine_handle_is_of("t", handles->items[i]) ||
		    strpbrk(handles->items[i], " \t\n*?["))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	char *printed = xmemdup(len ? (const char *)data : "", len);
	struct probe_reply probe = reply_probe(printed);
	struct listing_reply listing = reply_listing(printed, "t");
	struct description_reply description;

	if (reply_outcome(printed).bytes < 0)
		abort();
	check_handles(&listing.things.boxes);
	check_handles(&listing.things.images);
	check_handles(&listing.things.volumes);
	if (reply_description(printed, "sandboxvm-t-1", &description))
		description_reply_free(&description);
	json_decref(reply_denials(printed, &(struct egress_policy){.https_only = true}, 0));
	listing_reply_free(&listing);
	probe_reply_free(&probe);
	free(printed);
	return 0;
}
