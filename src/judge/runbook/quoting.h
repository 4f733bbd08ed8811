/* Where a marker stands in shell code, and how text must be written there to stay text. */
#pragma once

#include "base/buf.h"
#include "shell/walk.h"

enum quoting {
	QUOTING_UNKNOWN, /* as between backticks, in $'...' or in a here-document */
	QUOTING_NONE,
	QUOTING_ALWAYS, /* unquoted before < or >, where digits would name a descriptor */
	QUOTING_SINGLE,
	QUOTING_DOUBLE,
};

enum position {
	POSITION_OTHER, /* in arithmetic, within ${ }, or in no word at all */
	POSITION_ARGUMENT,
	POSITION_FILE,
	POSITION_INPUT,
	POSITION_VARIABLE,
	POSITION_COMPARED,
};

struct setting {
	enum quoting quoting;
	enum position position;
	bool is_substituted; /* its command's output becomes words */
	bool is_piped;       /* its command's output goes to another */
};

/* code has marker, a plain word, exactly once. */
struct setting quoting_find(const char *code, const char *marker);
/* With QUOTING_UNKNOWN, text must need none. */
void quoting_apply(struct buf *out, enum quoting quoting, const char *text);
