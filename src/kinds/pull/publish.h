/* Carrying out an approved proposal, so that a repeat after any failure finishes it. */
#pragma once

#include "core/policy/run_kind.h"

/* These are steps of pull_kind. */
bool publish_prepare(struct job *job, struct error *why);
void publish_perform(const struct job *job, struct local_work *work);
void publish_digest(struct job *job, const struct buf *printed);
void publish_free_state(void *state);
