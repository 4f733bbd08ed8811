/*
 * Reads what an engine's scripts print: lines of a key, a space and a value. No I/O. A VM may
 * print anything, so a line that isn't exactly right is passed over.
 */
#pragma once

#include "engines/engine.h"

/* The value of the first line with that key, or NULL. The caller frees it. */
char *reply_text(const char *printed, const char *key);
/* -1 unless that value is a number. */
int64_t reply_number(const char *printed, const char *key);

/* "engine TEXT", "runtime NAME", "gvisor yes", "ulimits yes", and "ABILITY yes|WHAT IT LACKS". */
struct probe_reply {
	char *description; /* the engine's version and runtime, for people */
	char *runtime;     /* if the group must name one */
	bool uses_gvisor, needs_ulimits;
	bool can[ABILITY_COUNT];
	char *lacks[ABILITY_COUNT];
};

struct probe_reply reply_probe(const char *printed);
void probe_reply_free(struct probe_reply *probe);

/* "mode memory|frozen", "bytes N", and "bash|busy|halted|removed yes". */
struct outcome_reply {
	enum {
		KEPT_FILES,
		KEPT_CHECKPOINT,
		KEPT_FROZEN,
	} kept;
	int64_t bytes;
	bool has_bash, is_busy, halted, removed;
};

struct outcome_reply reply_outcome(const char *printed);

/* "box HANDLE running|frozen|stopped", "image HANDLE", "volume HANDLE", and last "whole yes". */
struct listing_reply {
	struct engine_things things;
	struct strlist running, frozen;
	bool is_whole;
};

/* Leaves out what isn't of the group with that token. */
struct listing_reply reply_listing(const char *printed, const char *token);
void listing_reply_free(struct listing_reply *listing);

/*
 * A handle, and then any of record:HEX, group:HEX, hostname:HEX, image:HEX, bytes:N, and
 * mount:rw|ro:VOLUME:DIRECTORY:PATH with those three in hex. An image can bring any label, and in
 * hex none can pass for another field or line.
 */
struct description_reply {
	const char *record, *hostname; /* here and below: NULL if not given */
	const char *group;             /* of a snapshot: the token of the group that took it */
	const char *image;             /* the handle that a sandbox was made from */
	int64_t bytes;
	struct engine_mount *mounts;
	size_t mount_count;
	struct strlist texts; /* owns the strings */
};

/* False, with nothing to free, if there is no such line or any of it is malformed. */
bool reply_description(const char *printed, const char *handle, struct description_reply *out);
void description_reply_free(struct description_reply *description);

/*
 * "TIME REASON PORT HOST" for what was denied by name, and "dropped PROTOCOL PORT ADDRESS COUNT
 * SECONDS_AGO". Gives objects of host, port, protocol, reason, count and last_at, latest first.
 */
json_t *reply_denials(const char *printed, const struct egress_policy *policy, int64_t now_ms);
