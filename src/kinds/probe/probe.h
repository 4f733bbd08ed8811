/* Test: fetch a host key for a person to confirm, then log in, probe, and only then pin. */
#pragma once

#include "core/control/control.h"
#include "core/policy/run_kind.h"

extern const struct run_kind probe_kind;

struct vm_test {
	const char *name;
	const char *fingerprint; /* the one confirmed, or NULL */
	const char *key_type;    /* its type, if that is known */
	const char *ticket;      /* optional */
	/* Called once, perhaps at once, and takes over details. err is NULL after a success. */
	void (*done)(void *context, json_t *details, const struct error *err);
	void *context;
};

void vm_test_start(struct control *control, const struct actor *actor, const struct vm_test *test);
