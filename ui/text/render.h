/* How the fields of the service's objects read. The first group suits a column of a list. */
#pragma once

#include "client/present/format.h"
#include "client/present/remark.h"
#include "ui/text/rich.h"

enum {
	DETAIL_LABEL_WIDTH = 19
};

enum face tone_face(enum tone tone);
/* What a presenter's formatter gives, in its tone. */
void render_format(struct rich *out, formatter *format, const json_t *object, const char *field);

/* Any value: a list with commas, a truth as yes or no, null as nothing. */
void render_value(struct rich *out, enum face face, const json_t *value);
void render_field(struct rich *out, const json_t *object, const char *field);
void render_muted(struct rich *out, const json_t *object, const char *field);
void render_accent(struct rich *out, const json_t *object, const char *field);
/* Local time, as short as today allows. */
void render_clock(struct rich *out, const json_t *object, const char *field);
void render_moment(struct rich *out, const json_t *object, const char *field);
void render_duration(struct rich *out, const json_t *object, const char *field);
/* A state, status or verdict, in the face that it deserves. */
void render_state(struct rich *out, const json_t *object, const char *field);
/* The account in field, with the person for whom an agent acts. */
void render_actor(struct rich *out, const json_t *object, const char *field);
/* How a run stands, in a word or two. */
void render_outcome(struct rich *out, const json_t *object, const char *field);
void render_listed_outcome(struct rich *out, const json_t *object, const char *field);

/* Starts a line of a detail view; the value that follows wraps under itself. */
void render_label(struct rich *out, const char *label);
/* A whole such line, or nothing if the value is empty. */
void render_detail(struct rich *out, const char *label, const json_t *object, const char *field,
                   void (*render)(struct rich *, const json_t *, const char *));
/* One for each field but those named in skipped, between spaces, so that none goes unseen. */
void render_other_fields(struct rich *out, const json_t *object, const char *skipped);
void render_heading(struct rich *out, const char *heading);
/* Indented lines with every byte visible. marked, a flag for each byte, may be NULL. */
void render_exact(struct rich *out, const char *lead, const struct exact_text *exact);
/* The command of a run or request; of a long one, its start and a note that it goes on. */
void render_command_start(struct rich *out, const json_t *record);
/* A line in brackets, if there is something to say. */
void render_remark(struct rich *out, enum topic topic, const json_t *run);
/* The stored output of a run. */
void render_output(struct rich *out, const json_t *run);
/* A command, and then its directory. */
void render_located(struct rich *out, const json_t *record, const char *field);
