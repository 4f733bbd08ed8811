/*
 * The diff of a put that waits for approval. A run of the kind `diff` reads the file on each
 * target, and the request's findings then have:
 *
 *   file      true
 *   found     by target, {expected, leads_to, version}, as in comparison.h
 *   problems  by target, why it could not be asked
 *   texts     by version, {diff, is_whole, obstacle}
 */
#pragma once

#include "kinds/script/readings.h"

extern const struct run_kind diff_kind;
extern const struct reader diff_reader;

/* Has the file of a new request read. */
void diff_note_wanted(json_t *findings);
/* Whether the request was to show the file on target, and could not. */
bool diff_is_unseen(const json_t *findings, const char *target);
/* What an approved write may replace on target: see put_checks. NULL if it had no diff to show. */
const char *diff_expected(const json_t *findings, const char *target);
const char *diff_leads_to(const json_t *findings, const char *target);
/* A put's describe. */
void diff_describe(struct kind_state *state, const struct order *order, json_t *request);
/* For a pending request: {diff, diff_is_whole, obstacle}, or NULL if it has no diff. */
json_t *diff_for_requester(const struct approval *approval);
