/* What in a proposal an approver should look at twice. */
#pragma once

#include "base/json.h"
#include "protocol/mask_spec.h"

/*
 * An array of sentences: about content that is not shown and changes to CI, then about secrets,
 * masking markers and hidden characters in the text of terms and in what any commit of review adds.
 * review may be NULL. It waits for the judge, and is NULL if that fails.
 */
json_t *warnings_find(const struct mask_spec *masks, const json_t *terms, const json_t *review,
                      struct error *err);
