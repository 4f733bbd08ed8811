/* What sandboxvm-git does to itself before it runs git. It can't be undone, and git inherits it. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

struct confinement {
	const struct strlist *writable; /* directories */
	const char *readable;           /* a directory */
	const char *ca_file;            /* optional */
	int port;                       /* the one TCP port to reach, besides DNS */
	const struct strlist *secrets;  /* paths that must turn out to be unreadable */
};

/* If this fails, nothing may be run. */
bool git_confine(const struct confinement *confinement, struct error *err);
