/* Pull requests on the screens of requests and runs. */
#pragma once

#include "ui/text/render.h"

/* proposal is a request's pull_request. */
void render_proposal(struct rich *out, const json_t *proposal);
/* The pull requests that fix a run, and what the one that it made fixes. */
void render_pull_links(struct rich *out, const json_t *run);
