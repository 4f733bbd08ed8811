/* Starts sandboxvm-ingress and hands it the certificate, which the service then wipes. */
#pragma once

#include "kinds/ingress/ingress.h"

struct ingress_launch {
	struct ingress *ingress; /* for the main thread; NULL once it wants no helper */
	const char *address, *host, *certificate, *key;

	struct helper process; /* its pid is 0 if it could not be started */
	struct error err;
};

/* The caller frees it. */
struct ingress_launch *ingress_launch_new(struct ingress *ingress);
/* Takes a struct ingress_launch. It blocks, and any thread may call it. */
void ingress_launch_run(void *context);
