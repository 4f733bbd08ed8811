/* How a proposed pull request reads, the same in every front end. */
#pragma once

#include "base/json.h"

enum tone {
	TONE_PLAIN,
	TONE_FAINT,
	TONE_STRONG,
	TONE_HUNK,
	TONE_ADDED,
	TONE_REMOVED,
	TONE_WARNING,
};

/* All text is outside text: each of these must make its hidden characters visible. */
struct proposal_reader {
	void (*detail)(void *context, const char *label, enum tone tone, const char *text);
	void (*heading)(void *context, const char *text);
	/* One line of a quoted text, without its newline, and with spaces for its tabs. */
	void (*line)(void *context, enum tone tone, bool is_prose, const char *text, size_t len);
	void *context;
};

/* proposal is a request's pull_request. */
void proposal_read(const json_t *proposal, const struct proposal_reader *reader);
/* A pull request's record in one line: its link, its state and its title. The caller frees it. */
char *pull_summary(const json_t *pull);
