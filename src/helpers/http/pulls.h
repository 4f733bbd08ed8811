/* What kinds/pull/forge_session.h describes, in the forge's API. Names have been checked. */
#pragma once

#include "helpers/http/api.h"

struct pull_search {
	const char *head, *base, *mark;
};

/* Each appends to out. */
bool api_default_branch(struct api *api, struct buf *out, struct error *err);
bool api_branch_tip(struct api *api, const char *branch, struct buf *out, struct error *err);

bool api_pull_find(struct api *api, const struct pull_search *search, struct forge_pull *pull,
                   struct error *err);
bool api_pull_get(struct api *api, int64_t number, struct forge_pull *pull, struct error *err);
bool api_pull_open(struct api *api, const struct pull_search *search, const struct pull_text *text,
                   struct forge_pull *pull, struct error *err);
bool api_pull_update(struct api *api, int64_t number, const struct pull_text *text,
                     struct forge_pull *pull, struct error *err);
