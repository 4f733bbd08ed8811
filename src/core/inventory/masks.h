/*
 * Which stored secrets are masked by their value, and where. A marker in place of a guess would
 * confirm the guess, so a secret that could be guessed is masked only in a run that is sent it.
 */
#pragma once

#include "core/executor/executor.h"

/*
 * The rules for the output of one run; the caller releases them. The scope, and the credential that
 * sudo is answered from, are NULL unless the run is sent their secret.
 */
struct mask_rules *masks_for_run(struct executor *executor, const struct order *order,
                                 const struct scope *scope, const struct credential *for_sudo);
