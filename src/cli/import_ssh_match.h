/* Works out which lines of an ssh_config apply to one name, as `ssh -G NAME` does. */
#pragma once

#include "cli/import_ssh_read.h"

struct ssh_settings {
	/* Set these first. user and port are what a command line would give, or NULL and 0. */
	const char *alias;
	const char *user;
	int port;

	char *hostname;
	const char *source; /* of the first Host line that names the alias; NULL if none does */
	/* The first line of each kind. ProxyJump and ProxyCommand share KEYWORD_PROXY_JUMP. */
	const struct directive *first[KEYWORD_COUNT];
	struct strlist identities, certificates; /* as they are written */
};

/* Afterwards user, port and hostname are all set. */
void ssh_settings_resolve(struct ssh_settings *settings, const struct directives *list,
                          struct import_plan *plan);
void ssh_settings_free(struct ssh_settings *settings);
/* Expands %h, ${NAME} and the like. NULL, with a problem at source, if it can't. */
char *ssh_settings_expand(const struct ssh_settings *settings, struct import_plan *plan,
                          const char *source, const char *text);
