/*
 * The terms of a proposal: all that an approval binds to, as a JSON object that is sealed with the
 * request.
 *
 *   action                   "propose" or "update"
 *   forge, forge_url, repository, branch, base, fixes
 *   title, description, draft   for an update, only those that change
 *   commit, base_commit      if there is something to push
 *   previous                 with commit: where the branch must be; absent if it must not exist
 *   review                   with commit: its name in the spool
 *   number, url, old         for an update; old has the title, description and draft until now
 *   replaces                 the id of an earlier record of this branch's name, which is over
 *   warnings, closes, mentions
 */
#pragma once

#include "base/json.h"

bool terms_are_update(const json_t *terms);
/* What history shows as the command. The caller frees it. */
char *terms_describe(const json_t *terms);
/* What an approver reads: the terms, with the commits and the diff. */
json_t *terms_present(const json_t *terms, const char *spool, struct error *err);

/* Appends an invisible line by which a pull request is known as the one that has this token. */
void description_sign(struct buf *description, const char *token);
bool description_is_signed(const char *description, const char *token);
/* A copy without that line. description may be NULL. */
char *description_unsigned(const char *description, const char *token);
