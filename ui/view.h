/*
 * Everything on the screen is a view: a pane, a whole screen or a dialog. A view is a list or a
 * text unless it draws itself, and gets moving, filtering and searching from here.
 */
#pragma once

#include "ui/actions.h"
#include "ui/link.h"
#include "ui/widgets/editor.h"
#include "ui/widgets/list.h"
#include "ui/widgets/pager.h"

struct console;
struct feed;
struct feed_source;

/* Any function may be NULL. */
struct view_type {
	const char *title; /* as for format_sentence, about the subject */
	uint64_t contexts;
	unsigned needs; /* as for an action */
	size_t state_size;
	/* It has the whole screen, but for one line with its caption and its hint. */
	bool is_terminal;

	/* For a list. Its rows are all that method gives, or a window on a feed. */
	const struct column *columns;
	const char *key;
	const char *method;
	int latest; /* if set, method is asked for only so many until there is a filter */
	const struct feed_source *source;
	const char *when_empty; /* as for hint_add */

	void (*open)(struct view *view);
	void (*close)(struct view *view);
	/* On opening, after reconnecting, and when the service says that events were lost. */
	void (*refresh)(struct view *view);
	void (*event)(struct view *view, const json_t *event);
	/* In place of list_set_rows, for what method gave. Takes over rows. */
	void (*set_rows)(struct view *view, json_t *rows);

	void (*draw)(struct view *view, struct rect area);
	/* Makes it a dialog, as high as this says. */
	int (*height)(struct view *view, int width);
	void (*caption)(struct view *view, struct rich *out);
	void (*hint)(struct view *view, struct rich *out);
	/* What is saved or copied, if not the whole text. */
	void (*plain)(struct view *view, struct buf *out);

	/* Sees each key first, and returns whether that was all. */
	bool (*key_pressed)(struct view *view, const struct key *key);
	void (*edited)(struct view *view);
	void (*scroll)(struct view *view, int rows); /* in place of the pager */
	void (*moved)(struct view *view);
	/* Enter on a row or an input, or yes to a question; and Esc or no, which else closes it. */
	void (*accept)(struct view *view);
	void (*reject)(struct view *view);
};

struct view {
	const struct view_type *type;
	struct console *console;
	struct view *parent; /* what had the keys when this opened */
	void *state;         /* zeroed */
	json_t *subject;     /* what it is about, if it is no list */
	char *title;
	uint64_t contexts;
	bool alarming;
	struct rect area; /* with its frame, as last drawn */
	bool drawn;
	int64_t typing_until; /* set if the last key was text, typed at a question */

	struct list list;
	struct feed *feed;
	json_t *incoming; /* rows, while they are being listed */
	bool loaded, outdated;
	bool limited; /* it asked for only the latest rows */

	struct pager pager;
	struct rich text; /* the pager's first part */

	struct editor *input; /* takes what is typed */
	struct editor query;  /* the filter or search */
	bool querying;
	char *problem; /* with what was typed or asked for */
};

/* Takes over subject, which may be NULL. */
struct view *view_new(struct console *console, const struct view_type *type, json_t *subject);
void view_free(struct view *view);
void view_refresh(struct view *view);
void view_event(struct view *view, const json_t *event);
/* An event function for a list that only administrative changes affect. */
void view_refresh_on_audit(struct view *view, const json_t *event);
/* Lists the rows again with the type's method. Takes over params. */
void view_load(struct view *view, json_t *params);
void view_call(struct view *view, const char *method, json_t *params, call_handler *handler);

/* For the handler of a fetch: shows a failure. */
void view_note_failure(struct view *view, const struct message *message);
/* Also makes a reply the subject. If the user may no longer see that, it closes the view. */
bool view_take_subject(struct view *view, const struct message *message);

/* Keeps a named subject up to date with events of this kind. Returns whether it changed. */
bool view_follow_subject(struct view *view, const json_t *event, const char *kind,
                         const char *noun);

uint64_t view_contexts(const struct view *view);
struct editor *view_input(struct view *view);
/* The selected row, or else the subject. */
json_t *view_subject(const struct view *view);
/* The name of that, or "". */
const char *view_name(const struct view *view);
bool view_has_keys(const struct view *view);
void view_handle_key(struct view *view, const struct key *key);
void view_move(struct view *view, int rows);
/* Puts a list's cursor on one of the rows that it has. */
void view_move_to(struct view *view, int position);
/* Applies the text of query. */
void view_apply_query(struct view *view);

void view_draw(struct view *view, struct rect area);
/* The list or text, with the query under it: what a view without a draw function shows. */
void view_draw_content(struct view *view, struct rect area);
void view_caption(struct view *view, struct rich *out);
