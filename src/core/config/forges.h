/* Private to core/config. */
#pragma once

#include <libconfig.h>

#include "protocol/forge.h"

/* Reads the list *at, and leaves *at on what an error is about. Clear forges either way. */
bool forges_read(struct forges *forges, struct strlist *descriptions, const config_setting_t **at,
                 struct error *err);
