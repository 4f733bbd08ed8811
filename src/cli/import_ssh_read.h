/* An ssh_config as a flat list of the lines that matter to us, with its Includes read in. */
#pragma once

#include "cli/import_plan.h"

enum keyword {
	KEYWORD_HOST,
	KEYWORD_MATCH,
	KEYWORD_INCLUDE, /* one for each file; that file's lines follow it */
	KEYWORD_HOSTNAME,
	KEYWORD_USER,
	KEYWORD_PORT,
	KEYWORD_IDENTITY_FILE,
	KEYWORD_CERTIFICATE_FILE,
	KEYWORD_PROXY_JUMP,
	KEYWORD_PROXY_COMMAND,
	KEYWORD_CANONICALIZE,
	KEYWORD_TAG,
	KEYWORD_COUNT,
};

struct directive {
	enum keyword keyword;
	struct strlist words; /* at least one */
	char *source;
	size_t end; /* of an Include: the index after its file's last line */
};

struct directives {
	struct directive *items;
	size_t len;
	size_t files;
};

/* Lines that ssh would reject become the plan's problems. */
void directives_read(struct directives *list, struct import_plan *plan, const char *path,
                     const char *text);
void directives_free(struct directives *list);
