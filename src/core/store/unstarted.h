/*
 * An approved request keeps its sealed text while one of its runs has yet to end, or never started.
 * If dropping a text fails, it stays sealed.
 */
#pragma once

#include "core/store/store.h"

/* None while a run has yet to end, since a request is retried only once. */
bool store_unstarted_targets(struct store *store, const char *approval_id, struct strlist *targets,
                             struct error *err);
/* Drops the text of every approved request that has no such run. */
void store_drop_spent_texts(struct store *store);
void store_drop_request_text(struct store *store, const char *approval_id);
