/* What in a proposal an approver should look at twice. */
#pragma once

#include "base/json.h"
#include "mask/mask.h"

/*
 * An array of sentences: about content that is not shown and changes to CI, then about secrets,
 * masking markers and hidden characters in the text of terms and in what any commit of review adds.
 * review may be NULL.
 */
json_t *warnings_find(struct mask_rules *rules, const json_t *terms, const json_t *review);
