/* A directory's entries, and the diff of a write. */
#pragma once

#include "client/present/sheet.h"
#include "protocol/listing.h"

/* An array with an object for each entry. Its name is as set_bytes writes it. */
json_t *listing_to_json(const struct listing *listing);
formatter format_entry_name; /* with a slash for a directory, and a link's target */
formatter format_entry_size;

/* For a request or a run. It adds nothing unless that is a put's. */
void diff_present(const json_t *record, struct sheet *sheet);
