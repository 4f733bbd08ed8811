/*
 * Which stored secrets are masked by their value, and where. A marker in place of a guess would
 * confirm the guess, so a secret that could be guessed is masked only in a run that is sent it.
 */
#pragma once

#include "core/config/config.h"
#include "core/policy/order.h"
#include "core/store/store.h"
#include "protocol/credential.h"
#include "protocol/mask_spec.h"
#include "protocol/scope.h"

/* Only the main thread touches it. */
struct masks;

/* It borrows its arguments. */
struct masks *masks_new(struct store *store, const struct config *config,
                        const struct scopes *scopes);
void masks_free(struct masks *masks);

/* Call it after the secret of a scope or a credential was stored. */
void masks_changed(struct masks *masks);
/* Replaces the secrets that are neither of those: a line each. */
void masks_set_others(struct masks *masks, const struct buf *lines);

/* What is masked everywhere. It is valid until the next change, unless it is held. */
struct mask_spec *masks_site(struct masks *masks);
/* A masked copy of a short text, or of NULL. It waits for the judge. The caller frees it. */
bool masks_apply(struct masks *masks, const char *text, char **masked, struct error *err);
/* The same where failing is no choice: the text is then withheld, in so many words. */
char *masks_apply_or_withhold(struct masks *masks, const char *text);
/*
 * What one run adds to the site's, or NULL for nothing; the caller releases it. The scope, and the
 * credential that sudo is answered from, are NULL unless the run is sent their secret.
 */
struct mask_spec *masks_for_run(struct masks *masks, const struct order *order,
                                const struct scope *scope, const struct credential *for_sudo);
