/* A pull request: as it is proposed, and on record. */
#pragma once

#include "client/present/sheet.h"

/* proposal is a request's pull_request. */
void proposal_present(const json_t *proposal, struct sheet *sheet);
/* The record, with who approved which commit. */
void pull_present(const json_t *pull, struct sheet *sheet);
/* The pull request that a run made, and those that fix it. */
void pull_present_links(const json_t *run, struct sheet *sheet);
formatter format_pull_state;
