#pragma once

#include "base/json.h"

/*
 * Checks an object against "name:type name:type! ...", where ! means required and the types are
 * s (text), t (ticket), y (bytes), i (integer), b (boolean), l (list of texts), o (list of objects)
 * and m (object).
 */
bool params_check(const char *spec, const json_t *params, struct error *err);

#define SECRET_PARAMS \
	"password:y key:y passphrase:y certificate:y certificate_optional:b sudo_password:y"
#define VM_PARAMS \
	"name:s! host:s port:i user:s via:s tags:l strict:b strict_off_seconds:i allow_sudo:b " \
	"policy:s approvers:i spare_shells:b"

/* Sets *index if params has key; anything but one of names is refused with the choices. */
bool params_choice(const json_t *params, const char *key, const char *const *names, size_t count,
                   int *index, struct error *err);
/* Replaces *field if params has key. An empty text clears it. */
void params_apply_text(const json_t *params, const char *key, char **field);
