/* Puts the fields of the service's objects into words, and shows one object as labelled lines. */
#pragma once

#include "cli/output.h"

/* Appends the text for an object's field, unescaped; nothing if it has no value. */
typedef enum style formatter(struct buf *out, const json_t *object, const char *key);

/* A column of a table, or a line of a detail view. A list ends with one that has no title. */
struct field {
	const char *title;
	const char *key;
	formatter *format; /* NULL: format_value */
	bool elastic;      /* may be cut short to fit a terminal */
	int spare;         /* on a narrow terminal the highest is left out first; 0 never is */
};

formatter format_value;   /* text, a number, yes or no, or a list of those */
formatter format_switch;  /* on or off */
formatter format_if_true; /* yes, or nothing */
formatter format_time;    /* RFC 3339, and how long ago */
formatter format_when;    /* how long ago on a terminal, and otherwise RFC 3339 */
formatter format_duration;
formatter format_seconds;
formatter format_state;   /* a state, status or verdict, in its colour */
formatter format_person;  /* with whom an agent acts for */
formatter format_address; /* key names the account */

enum style state_style(const char *state);
/* The field as format_value gives it. The caller frees it. */
char *view_text(const json_t *object, const char *key);

/* Fields without a value are left out. */
void view_details(enum stream stream, const struct field *fields, const json_t *object);
/* Prints one line of such a view. */
void view_detail(enum stream stream, const char *title, enum style style, const char *text);
