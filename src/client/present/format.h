/* Puts the values of the service's objects into words. */
#pragma once

#include "base/clock.h"
#include "client/present/sheet.h"

enum time_style {
	TIMES_FOR_SCRIPTS,
	TIMES_RELATIVE,
	TIMES_LOCAL, /* never "5m ago", so that an idle screen needs no redraw */
};

/* For the whole process. */
void format_set_time_style(enum time_style style);

formatter format_value;    /* text, a number, yes or no, or a list of those */
formatter format_switch;   /* on or off */
formatter format_if_true;  /* yes, or nothing */
formatter format_moment;   /* the local date, time and zone */
formatter format_time;     /* RFC 3339 and how long ago; or local, and without today's date */
formatter format_when;     /* for a column: RFC 3339, how long ago, or as short as today allows */
formatter format_deadline; /* as format_time, but a local one has the time that is left */
formatter format_duration;
formatter format_seconds;
formatter format_state;   /* a state, status or verdict, in its tone */
formatter format_person;  /* with whom an agent acts for */
formatter format_address; /* key names the account */

void format_json(struct buf *out, const json_t *value);
/* In words, which must be our own, {key} is that field's value and {key:s} its plural's ending. */
void format_sentence(struct buf *out, const char *words, const json_t *object);
/* What a formatter gives. The caller frees it. */
char *format_text(formatter *format, const json_t *object, const char *key);
enum tone state_tone(const char *state);
/* "s" unless count is 1. */
const char *plural(int64_t count);
