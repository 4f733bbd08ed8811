/* A request for approval. */
#pragma once

#include "client/present/sheet.h"

/*
 * content gets what would be done, all of which an approver must see, and about gets the rest. They
 * may be one sheet, and either may be NULL.
 */
void approval_present(const json_t *approval, struct sheet *about, struct sheet *content);
/* With how many have approved, or that it needs a review. */
formatter format_approval_state;

bool approval_is_for_pull(const json_t *approval);
bool approval_is_for_host(const json_t *approval);
