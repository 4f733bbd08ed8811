/* What a user can do. One table gives dispatch, the key bar, help, the palette and rebinding. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "ui/term/keys.h"

struct view;

/* Where an action applies. A view is in several contexts at once. The titles head the help. */
#define CONTEXTS(X) \
	X(CONFIRM, "A question") \
	X(INPUT, "An answer") \
	X(WAITING, "While waiting") \
	X(OFFER, "A line that needs a terminal") \
	X(SHELL, "A shell, which gets every other key") \
	X(SHELL_MENU, "A shell's menu") \
	X(SHELL_HELD, "A shell that waits for approval") \
	X(SHELL_OVER, "A shell that has ended") \
	X(REPLAY, "Replaying or watching a shell") \
	X(FORM, "A form") \
	X(QUERY, "A filter or search") \
	X(PROMPT, "The prompt") \
	X(OUTPUT, "The Run pane, outside the prompt") \
	X(VM, "A VM") \
	X(VMS, "The list of VMs") \
	X(BOX, "A sandbox") \
	X(BOXES, "The list of sandboxes") \
	X(EXPORTS, "Exports from agents") \
	X(TUNNELS, "Tunnels") \
	X(QUEUE, "The list of requests") \
	X(REQUEST, "A request") \
	X(STANDING, "Standing approvals") \
	X(RUNBOOKS, "The list of runbooks") \
	X(RUNBOOK, "A runbook") \
	X(RUNBOOK_RUN, "A runbook's output") \
	X(RUNS, "A list of runs") \
	X(RUN, "A run") \
	X(AUDIT, "The audit log") \
	X(CHATS, "Chats") \
	X(CHAT, "One chat") \
	X(SETTINGS, "Settings") \
	X(ROLES, "Roles") \
	X(FILES, "The files of a VM") \
	X(FILE, "A file") \
	X(EDIT, "An edited file") \
	X(CATALOG, "The catalog") \
	X(LIST, "Any list") \
	X(TEXT, "Any text") \
	X(SCROLL, "Moving") \
	X(PANES, "Panes") \
	X(GLOBAL, "Everywhere") \
	X(ALWAYS, "Even in a dialog")

enum context_index {
#define X(id, title) CONTEXT_INDEX_##id,
	CONTEXTS(X)
#undef X
	CONTEXT_COUNT,
};

_Static_assert(CONTEXT_COUNT <= 64, "a set of contexts is a uint64_t");

/* Enumerators wider than an int are C23, and an extension of GCC and Clang before that. */
enum context {
#define X(id, title) IN_##id = UINT64_C(1) << CONTEXT_INDEX_##id,
	CONTEXTS(X)
#undef X
};

struct action {
	const char *name; /* public: console.conf and the palette use it */
	const char *keys; /* the default ones, between spaces */
	uint64_t contexts;
	unsigned needs;    /* permissions, any one of which will do; 0 for none */
	const char *label; /* for the key bar; NULL keeps it off */
	const char *help;
	void (*run)(struct view *view);
	bool (*applies)(struct view *view); /* NULL: always */
};

/* Earlier actions win a shared key, and come first in the key bar. */
extern const struct action actions[];
extern const size_t action_count;

enum {
	MAX_ACTION_KEYS = 6
};

struct binding {
	uint32_t keys[MAX_ACTION_KEYS + 1]; /* ends with 0 */
	bool chosen;                        /* by the user, so it wins over any default */
};

/* One binding for each action; the caller frees the array. */
struct binding *bindings_new(void);
/* keys are names between spaces; none unbinds the action. */
bool bindings_change(struct binding *bindings, const char *action, const char *keys,
                     struct error *err);

const struct action *action_named(const char *name);
bool action_is_permitted(const struct action *action, const struct view *view);
bool action_is_available(const struct action *action, struct view *view);
const struct action *action_for_key(struct view *view, uint32_t code);
/* The first key that starts this action in the view as it is now, or 0. */
uint32_t action_working_key(const struct action *action, struct view *view);
/* Appends the names of all its keys. */
void action_key_names(const struct action *action, const struct view *view, struct buf *out);
