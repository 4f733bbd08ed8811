/*
 * What a standing approval rests on, besides its VMs: who gave it, and the grants that its
 * requester and those whom it names held then. The record keeps {approved_by, rights: {subject:
 * grants}}.
 */
#pragma once

#include "core/approvals/approvals.h"

json_t *basis_take(struct approvals *approvals, const struct approval *approval,
                   const struct strlist *approvers);
/* Whether its VMs, and the rights of all those people, are what they were. */
bool basis_holds(struct approvals *approvals, const struct approval *approval, struct error *why);
/* Notes the first role of anyone whom it named while they had none. Returns whether there was one.
 */
bool basis_note_first_roles(struct approvals *approvals, struct approval *approval);
/* Adds each login whose Unix groups bear on it, and gives that an account to be looked up. */
void basis_list_people(struct approvals *approvals, const struct approval *approval,
                       struct strlist *names);
