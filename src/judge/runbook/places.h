/* Follows each marker in a line through every shell that reads it, to the program that gets it. */
#pragma once

#include "base/strlist.h"
#include "judge/runbook/quoting.h"

#define MARKER_STEM "SvParam"

enum {
	MAX_SHELLS = 4
};

/* What a value may be made of, if it is to stay text. Each admits less than the one before. */
enum room {
	ROOM_ANY,
	ROOM_PLAIN, /* nothing that a shell splits or expands */
	ROOM_WORD,
	ROOM_DIGITS,
	ROOM_NONE,
};

struct limit {
	enum room room;
	const char *because; /* where it stands, to follow "stands" */
};

struct place {
	char marker[sizeof(MARKER_STEM "00x")];
	/* The rest is filled by places_follow. */
	enum quoting quotings[MAX_SHELLS]; /* outermost first */
	size_t shells;
	struct limit limit;
	bool may_be_option; /* if its value starts with a dash */
};

/* line has each marker once. */
void places_follow(const char *line, struct place *places, size_t count);
/* The bytes that a room admits; NULL for ROOM_ANY. */
const char *room_bytes(enum room room);
/* Appends value as it must be written in the line. */
void place_write(const struct place *place, const char *value, struct buf *out);
