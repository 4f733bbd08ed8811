/* A dialog of labelled fields, which checks each in place and keeps them all after a refusal. */
#pragma once

#include "ui/app.h"

enum field_kind {
	FIELD_TEXT,
	FIELD_SECRET,
	FIELD_CHOICE,
	FIELD_MORE, /* text, shown only once it or the field before it is filled */
};

struct form_field {
	const char *label;
	enum field_kind kind;
	const char *choices; /* between bars; the first is the default */
	const char *help;
	/* Either may be NULL. */
	bool (*check)(struct view *form, const char *text, struct error *err);
	bool (*is_shown)(struct view *form);
};

struct form_type {
	const struct form_field *fields;
	size_t count;
	/* Called once every field that is shown has passed. It closes the form when it is done. */
	void (*submit)(struct view *form);
};

/* Takes over subject, which may be NULL. */
struct view *form_open(struct console *console, const struct form_type *type, const char *title,
                       json_t *subject);
/* A choice reads as its text, and a field that is not shown as "". */
const char *form_get(struct view *form, size_t field);
bool form_is(struct view *form, size_t field, const char *text);
void form_set(struct view *form, size_t field, const char *text);
/* A check for a field that is blank or holds a duration. */
bool form_check_duration(struct view *form, const char *text, struct error *err);
/* Makes a call, after which the form shows its failure or else calls done, which closes it. */
void form_send(struct view *form, const char *method, json_t *params,
               void (*done)(struct view *form, json_t *reply));
