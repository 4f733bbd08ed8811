/* A table of JSON objects. The cursor and the marks stay with their rows when others come and go.
 */
#pragma once

#include "client/present/sheet.h"
#include "ui/widgets/draw.h"

enum {
	MAX_COLUMNS = 14
};

struct column {
	const char *title; /* NULL ends a table of columns */
	const char *field;
	/* NULL shows the field as it is. */
	void (*render)(struct rich *out, const json_t *row, const char *field);
	int widest;        /* 0 for the one column that takes the room left */
	int shown_from;    /* the list's width from which there is room for it */
	formatter *format; /* a presenter's, in place of render */
	int shown_below;   /* if set, the width from which another column takes its place */
	bool leads;        /* the flexible column gets most of the row, if it has use for it */
	bool yields;       /* it goes if that takes its room */
	int least;         /* if set, the width to which it may be cut for that */
	const char *tag;   /* if set, it comes before a value when there is no room for titles */
};

struct list {
	const struct column *columns;
	const char *key; /* the field that tells rows apart; NULL compares them whole */
	json_t *rows;
	json_t *marks;        /* keys, in the order of marking */
	struct strlist words; /* of the filter */
	unsigned hidden;      /* a bit for each column that had no room when last drawn */
	unsigned unsearched;  /* the columns that were hidden when the filter was typed */
	unsigned matched;     /* the columns in which a row that passes has a word */
	size_t *shown;        /* the indexes of the rows that pass the filter */
	int count, cursor, top;
	int widths[MAX_COLUMNS]; /* of the contents; they only grow, so that columns don't jitter */
	struct rect area;        /* of the rows, as last drawn */
	int gap;                 /* between columns, likewise */
	bool is_tagged;          /* it had no room for titles, likewise */
	bool untitled;
};

void list_init(struct list *list, const struct column *columns, const char *key);
void list_free(struct list *list);

/* Takes over the array. */
void list_set_rows(struct list *list, json_t *rows);
/* Replaces the row that has the same key, or inserts it before the first that it precedes. */
void list_put(struct list *list, json_t *row, bool (*precedes)(const json_t *a, const json_t *b));
/* An order for it: web2 comes before web10. */
bool is_named_before(const json_t *a, const json_t *b);
void list_remove(struct list *list, const json_t *key);
/*
 * Keeps the rows that have every word in the columns now on show; "!word" must be absent. A cell
 * that is too narrow is then drawn from its match.
 */
void list_filter(struct list *list, const char *words);

/* Rows are borrowed, and NULL when there is none. */
json_t *list_row(const struct list *list, int position);
json_t *list_selected(const struct list *list);
/* The row whose key is this string, filtered out or not. */
json_t *list_find(const struct list *list, const char *key);
void list_select(struct list *list, const char *key);
void list_move(struct list *list, int rows);
void list_toggle_mark(struct list *list, const json_t *row);

/* The width in which this many of the first columns fit whole. */
int list_width_of(const struct list *list, size_t columns);
void list_draw(struct list *list, struct rect area, bool focused);
