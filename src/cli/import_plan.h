/* What a file of hosts comes to, before the service sees any of it. */
#pragma once

#include "base/buf.h"
#include "base/strlist.h"

/* Strings are owned, and NULL when the file doesn't say. */
struct import_host {
	char *name;
	char *host;
	char *user;
	int port;
	char *via; /* "" for a direct connection */
	struct strlist tags;
	bool has_tags;
	char *key_file;
	char *cert_file;
	char *source; /* hosts.csv:4 */
};

/* Zero-initialise it, then set the choices. */
struct import_plan {
	/* The choices. The plan owns the lists. */
	const char *home;
	const char *local_user;
	const char *default_user;  /* may be NULL */
	const char *default_key;   /* may be NULL */
	struct strlist only, skip; /* patterns of names */
	bool sealed;               /* look at no other file, as when fuzzing */

	struct import_host *hosts;
	size_t len;
	struct strlist problems; /* each starts with its source */
	struct strlist warnings;
};

/* Takes over the contents of host. One that can't be a VM becomes a problem instead. */
bool import_plan_add(struct import_plan *plan, struct import_host *host);
const struct import_host *import_plan_find(const struct import_plan *plan, const char *name);
bool import_plan_wants(const struct import_plan *plan, const char *name);
/* Each keeps one copy of a message that is repeated. import_problem returns false. */
bool import_problem(struct import_plan *plan, const char *source, const char *format, ...)
	PRINTF_LIKE(3, 4);
void import_warning(struct import_plan *plan, const char *source, const char *format, ...)
	PRINTF_LIKE(3, 4);
void import_plan_free(struct import_plan *plan);

/* Whether the two lead to the same account by the same route, with the same key. */
bool import_host_same_login(const struct import_host *a, const struct import_host *b);
void import_host_clear(struct import_host *host);

/*
 * Appends a file's content as UTF-8 with plain newlines, whether it was saved as UTF-8, UTF-16 or
 * Windows-1252, with any line ends. False, with a problem, if it is not text.
 */
bool import_decode(struct import_plan *plan, const char *path, const char *data, size_t len,
                   struct buf *text);
/* Each gives a path that the caller frees: with ~ expanded, or taken from the folder of file. */
char *import_expand_home(const struct import_plan *plan, const char *path);
char *import_path_beside(const char *file, const char *path);
bool import_path_exists(const struct import_plan *plan, const char *path);
