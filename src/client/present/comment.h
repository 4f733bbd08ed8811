/* The comments on a request. */
#pragma once

#include "client/present/sheet.h"

size_t comment_count(const json_t *request);
/* NULL if there is none. */
const json_t *comment_latest(const json_t *request);
void comments_present(const json_t *request, struct sheet *sheet);
