/* Giving the store's free space back to the file system, without holding up the service. */
#pragma once

#include <stdatomic.h>

#include "core/store/store.h"

enum shrink_need {
	SHRINK_NOTHING,
	SHRINK_IN_PLACE,
	SHRINK_BY_COPY, /* a file of format 5 or less can't shrink in place; its copy can */
};

/* Little free space is left alone, as new records will soon fill it. */
enum shrink_need store_shrink_need(struct store *store);
/* Shrinks in place for a few milliseconds. The file follows at the next checkpoint. */
bool store_shrink(struct store *store, bool *done, struct error *err);

struct store_copy;

/* On any thread: writes a compact copy beside the store. */
struct store_copy *store_copy_make(struct store *store, const atomic_bool *stop, struct error *err);
/*
 * Brings the copy up to date, and makes it the store's file. Fails with busy, which is worth
 * another try, while anything else has the store open.
 */
bool store_copy_swap_in(struct store *store, struct store_copy *copy, struct error *err);
/* On any thread: deletes whichever file is not the store, which takes a while if it is large. */
void store_copy_free(struct store_copy *copy);
