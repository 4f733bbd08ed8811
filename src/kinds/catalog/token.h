/* Access tokens, from Entra for a client secret or from a helper. None outlives its run. */
#pragma once

#include "kinds/catalog/https.h"
#include "kinds/catalog/start.h"

struct token {
	struct buf text;
	int64_t renew_at_ms; /* on the steady clock */
};

bool token_fetch(struct token *token, struct https *https, const struct mission *mission,
                 const struct scope *scope, const struct buf *secret, struct error *err);
