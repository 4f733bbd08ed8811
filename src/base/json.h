/* Short ways to read and write the fields of Jansson objects. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/strlist.h"

/* Makes Jansson wipe what it frees, since requests carry secrets. Call it first in main. */
void json_wipe_on_free(void);

/* Readers accept a NULL object. A missing or mistyped field gives NULL, false or the fallback. */
const char *field_text(const json_t *object, const char *key);
const char *field_text_or(const json_t *object, const char *key, const char *fallback);
int64_t field_int(const json_t *object, const char *key, int64_t fallback);
bool field_bool(const json_t *object, const char *key);
bool field_is(const json_t *object, const char *key, const char *text);
/* Present, and not null. */
bool field_given(const json_t *object, const char *key);
/* 0 if there is none. */
int64_t field_time(const json_t *object, const char *key);
/* Appends what set_bytes wrote. False if the field is not that. */
bool field_bytes(const json_t *object, const char *key, struct buf *out);
/* Appends the strings of an array. */
void field_list(const json_t *object, const char *key, struct strlist *out);
void json_read_list(const json_t *array, struct strlist *out);

/* A string with invalid UTF-8 replaced; NULL gives null. */
json_t *json_text(const char *text);
json_t *json_list(const struct strlist *list);
void set_text(json_t *object, const char *key, const char *text);
void set_int(json_t *object, const char *key, int64_t value);
void set_bool(json_t *object, const char *key, bool value);
/* RFC 3339; 0 gives null. */
void set_time(json_t *object, const char *key, int64_t wall_ms);
/* Exact bytes: a string if they are UTF-8 without NUL, otherwise {"base64": ...}. */
void set_bytes(json_t *object, const char *key, const char *data, size_t len);
void set_list(json_t *object, const char *key, const struct strlist *list);

/* {"reason": ..., "message": ...}, and back. */
json_t *error_to_json(const struct error *err);
void error_from_json(struct error *err, const json_t *object);

/* Appends value on one line. */
void json_append(struct buf *out, const json_t *value);
