/* A read or a list that a view makes. It becomes a request only after a reason was asked for. */
#pragma once

#include "client/run_follower.h"
#include "ui/app.h"

/* The first member of its view's state. Set the first three. */
struct fetch {
	struct view *view;
	const char *method;
	/* Without success, the view has its problem or hint already. */
	void (*done)(struct view *view, bool succeeded);

	json_t *params;
	size_t most;
	struct run_follower follower;
	struct buf bytes;
	json_t *run; /* its result, or NULL */
};

/* The parameters that name a file on a VM. */
json_t *file_params(const struct console *console, const char *vm, const char *path, bool sudo);

/* In place of any that is under way. Takes over params. It fails past most bytes. */
void fetch_start(struct fetch *fetch, json_t *params, size_t most);
void fetch_clear(struct fetch *fetch);
/* Says what it waits for, or offers sudo. sudo_action names the action for that. */
void fetch_hint(const struct fetch *fetch, const char *sudo_action, struct rich *out);
/* Whether the VM denied a run the file or its directory. */
bool run_was_denied_file(const json_t *run);
