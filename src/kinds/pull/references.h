/* What a forge does because of the words in a pull request and its commits. */
#pragma once

#include "base/strlist.h"

struct references {
	struct strlist closes;   /* issues after a keyword such as "Fixes" */
	struct strlist mentions; /* people and teams, with their @ */
};

/* Adds those of text, which may be NULL. It errs towards too many: it doesn't know Markdown. */
void references_find(struct references *references, const char *text);
void references_clear(struct references *references);
