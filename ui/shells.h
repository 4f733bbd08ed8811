/* The console's open shells. Each goes on, and keeps its screen, while other views are on top. */
#pragma once

#include "client/run_follower.h"
#include "client/shell_link.h"
#include "ui/term/emulator.h"

struct console;

enum {
	MAX_SHELLS = 8
};

struct shell {
	struct console *console;
	json_t *params; /* as asked for */
	struct shell_link link;
	struct run_follower follower;
	struct emulator *emulator;
	struct job *line; /* in the Run pane */
	bool was_typed_in;
	/* Set while it is on a screen, whose owner is told of each change and frees it at its end.
	 */
	void (*changed)(void *viewer);
	void *viewer;
};

/* Zero-initialise it. */
struct shells {
	struct shell *open[MAX_SHELLS]; /* the latest to be shown comes last */
	size_t count;
	bool has_output; /* on a screen, and no frame is planned for it yet */
};

/* Takes over params, which are those of SHELL_METHOD without the terminal's. NULL if it said why.
 */
struct shell *shell_start(struct console *console, json_t *params);
/* Also ends it, or withdraws its request. */
void shell_free(struct shell *shell);
/* Frees one that is over, and leaves its last lines in the Run pane. */
void shell_finish(struct shell *shell);
void shell_interrupt(struct shell *shell);
void shell_press(struct shell *shell, const struct key *key);
void shell_fit(struct shell *shell, struct rect area);
void shell_make_latest(struct shell *shell);

const char *shell_target(const struct shell *shell);
bool shell_is_over(const struct shell *shell);
bool shell_is_held(const struct shell *shell);
/* For one that is over. */
void shell_explain_end(const struct shell *shell, struct rich *out);

/* Fills in one for each shell that goes on, and returns how many. */
size_t shells_prepare(const struct shells *shells, struct pollfd *wanted);
/* Returns whether a shell that is on a screen has printed. */
bool shells_work(struct shells *shells);
void shells_free(struct shells *shells);
