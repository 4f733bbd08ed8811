/* Pull requests in the views of requests and runs. */
#pragma once

#include "cli/view.h"

/* proposal is a request's pull_request. */
void proposal_view(enum stream stream, const json_t *proposal);
/* The pull requests that fix a run, and what the one that it made fixes. */
void pull_links_view(enum stream stream, const json_t *run);
