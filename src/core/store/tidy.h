/* The store's housekeeping. */
#pragma once

#include <stdatomic.h>

#include "core/store/store.h"

struct tidy;

struct tidy_outcome {
	bool more;           /* another step has work to do */
	bool index_is_clean; /* of everything that was erased before this step began */
	struct error error;  /* REASON_NONE, or why the index fell behind; reads still work */
};

/* Lets readers use the search index, if it belongs to this store. One for each store. */
struct tidy *tidy_new(struct store *store);
void tidy_free(struct tidy *tidy);
/*
 * On any one thread at a time: moves the store's log into its file, erases from the index what
 * was erased from the store, and with extend indexes one batch of runs.
 */
void tidy_step(struct tidy *tidy, bool extend, const atomic_bool *stop,
               struct tidy_outcome *outcome);

/* On the main thread: empties the log, where erased text lingers. False while a reader needs it. */
bool store_scrub(struct store *store);
/* On any thread: checks the structure of the store's file. */
bool store_check(struct store *store, struct error *err);
