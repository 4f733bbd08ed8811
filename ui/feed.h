/*
 * A list's window on a history of any length, newest first. It moves with the cursor, takes new
 * records as they happen, and reads the view's query as a filter.
 */
#pragma once

#include "client/export.h"
#include "ui/view.h"

struct feed_source {
	const char *method;
	const char *event;
	const char *filters;     /* the parameters that a query may name, between spaces */
	const char *kept;        /* likewise the fields that a row keeps, or NULL for all */
	const char *minor_kinds; /* optional, between commas: shown only when a filter finds them */
	void (*complete_row)(const struct console *console, json_t *row); /* optional */
	enum export_kind export_kind;
};

struct feed *feed_new(struct view *view);
void feed_free(struct feed *feed);
/* A parameter that holds whatever the query says. */
void feed_restrict(struct feed *feed, const char *name, json_t *value);
/* Shows each fleet as one row. Rows then have a `key` that stays as their fleet goes on. */
void feed_fold(struct feed *feed);
/* The kinds of record that it leaves out now, between commas, or NULL. */
const char *feed_hidden_kinds(const struct feed *feed);
void feed_reload(struct feed *feed);
void feed_to_oldest(struct feed *feed);
/* A move that outruns the window is completed when its rows have come. */
void feed_move(struct feed *feed, int rows);
/* The cursor was put on a row, which overrides what is left of earlier moves. */
void feed_cursor_placed(struct feed *feed);
void feed_event(struct feed *feed, const json_t *event);
void feed_describe(const struct feed *feed, struct rich *out);
/* What the service says that the filter may have missed, or NULL. */
const char *feed_caveat(const struct feed *feed);
/* Whether there is a query, and the rows are its matches. */
bool feed_is_filtered(const struct feed *feed);
/* The filter in force, as new parameters for a request. */
json_t *feed_params(const struct feed *feed);

/* To save memory: a copy with only these fields, named between spaces. */
json_t *record_slimmed(const json_t *record, const char *kept, size_t longest_text);

/* Reads "vm:web1 since:2h other words" into params. Double quotes keep words as text. */
bool filter_parse(const char *line, const char *names, json_t *params, struct error *err);
