/* The console's state, and what views may ask of it. */
#pragma once

#include "protocol/permission.h"
#include "ui/preferences.h"
#include "ui/shells.h"
#include "ui/text/render.h"
#include "ui/tunnels.h"
#include "ui/typing.h"
#include "ui/view.h"

enum pane {
	PANE_VMS,
	PANE_APPROVALS,
	PANE_RUN,
	PANE_HISTORY,
	PANE_COUNT,
};

enum {
	MAX_OPEN_VIEWS = 12,
	/* Those who may list VMs and read history. */
	PERM_LOOK = PERM_EXEC | PERM_APPROVE | PERM_AUDIT,
};

struct console {
	struct preferences preferences;
	struct link link;
	struct tunnels *tunnels;
	json_t *status; /* NULL until the service has answered */
	unsigned permissions;
	bool online;

	struct view *panes[PANE_COUNT];
	enum pane focus;
	bool zoomed;
	struct view *stack[MAX_OPEN_VIEWS]; /* screens and dialogs, above the panes */
	size_t depth;
	bool too_small;
	struct shells shells;
	char *chosen_boxes;  /* the prompt's targets, until a VM is chosen again */
	char *ticket;        /* optional: for all that it starts */
	json_t *known_boxes; /* has each sandbox's target as a key */

	struct rich message; /* until the next key */
	/* The key in hand came by itself after the last frame, as neither a paste nor type-ahead
	 * does. */
	bool key_is_deliberate;
	bool key_follows_typing; /* it came soon after text that was typed at a question */
	struct typing typing;
	int64_t wake_at;
	bool quitting;
};

void console_init(struct console *console);
void console_free(struct console *console);
/* Whether the user holds any of these permissions. The service checks again. */
bool console_may(const struct console *console, unsigned permissions);
const char *console_user(const struct console *console);
/* For the parameters of anything that starts a run. */
void console_add_ticket(const struct console *console, json_t *params);

struct view *console_active_view(const struct console *console);
bool console_shows_pane(const struct console *console, enum pane pane);
/* Also closes what covers the panes. */
void console_focus(struct console *console, enum pane pane);
/* Takes over subject, which may be NULL. */
struct view *console_open(struct console *console, const struct view_type *type, json_t *subject);
/* Frees the view, and those that were opened from it. */
void console_close(struct view *view);

void console_say(struct console *console, enum face face, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Says that something is done, with the warnings of its reply. */
void console_report(struct console *console, const char *done, const json_t *reply);
/* Makes a call whose outcome is only reported: as done, or in the service's words. */
void console_request(struct console *console, const char *method, json_t *params, const char *done,
                     ...) PRINTF_LIKE(4, 5);
/* Asks for another frame. It holds until the next one, so ask while drawing. */
void console_wake_in(struct console *console, int64_t ms);
bool console_use_theme(struct console *console, const char *name, struct error *err);

/* layout.c */
void console_draw(struct console *console);
void console_click(struct console *console, const struct key *key);

/* guide.c: our own words, in which {name} stands for the key of that action. */
void hint_add(struct rich *out, struct console *console, const char *words);
/* No command has been run yet. */
bool guide_is_needed(const struct console *console);
/* The next step that the state of things suggests. */
void guide_suggest(struct console *console, struct rich *out);
