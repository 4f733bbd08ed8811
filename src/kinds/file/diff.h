/*
 * The diff of a put that waits for approval. A run of the kind `diff` reads the file on each
 * target, and the request's findings then have:
 *
 *   file      true
 *   found     by target, {expected, version}, as in comparison.h
 *   problems  by target, why it could not be asked
 *   texts     by version, {diff, is_whole}
 */
#pragma once

#include "kinds/script/readings.h"

extern const struct run_kind diff_kind;
extern const struct reader diff_reader;

/* Has the file of a new request read. */
void diff_note_wanted(json_t *findings);
/* What the approver's diff for target was made against, or NULL. */
const char *diff_expected(const json_t *findings, const char *target);
/* A put's describe. */
void diff_describe(struct kind_state *state, const struct order *order, json_t *request);
