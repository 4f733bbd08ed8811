/* Reads what remote/script/read.sh printed. */
#pragma once

#include "base/buf.h"

enum {
	MAX_SCRIPT_BYTES = 64 * 1024, /* of a text that is fetched */
	SHA256_HEX_LEN = 64,
};

enum found_state {
	FOUND_FILE,
	FOUND_MISSING,
	FOUND_SPECIAL, /* a directory, a device or the like */
	FOUND_UNREADABLE,
};

extern const char *const found_state_names[4];

struct found_script {
	enum found_state state;
	long long size;
	char digest[SHA256_HEX_LEN + 1]; /* the VM's; empty if it has no program for that */
	struct buf path;                 /* empty if PATH has none */
	struct buf text;                 /* all of it, unless size is over the limit */
};

/*
 * Reads the line at *text, and moves *text past it. most is the limit that the VM was given. Either
 * way, the caller clears found.
 */
bool found_read(const char **text, size_t most, struct found_script *found);
void found_clear(struct found_script *found);

/* Where a write to a file would land: see remote/file/look.sh. */
struct found_place {
	int exit_code;   /* that the write would have */
	char *leads_to;  /* - unless the file is a link, and then link in hex */
	struct buf link; /* its destination */
};

/* Reads the one line of text. Either way, the caller clears place. */
bool found_read_place(const char *text, struct found_place *place);
void found_clear_place(struct found_place *place);
